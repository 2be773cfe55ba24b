/* Counter sets. A set is a view on the thread's counters, which it never starts, stops or resets.
 */
#include "preload/api/set_pool.h"
#include "preload/state/run.h"

#define SEPARATORS ", \t\r\n"

/* One call on a set. */
struct access {
    struct api_thread *caller;
    struct set *set;
};

enum need { ANY_THREAD, OWN_THREAD };

static int refuse(const struct access *access, int error)
{
    return api_leave(access->caller, API_FAIL(access->caller, error, NULL));
}

/* On success the caller must call `api_leave`. */
static int enter(struct access *access, threadstat_set handle, enum need need, bool has_arguments)
{
    int error = api_enter(&access->caller);
    if (error)
        return error;
    struct set *set = access->set = set_pool_find(handle);
    if (!set || !has_arguments)
        return refuse(access, THREADSTAT_ERROR_ARGUMENT);
    struct set_content *content = &set->content;
    if (content->runner != access->caller->id)
        return content->runner && need == OWN_THREAD ? refuse(access, THREADSTAT_ERROR_THREAD)
                                                     : THREADSTAT_OK;
    /* A child of fork counts from zero. */
    if (content->runner_forks != access->caller->forks) {
        content->runner_forks = access->caller->forks;
        memset(content->offsets, 0, sizeof(content->offsets));
        readings_clear(set->reading);
    }
    return THREADSTAT_OK;
}

static int add_events(struct api_thread *caller, struct set_content *content, const char *events)
{
    while (*(events += strspn(events, SEPARATORS))) {
        char name[SETTINGS_MAX_NAME_LENGTH + 2];
        struct text text = TEXT_IN(name);
        size_t length = strcspn(events, SEPARATORS);
        text_add_bytes(&text, events, length);
        events += length;
        int column = events_find(caller, name);
        if (column < 0)
            return column;
        if (content->length == THREADSTAT_MAX_SET_LENGTH)
            return API_FAIL(caller, THREADSTAT_ERROR_LIMIT, "a set holds at most 64 events");
        content->columns[content->length++] = (uint16_t)column;
        content->os_columns |= events_os_columns((size_t)column);
    }
    return content->length ? THREADSTAT_OK : events_find(caller, "");
}

int api_set_create(threadstat_set *handle, const char *events)
{
    struct access access;
    int error = api_enter(&access.caller);
    if (error)
        return error;
    if (!handle || !events)
        return refuse(&access, THREADSTAT_ERROR_ARGUMENT);
    struct set *set = set_pool_take(access.caller, &error);
    if (set && (error = add_events(access.caller, &set->content, events)))
        set_pool_give_back(set);
    else if (set)
        *handle = set->handle;
    return api_leave(access.caller, error);
}

int api_set_clone(threadstat_set handle, threadstat_set *copy)
{
    struct access access;
    int error = enter(&access, handle, OWN_THREAD, copy);
    if (error)
        return error;
    struct set *set = set_pool_take(access.caller, &error);
    if (set) {
        set->content = access.set->content;
        readings_copy(set->reading, access.set->reading);
        *copy = set->handle;
    }
    return api_leave(access.caller, error);
}

int api_set_destroy(threadstat_set handle)
{
    struct access access;
    int error = enter(&access, handle, ANY_THREAD, true);
    if (error)
        return error;
    set_pool_give_back(access.set);
    return api_leave(access.caller, THREADSTAT_OK);
}

int api_set_length(threadstat_set handle)
{
    struct access access;
    int error = enter(&access, handle, ANY_THREAD, true);
    return error ? error : api_leave(access.caller, (int)access.set->content.length);
}

/* What the set has counted. If it runs, the view is left in `caller->now`. */
ALWAYS_INLINE const struct reading *read_counted(const struct access *access)
{
    struct api_thread *caller = access->caller;
    const struct set *set = access->set;
    if (!set->content.runner)
        return set->reading;
    view_read_inline(caller->view, caller->now, set->content.os_columns, EDGE_END);
    readings_span(caller->span, caller->now, set->reading);
    return caller->span;
}

int api_set_state(threadstat_set handle)
{
    struct access access;
    int error = enter(&access, handle, OWN_THREAD, true);
    if (error)
        return error;
    const struct set_content *content = &access.set->content;
    int state = content->runner ? THREADSTAT_RUNNING : THREADSTAT_STOPPED;
    if (content->runner && access.caller->view->paused)
        state |= THREADSTAT_PAUSED;
    const struct reading *counted = read_counted(&access);
    for (size_t i = 0; i < content->length; i++) {
        struct value value = readings_value(counted, content->columns[i]);
        bool never_ran = value.state == VALUE_MISSING && !counted->failure &&
                         content->columns[i] >= OS_COLUMN_COUNT;
        if (value.state == VALUE_ESTIMATED || never_ran)
            state |= THREADSTAT_MULTIPLEXED;
    }
    return api_leave(access.caller, state);
}

/* Makes the set count on from `values`, or from zero: at `now`, or with NULL from here. */
static void restart(const struct access *access, const int64_t *values, const struct reading *now)
{
    struct set *set = access->set;
    struct set_content *content = &set->content;
    for (size_t i = 0; i < content->length; i++)
        content->offsets[i] = values ? values[i] : 0;
    content->written = values && !content->runner;
    if (!content->runner)
        readings_clear(set->reading);
    else if (now)
        readings_copy(set->reading, now);
    else
        view_read(access->caller->view, set->reading, content->os_columns, EDGE_BEGIN);
}

