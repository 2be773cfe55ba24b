/* The names that the API takes for events. */
#include "base/spelling.h"
#include "preload/api/api.h"
#include "preload/state/run.h"

/* The column, counted or not, or -1. */
static int find_column(const char *name)
{
    int found = -1;
    for (size_t column = 0; column < column_count(&run.plan); column++) {
        const char *candidate = column_name(&run.plan, column);
        if (strcmp(candidate, name) == 0)
            return (int)column;
        if (found < 0 && spelling_same(candidate, name))
            found = (int)column;
    }
    return found;
}

static const char *obstacle(int column)
{
    if (column < OS_COLUMN_COUNT)
        return NULL;
    const struct plan_event *event = &run.plan.events[column - OS_COLUMN_COUNT];
    if (event->source == SOURCE_COMPONENT)
        return "it is counted once for the process, not for each thread";
    if (event->source == SOURCE_OS && event->terms[0] >= OS_COLUMN_COUNT)
        return "it is counted only for whole threads";
    return event->source == SOURCE_NONE ? event->missing : NULL;
}

int events_lookup(const char *name)
{
    int column = find_column(name);
    return obstacle(column) ? -1 : column;
}

int events_find(struct api_thread *caller, const char *name)
{
    if (!name || !name[0])
        return API_FAIL(caller, THREADSTAT_ERROR_ARGUMENT, "no event is named");
    int column = find_column(name);
    if (column < 0)
        return API_FAIL(caller, THREADSTAT_ERROR_NOT_COUNTED, "this run does not count ", name,
                        "; add it to THREADSTAT_EVENTS, to `events` in the settings file, or "
                        "to `threadstat run --events`");
    if (obstacle(column))
        return API_FAIL(caller, THREADSTAT_ERROR_MISSING, name, " is missing: ", obstacle(column));
    return column;
}

unsigned events_os_columns(size_t column)
{
    if (column < OS_COLUMN_COUNT)
        return OS_BIT(column);
    const struct plan_event *event = &run.plan.events[column - OS_COLUMN_COUNT];
    unsigned columns = 0;
    for (size_t i = 0; event->source == SOURCE_OS && i < event->term_count; i++)
        columns |= OS_BIT(event->terms[i]);
    return columns;
}

int events_fail_missing(struct api_thread *caller, size_t column, const struct value *value)
{
    return API_FAIL(caller, THREADSTAT_ERROR_MISSING, column_name(&run.plan, column),
                    " is missing: ", value->missing ? value->missing : "it is not counted");
}

int api_event_id(const char *name)
{
    struct api_thread *caller = NULL;
    int error = api_enter(&caller);
    return error ? error : api_leave(caller, events_find(caller, name));
}
