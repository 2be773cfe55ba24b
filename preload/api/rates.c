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

static int find_any(struct ledger *ledger, struct names names)
{
    int column = events_lookup(names.best);
    for (const char *name = names.others; column < 0 && *name; name += strlen(name) + 1)
        column = events_lookup(name);
    return column < 0 ? events_find(ledger, names.best) : column;
}

static int start(struct ledger *ledger, struct reading **since, unsigned columns)
{
    if (!*since) {
        struct aside aside;
        ledger_aside_begin(ledger, &aside);
        *since = probe_new_reading(&ledger->arena);
        ledger_aside_end(ledger, &aside);
    }
    if (!*since)
        return LEDGER_FAIL(ledger, THREADSTAT_ERROR_MEMORY, NULL);
    probe_read(&ledger->probe, *since, columns, EDGE_BEGIN);
    return THREADSTAT_OK;
}

static int measure(struct ledger *ledger, const struct rate_request *request,
                   struct threadstat_rate *rate)
{
    if (!rate)
        return LEDGER_FAIL(ledger, THREADSTAT_ERROR_ARGUMENT, NULL);
    int counted = find_any(ledger, request->counted);
    int per = counted >= 0 && request->per.best ? find_any(ledger, request->per) : OS_CPU_NS;
    if (counted < 0 || per < 0)
        return counted < 0 ? counted : per;
    unsigned columns = events_os_columns((size_t)counted);
    struct reading **since = &ledger->rate_since[request->kind];
    if (!*since || ((*since)->os_unread & columns))
        return start(ledger, since, columns);

    probe_read(&ledger->probe, ledger->now, columns, EDGE_END);
    probe_span(ledger->span, ledger->now, *since);
    probe_copy(*since, ledger->now);
    struct value count = probe_value(ledger->span, (size_t)counted);
    struct value divisor = probe_value(ledger->span, (size_t)per);
    *rate = (struct threadstat_rate){probe_value(ledger->span, OS_WALL_NS).count,
                                     ledger->span->slots[OS_CPU_NS], THREADSTAT_MISSING, 0, 0};
    if (count.state == VALUE_MISSING)
        return events_fail_missing(ledger, (size_t)counted, &count);
    rate->count = (int64_t)count.count;
    rate->estimated = count.state == VALUE_ESTIMATED || divisor.state == VALUE_ESTIMATED;
    if (divisor.state == VALUE_MISSING)
        return events_fail_missing(ledger, (size_t)per, &divisor);
    if (divisor.count)
        rate->rate =
            (double)count.count / (double)divisor.count * (request->per.best ? 1 : NS_PER_US);
    return THREADSTAT_OK;
}

static int serve(struct rate_request request, struct threadstat_rate *rate)
{
    struct ledger *ledger = NULL;
    int error = ledger_enter(&ledger);
    return error ? error : ledger_leave(ledger, measure(ledger, &request, rate));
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