int api_set_start(threadstat_set handle)
{
    struct access access;
    int error = enter(&access, handle, OWN_THREAD, true);
    if (error)
        return error;
    struct set_content *content = &access.set->content;
    if (content->runner)
        return api_leave(access.caller, API_FAIL(access.caller, THREADSTAT_ERROR_STATE,
                                                 "the set is running already"));
    content->runner = access.caller->id;
    content->runner_forks = access.caller->forks;
    restart(&access, content->written ? content->offsets : NULL, NULL);
    return api_leave(access.caller, THREADSTAT_OK);
}

/* What is missing stays so, and the rest wraps around. */
static int64_t add_count(int64_t sum, int64_t count)
{
    bool missing = sum == THREADSTAT_MISSING || count == THREADSTAT_MISSING;
    return missing ? THREADSTAT_MISSING : (int64_t)((uint64_t)sum + (uint64_t)count);
}

static struct threadstat_value value_at(const struct access *access, const struct reading *counted,
                                        size_t position)
{
    const struct set_content *content = &access->set->content;
    size_t column = content->columns[position];
    struct value value = readings_value(counted, column);
    /* An OS column is counted for all of the time. */
    uint64_t cpu_ns = counted->slots[OS_CPU_NS];
    struct threadstat_value result = {.name = column_name(&run.plan, column),
                                      .id = (int)column,
                                      .enabled_ns = value.enabled_ns ? value.enabled_ns : cpu_ns,
                                      .running_ns = value.enabled_ns ? value.running_ns : cpu_ns};
    result.raw = add_count(content->offsets[position], (int64_t)value.raw);
    result.scaled = add_count(content->offsets[position], (int64_t)value.count);
    if (value.state == VALUE_MISSING) {
        result.error = events_fail_missing(access->caller, column, &value);
        result.raw = result.scaled = THREADSTAT_MISSING;
        result.running_ns = 0;
    }
    return result;
}

enum { ADD = 1, RESET = 2 };

static int deliver(const struct access *access, const struct reading *counted, int64_t *values,
                   unsigned how)
{
    const struct set_content *content = &access->set->content;
    int error = THREADSTAT_OK;
    for (size_t i = 0; values && i < content->length; i++) {
        struct value value = readings_value(counted, content->columns[i]);
        int64_t count = add_count(content->offsets[i], (int64_t)value.count);
        if (value.state == VALUE_MISSING) {
            error = events_fail_missing(access->caller, content->columns[i], &value);
            count = THREADSTAT_MISSING;
        }
        values[i] = add_count(how & ADD ? values[i] : 0, count);
    }
    if (how & RESET)
        restart(access, NULL, access->caller->now);
    return error;
}

static int read_values(threadstat_set handle, int64_t *values, unsigned how)
{
    struct access access;
    int error = enter(&access, handle, OWN_THREAD, values);
    if (error)
        return error;
    return api_leave(access.caller, deliver(&access, read_counted(&access), values, how));
}

int api_set_read(threadstat_set handle, int64_t *values)
{
    return read_values(handle, values, 0);
}

int api_set_read_reset(threadstat_set handle, int64_t *values)
{
    return read_values(handle, values, RESET);
}

int api_set_accumulate(threadstat_set handle, int64_t *values)
{
    return read_values(handle, values, ADD | RESET);
}

int api_set_read_timed(threadstat_set handle, int64_t *values, uint64_t *time_ns)
{
    int error = read_values(handle, time_ns ? values : NULL, 0);
    if (time_ns && (!error || error == THREADSTAT_ERROR_MISSING))
        *time_ns = clock_ns(CLOCK_MONOTONIC);
    return error;
}

int api_set_stop(threadstat_set handle, int64_t *values)
{
    struct access access;
    int error = enter(&access, handle, OWN_THREAD, true);
    if (error)
        return error;
    if (!access.set->content.runner)
        return api_leave(access.caller,
                         API_FAIL(access.caller, THREADSTAT_ERROR_STATE, "the set is not running"));
    readings_copy(access.set->reading, read_counted(&access));
    access.set->content.runner = 0;
    return api_leave(access.caller, deliver(&access, access.set->reading, values, 0));
}

static int write_values(threadstat_set handle, const int64_t *values, bool has_arguments)
{
    struct access access;
    int error = enter(&access, handle, OWN_THREAD, has_arguments);
    if (error)
        return error;
    restart(&access, values, NULL);
    return api_leave(access.caller, THREADSTAT_OK);
}

int api_set_reset(threadstat_set handle)
{
    return write_values(handle, NULL, true);
}

int api_set_write(threadstat_set handle, const int64_t *values)
{
    return write_values(handle, values, values);
}

int api_set_reading(threadstat_set handle, struct threadstat_reading *reading)
{
    struct access access;
    int error = enter(&access, handle, OWN_THREAD, reading);
    if (error)
        return error;
    const struct reading *counted = read_counted(&access);
    reading->time_ns = clock_ns(CLOCK_MONOTONIC);
    reading->length = access.set->content.length;
    for (size_t i = 0; i < reading->length; i++) {
        const struct threadstat_value *value = &reading->values[i];
        reading->values[i] = value_at(&access, counted, i);
        error = error ? error : value->error;
        if (i == 0 || (__uint128_t)value->running_ns * reading->enabled_ns <
                          (__uint128_t)reading->running_ns * value->enabled_ns) {
            reading->enabled_ns = value->enabled_ns;
            reading->running_ns = value->running_ns;
        }
    }
    return api_leave(access.caller, error);
}
