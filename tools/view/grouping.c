#include "tools/view/grouping.h"

const char *const grouping_names[GROUPING_COUNT] = {
    "thread", "name", "process", "program", "rank", "host", "region", "mpi", "function", "library"};

const char *grouping_heading(enum grouping by)
{
    return by == BY_NAME ? "role" : grouping_names[by];
}

enum breakdown grouping_breakdown(enum grouping by)
{
    static const enum breakdown breakdowns[GROUPING_COUNT] = {[BY_REGION] = BREAKDOWN_REGION,
                                                              [BY_MPI] = BREAKDOWN_MPI,
                                                              [BY_FUNCTION] = BREAKDOWN_PROFILE,
                                                              [BY_LIBRARY] = BREAKDOWN_PROFILE};
    return breakdowns[by];
}

bool grouping_adds_up(enum grouping by)
{
    return by != BY_REGION;
}
