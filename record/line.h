/* The parts from which the encoders in this directory build a line. Async-signal-safe. */
#ifndef THREADSTAT_RECORD_LINE_H
#define THREADSTAT_RECORD_LINE_H

#include "counters/reading.h"
#include "record/format.h"

/* Adds the fields that every line starts with. `owner` is NULL for a line of no process. */
void line_begin(struct text *line, const char *type, const struct line_owner *owner);
void line_end(struct text *line);

/* Each adds one field to the object that is open. With a NULL key, it adds an item to an array. */
void line_open_object(struct text *line, const char *key);
void line_close_object(struct text *line);
void line_open_array(struct text *line, const char *key);
void line_close_array(struct text *line);
void line_add_number(struct text *line, const char *key, uint64_t number);
/* `null` if negative. */
void line_add_optional(struct text *line, const char *key, int number);
/* `null` if NULL. */
void line_add_string(struct text *line, const char *key, const char *string);
void line_add_flag(struct text *line, const char *key, bool flag);
/* An object with the columns whose OS_BITs are given. */
void line_add_usage(struct text *line, const char *key, const struct usage *usage,
                    unsigned columns);
/* An object with the values, one for each column. */
void line_add_values(struct text *line, const char *key, const struct plan *plan,
                     const struct value *values);

/* These add nothing for false, 0, NULL, an empty list or an unknown place. */
void line_add_if_true(struct text *line, const char *key, bool flag);
void line_add_unless_zero(struct text *line, const char *key, uint64_t number);
void line_add_if_given(struct text *line, const char *key, const char *string);
void line_add_strings(struct text *line, const char *key, const char *const *strings, size_t count);
/* As the string that is the key of its lines. */
void line_add_owner(struct text *line, const char *key, const struct line_owner *owner);
void line_add_place(struct text *line, const struct code_place *place);

/* A count that a line has although the plan does not. */
struct extra_count {
    enum os_column column;
    struct value value;
};

/*
 * The values under `counts`, with `estimated` and `missing` where they apply.
 */
void line_add_counts_and(struct text *line, const struct plan *plan, const struct value *values,
                         const struct extra_count *extra, size_t extra_count);

static inline void line_add_counts(struct text *line, const struct plan *plan,
                                   const struct value *values)
{
    line_add_counts_and(line, plan, values, NULL, 0);
}

#endif
