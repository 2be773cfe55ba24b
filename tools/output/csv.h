/* CSV as RFC 4180 has it, but with plain newlines. */
#ifndef THREADSTAT_CSV_H
#define THREADSTAT_CSV_H

#include <stdio.h>

#include "record/sums.h"

struct csv {
    FILE *stream;
    bool line_started;
};

/* Text stays text: it gets no control characters, and a `'` where a formula would start. */
void csv_text(struct csv *csv, const char *text);
/* Empty if it is missing. */
void csv_value(struct csv *csv, struct figure value);
void csv_end_line(struct csv *csv);

#endif
