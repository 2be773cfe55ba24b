/* The fields that say what a row is, under the same names in JSON and CSV. */
#ifndef THREADSTAT_IDENTITY_H
#define THREADSTAT_IDENTITY_H

#include "tools/view/view.h"

enum { MAX_IDENTITY_FIELDS = 16 };

struct identity {
    struct identity_field {
        const char *name;
        const char *text; /* or NULL for a number */
        struct figure number;
    } fields[MAX_IDENTITY_FIELDS];
    size_t count;
};

/*
 * Every row of a grouping has the same fields. With a NULL row, only their names mean anything.
 * Their texts are valid until the next call.
 */
void identity_of_row(const struct model *model, enum grouping by, const struct row *row,
                     struct identity *identity);

#endif
