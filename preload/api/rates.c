/* The one-call rates. */
#include "preload/api/api.h"
#include "preload/run.h"

static const char *const instructions[] = {"PAPI_TOT_INS", "instructions", "instructions:u",
                                           "perf::INSTRUCTIONS", NULL};
static const char *const cycles[] = {"PAPI_TOT_CYC", "cycles",       "cycles:u",
                                     "cpu-cycles",   "perf::CYCLES", NULL};

struct rate_request {
    enum rate_kind kind;
    const char *const *counted; /* the names that will do, the best first */
    const char *const *per;     /* NULL for a microsecond of CPU time */
};

static int find_any(struct ledger *ledger, const char *const *names)
{
    for (const char *const *name = names; *name; name++) {
        int column = events_lookup(*name);
        if (column >= 0)
            return column;
    }
    return events_find(ledger, names[0]);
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
    int per = counted >= 0 && request->per ? find_any(ledger, request->per) : OS_CPU_NS;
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
        rate->rate = (double)count.count / (double)divisor.count * (request->per ? 1 : NS_PER_US);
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
    return serve((struct rate_request){RATE_IPC, instructions, cycles}, rate);
}

int api_mflops(const char *event, struct threadstat_rate *rate)
{
    const char *const names[] = {event ? event : "PAPI_FP_OPS", NULL};
    return serve((struct rate_request){RATE_FLOPS, names, NULL}, rate);
}

int api_mflips(const char *event, struct threadstat_rate *rate)
{
    const char *const names[] = {event ? event : "PAPI_FP_INS", NULL};
    return serve((struct rate_request){RATE_FLIPS, names, NULL}, rate);
}
