/* What the rows of a view stand for: groups of threads, or labelled parts of their work. */
#ifndef THREADSTAT_GROUPING_H
#define THREADSTAT_GROUPING_H

#include "tools/model/model.h"

enum grouping {
    BY_THREAD,
    BY_NAME,
    BY_PROCESS,
    BY_PROGRAM,
    BY_RANK,
    BY_HOST,
    BY_REGION,
    BY_MPI,
    BY_FUNCTION,
    BY_LIBRARY,
};
enum { GROUPING_COUNT = BY_LIBRARY + 1 };
extern const char *const grouping_names[GROUPING_COUNT];

const char *grouping_heading(enum grouping by);
/* BREAKDOWN_NONE for a grouping of whole threads. */
enum breakdown grouping_breakdown(enum grouping by);
/* Whether its rows never overlap, so that they have a total and shares of it. */
bool grouping_adds_up(enum grouping by);

#endif
