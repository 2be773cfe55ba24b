/* Everything that a report says, for the formats to print. */
#ifndef THREADSTAT_REPORT_CONTENTS_H
#define THREADSTAT_REPORT_CONTENTS_H

#include "tools/findings/rules.h"
#include "tools/report/printing.h"
#include "tools/report/request.h"

struct report;

struct report_format {
    const char *name;
    size_t default_top;  /* 0 is all */
    bool reads_by_index; /* as in `struct view_options` */
    /* Optional: adds views or observers to the model before it is loaded, and may set `state`. */
    void (*prepare)(struct report *report);
    void (*print)(const struct report *report, FILE *stream);
    /* Optional: frees `state`, whether or not anything was printed. */
    void (*release)(struct report *report);
};

struct report {
    /* Set these, and zero the rest. */
    const struct request *request;
    const struct report_format *format;
    const char *sort; /* or NULL */
    bool reverse;
    bool keeps_symbols; /* store the functions' names beside the record */
    bool names_run;     /* the run was chosen, so the others need no mention */

    const struct catalog *catalog;
    const struct run_entry *run; /* the newest of those chosen; all but `repeats` is of it alone */
    struct model *model;
    struct view *view; /* as requested; it may be one of the next three */
    struct view *roles, *ranks, *regions;
    struct view *functions_of_roles; /* name,function; it has rows only if there is a profile */
    const struct column *focus;      /* what shares and spreads are of */
    const struct column **columns;   /* those of --columns, or else all that threads can have */
    size_t column_count;
    struct repeats repeats; /* the totals of all chosen runs */
    struct rules *rules;
    struct findings findings;
    void *state; /* the format's */
};

/* Returns 0, or -1 after a message. Release it either way. */
int report_build(struct report *report, const struct catalog *catalog);
/* The steps of report_build, for a caller that feeds the model itself in between. */
void report_prepare(struct report *report);
int report_complete(struct report *report);
/* A finished view like the report's own, of another run, or NULL after a message. */
struct view *report_view_of_run(const struct report *report, const struct run_entry *run);
/* Frees such a view, and its model. */
void report_free_view_of_run(struct view *view);
void report_release(struct report *report);
/* Whether the column has a value somewhere and, if it is an OS column, is not zero throughout. */
bool report_column_is_worth_drawing(const struct report *report, const struct column *column);
/* The mean over the run. Missing if a filter or a window leaves something out. */
struct figure report_cores_busy(const struct report *report);

extern const struct report_format report_as_table, report_as_json, report_as_csv, report_as_trace;
void report_print_page(const struct report *report, struct page *page);

#endif
