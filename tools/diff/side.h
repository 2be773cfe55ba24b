/* One side of a comparison: the repeats of one command, read from its record. */
#ifndef THREADSTAT_DIFF_SIDE_H
#define THREADSTAT_DIFF_SIDE_H

#include "tools/findings/findings.h"
#include "tools/report/request.h"
#include "tools/view/repeats.h"

/* Set the first part, and zero the rest. */
struct side {
    const char *name;           /* in sentences: "old", or a command in quotes */
    const char *path;           /* of the record */
    const char *wanted_run;     /* as for catalog_choose */
    const char *const *run_ids; /* or NULL; no other runs are looked at */
    size_t run_id_count;
    const char *typed_command; /* or NULL for the one in the record */
    const char *value;         /* of the variable, or NULL */
    bool is_temporary;         /* the record is about to be removed */
    bool stores_symbols;       /* beside the record, so that they survive a rebuild */

    struct catalog catalog;
    struct repeats repeats;
    struct findings warnings;
    char *command, *domain; /* or NULL */
    char *profiled;         /* the quantity that its profile sampled, or NULL */
    double count_per_sample;
    int64_t delay_ns;
};

/* Returns 0, or -1 after a message. Release it either way. */
int side_load(struct side *side, const struct request *request);
void side_release(struct side *side);

/* The real time of the whole command, over the repeats. */
struct summary side_elapsed(const struct side *side);
/* Whether one side's runs had all started before the other's first. */
bool sides_were_taken_apart(const struct side *a, const struct side *b);
/* Adds each side's warnings under its name. What all sides say is said once, with no name. */
void sides_add_warnings(const struct side *const *sides, size_t count, struct findings *findings);

#endif
