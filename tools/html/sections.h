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
    const struct view *threads;   /* the busiest */
    const struct view *functions; /* of each role */
    struct timeline timeline;
    const struct column *columns[MOST_PICTURED_COLUMNS];
    size_t column_count;
};

void print_bars(const struct pictures *pictures);
void print_region_bars(const struct pictures *pictures);
void print_states(const struct pictures *pictures);
void print_functions(const struct pictures *pictures);
void print_mpi_time(const struct pictures *pictures);
void print_charts(const struct pictures *pictures);
void print_heat_map(const struct pictures *pictures);

#endif
