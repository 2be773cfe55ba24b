/* The one-call rates. */
#include "preload/api/api.h"
#include "preload/state/run.h"

/* The best name for an event, and others that will do. */
struct names {
    const char *best;
    const char *others; /* each ends with NUL, and an empty one ends them */
};

struct rate_request {
    enum rate_kind kind;
    struct names counted;
    struct names per; /* none for a microsecond of CPU time */
};

static int find_any(struct api_thread *caller, struct names names)
{
    int column = events_lookup(names.best);
    for (const char *name = names.others; column < 0 && *name; name += strlen(name) + 1)
        column = events_lookup(name);
    return column < 0 ? events_find(caller, names.best) : column;
}

static int start(struct api_thread *caller, struct reading **since, unsigned columns)
{
    if (!*since) {
        struct own_work work;
        own_work_begin(caller->view, &work);
        *since = readings_new(&caller->view->arena);
        own_work_end(caller->view, &work);
    }
    if (!*since)
        return API_FAIL(caller, THREADSTAT_ERROR_MEMORY, NULL);
    view_read(caller->view, *since, columns, EDGE_BEGIN);
    return THREADSTAT_OK;
}

static int measure(struct api_thread *caller, const struct rate_request *request,
                   struct threadstat_rate *rate)
{
    if (!rate)
        return API_FAIL(caller, THREADSTAT_ERROR_ARGUMENT, NULL);
    int counted = find_any(caller, request->counted);
    int per = counted >= 0 && request->per.best ? find_any(caller, request->per) : OS_CPU_NS;
    if (counted < 0 || per < 0)
        return counted < 0 ? counted : per;
    unsigned columns = events_os_columns((size_t)counted);
    struct reading **since = &caller->rate_since[request->kind];
    if (!*since || ((*since)->os_unread & columns))
        return start(caller, since, columns);

    view_read(caller->view, caller->now, columns, EDGE_END);
    readings_span(caller->span, caller->now, *since);
    readings_copy(*since, caller->now);
    struct value count = readings_value(caller->span, (size_t)counted);
    struct value divisor = readings_value(caller->span, (size_t)per);
    *rate = (struct threadstat_rate){readings_value(caller->span, OS_WALL_NS).count,
                                     caller->span->slots[OS_CPU_NS], THREADSTAT_MISSING, 0, 0};
    if (count.state == VALUE_MISSING)
        return events_fail_missing(caller, (size_t)counted, &count);
    rate->count = (int64_t)count.count;
    rate->estimated = count.state == VALUE_ESTIMATED || divisor.state == VALUE_ESTIMATED;
    if (divisor.state == VALUE_MISSING)
        return events_fail_missing(caller, (size_t)per, &divisor);
    if (divisor.count)
        rate->rate =
            (double)count.count / (double)divisor.count * (request->per.best ? 1 : NS_PER_US);
    return THREADSTAT_OK;
}

static int serve(struct rate_request request, struct threadstat_rate *rate)
{
    struct api_thread *caller = NULL;
    int error = api_enter(&caller);
    return error ? error : api_leave(caller, measure(caller, &request, rate));
}

int api_ipc(struct threadstat_rate *rate)
{
    struct names instructions = {"PAPI_TOT_INS",
                                 "instructions\0instructions:u\0perf::INSTRUCTIONS\0"};
    struct names cycles = {"PAPI_TOT_CYC", "cycles\0cycles:u\0cpu-cycles\0perf::CYCLES\0"};
    return serve((struct rate_request){RATE_IPC, instructions, cycles}, rate);
}

int api_mflops(const char *event, struct threadstat_rate *rate)
{
    return serve((struct rate_request){RATE_FLOPS, .counted = {event ? event : "PAPI_FP_OPS", ""}},
                 rate);
}

int api_mflips(const char *event, struct threadstat_rate *rate)
{
    return serve((struct rate_request){RATE_FLIPS, .counted = {event ? event : "PAPI_FP_INS", ""}},
                 rate);
}
