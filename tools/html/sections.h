/* The pictures on the page of a report. */
#ifndef THREADSTAT_SECTIONS_H
#define THREADSTAT_SECTIONS_H

#include "tools/html/markup.h"
#include "tools/report/contents.h"
#include "tools/timeline/timeline.h"

enum { MOST_PICTURED_COLUMNS = 32 };

/* A count or metric is "pictured" if it gets bars, a chart and a row in the heat map. */
struct pictures {
    FILE *page;
    const struct report *report;
    const struct view *threads; /* the busiest */
    struct timeline timeline;
    const struct column *columns[MOST_PICTURED_COLUMNS];
    size_t column_count;
};

void print_bars(const struct pictures *pictures);
void print_region_bars(const struct pictures *pictures);
void print_charts(const struct pictures *pictures);
void print_heat_map(const struct pictures *pictures);

/* The CSS class that gives a layer its colour and texture. */
const char *layer_class(size_t layer);
/* That of a row's role, if it has only one. */
const char *row_class(const struct pictures *pictures, const struct view *view,
                      const struct row *row);
/* What tells a row from others of its name: its id, its rank, or how many threads it has. */
struct words row_detail(const struct view *view, const struct row *row);

#endif
