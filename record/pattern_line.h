/* The `pattern` line: what a pattern of the `functions` setting has matched in one program. */
#ifndef THREADSTAT_RECORD_PATTERN_LINE_H
#define THREADSTAT_RECORD_PATTERN_LINE_H

#include "base/text.h"
#include "record/format.h"

#define PATTERN_LINE_TYPE "pattern"
#define FIELD_PATTERN "pattern"
#define FIELD_PATTERN_MATCH "match"
#define FIELD_PATTERN_FUNCTION "function"

/* Of several lines for one pattern, the one that is highest here holds. */
enum pattern_match { MATCH_NONE, MATCH_DEFINITION, MATCH_REFUSED, MATCH_IMPORT, MATCH_COUNT };

struct pattern_line {
    const char *pattern;
    enum pattern_match match;
    const char *function; /* the first that matched, or NULL */
    const char *module;   /* that holds the definition, or NULL */
};

/* These are async-signal-safe. */
void encode_pattern(struct text *text, const struct line_owner *owner,
                    const struct pattern_line *line);
/* MATCH_COUNT if the name is unknown. */
enum pattern_match pattern_match_named(const char *name);
/* Says in printable words why the pattern has no region. */
void pattern_line_explain(struct text *text, const struct pattern_line *line);

#endif
