#include "preload/regions/phases.h"

enum { CALIBRATION_READS = 6 };

static uint64_t less(uint64_t amount, uint64_t other)
{
    return amount > other ? amount - other : 0;
}

static uint64_t scale(uint64_t amount, uint64_t numerator, uint64_t denominator)
{
    return numerator >= denominator ? amount
                                    : (uint64_t)((__uint128_t)amount * numerator / denominator);
}

/* Some counts, such as page faults, come now and then in work, and so are seldom in a burst. */
static bool grows_in_waiting(const struct openmp_thread *thread, size_t slot)
{
    return thread->burst[PHASE_WAIT]->slots[slot] || thread->read_cost->slots[slot];
}

/*
 * For a span whose switches were not read. Its pieces of work are taken to be like the burst's, and
 * the rest is waiting. The burst's own waits are no guide, since its reads took their place.
 */
static void divide_blind_span(const struct openmp_thread *thread, const struct reading *span)
{
    for (size_t slot = 0; slot < run.plan.slot_count; slot++) {
        /* The first switch after the deadline reads, so any time past it is of one phase. */
        uint64_t blind = scale(span->slots[slot], thread->blind_ns, span->slots[OS_WALL_NS]);
        uint64_t work =
            thread->burst[PHASE_WORK]->slots[slot] * thread->blind_switches / BURST_SWITCHES;
        uint64_t wait = grows_in_waiting(thread, slot) ? less(blind, work) : 0;
        wait += thread->phase == PHASE_WAIT ? span->slots[slot] - blind : 0;
        thread->shares[PHASE_WAIT]->slots[slot] = wait;
        thread->shares[PHASE_WORK]->slots[slot] = span->slots[slot] - wait;
    }
}

/* A waiting thread spins first and sleeps later, so its CPU time comes first too. */
static void cut_at_release(uint64_t released_ns, struct reading *span, uint64_t now_ns)
{
    uint64_t wall_ns = less(span->slots[OS_WALL_NS], less(now_ns, released_ns));
    uint64_t cpu_ns = span->slots[OS_CPU_NS];
    for (size_t slot = 0; slot < run.plan.slot_count; slot++)
        span->slots[slot] = scale(span->slots[slot], wall_ns, cpu_ns);
    span->slots[OS_WALL_NS] = wall_ns;
    if (span->slots[OS_RUN_QUEUE_NS] > less(wall_ns, cpu_ns))
        span->slots[OS_RUN_QUEUE_NS] = less(wall_ns, cpu_ns);
}

/* Reads, and divides what the open regions have counted since the last read into `shares`. */
static void read_shares(struct ledger *ledger, uint64_t released_ns)
{
    struct openmp_thread *thread = ledger->openmp;
    probe_read(&ledger->probe, ledger->now, ledger->probe.region_columns, EDGE_END);
    thread->reads++;
    probe_clear(ledger->span);
    if (thread->innermost && !ledger->probe.warming_up)
        probe_span(ledger->span, ledger->now,
                   totals_since(region_totals(thread->innermost), &ledger->probe));
    if (released_ns && thread->phase == PHASE_WAIT)
        cut_at_release(released_ns, ledger->span, clock_ns(CLOCK_MONOTONIC));
    probe_copy(thread->shares[thread->phase], ledger->span);
    probe_span(thread->shares[!thread->phase], ledger->span, ledger->span);
    if (thread->blind_until_ns)
        divide_blind_span(thread, ledger->span);
}

static void add_net(struct reading *net, const struct reading *share, const struct reading *cost)
{
    for (size_t slot = 0; slot < run.plan.slot_count; slot++)
        net->slots[slot] += less(share->slots[slot], cost->slots[slot]);
}

void phases_add_estimate(struct totals *totals, uint64_t skipped_calls)
{
    uint64_t uncovered = less(skipped_calls, totals->covered_calls);
    for (unsigned phase = 0; uncovered && phase < PHASE_COUNT; phase++) {
        struct reading *sum = totals_part(totals, PART_SUM + phase);
        const struct reading *sample = totals_part(totals, PART_SAMPLE + phase);
        for (size_t slot = 0; slot < run.plan.slot_count; slot++)
            sum->slots[slot] += uncovered * sample->slots[slot];
    }
    totals->covered_calls += uncovered;
}

static void end_call(const struct ledger *ledger, struct region *region, struct totals *draft)
{
    struct reading *const *net = region->call->net;
    draft->phase = PHASE_CLOSED;
    if (ledger->probe.warming_up || (ledger->probe.paused && !net[PHASE_WORK]->slots[OS_WALL_NS]))
        return;
    draft->measured_calls++;
    for (unsigned phase = 0; phase < PHASE_COUNT; phase++)
        probe_copy(totals_part(draft, PART_SAMPLE + phase), net[phase]);
    phases_add_estimate(draft, region->skipped_calls);
}

void phases_advance(struct ledger *ledger, enum phase next, const struct region *ending)
{
    struct openmp_thread *thread = ledger->openmp;
    read_shares(ledger, ending && !ending->outer ? thread->released_ns : 0);
    for (struct region *region = thread->innermost; region; region = region->outer) {
        struct totals *draft = region_draft(region);
        for (unsigned phase = 0; phase < PHASE_COUNT; phase++) {
            reading_add(&run.plan, totals_part(draft, PART_SUM + phase), thread->shares[phase]);
            add_net(region->call->net[phase], thread->shares[phase], thread->read_cost);
        }
        probe_copy(totals_part(draft, PART_SINCE), ledger->now);
        draft->since_warm_up = ledger->probe.warming_up;
        draft->barriers_sampled |= thread->blind_until_ns != 0;
        draft->phase = next;
        if (region == ending)
            end_call(ledger, region, draft);
        region_publish(region);
    }
    thread->phase = next;
}

void phases_start_burst(struct openmp_thread *thread)
{
    thread->blind_until_ns = 0;
    thread->burst_switches = 0;
    for (unsigned phase = 0; phase < PHASE_COUNT; phase++)
        probe_clear(thread->burst[phase]);
}

/* Reads take about twice as long among other work as they do in a row. */
uint64_t phases_cost_ns(const struct openmp_thread *thread, uint64_t reads)
{
    return 2 * reads * thread->read_cost->slots[OS_WALL_NS];
}

static void continue_burst(struct openmp_thread *thread)
{
    for (unsigned phase = 0; phase < PHASE_COUNT; phase++)
        add_net(thread->burst[phase], thread->shares[phase], thread->read_cost);
    if (++thread->burst_switches < BURST_SWITCHES)
        return;
    uint64_t rest_ns = pace_spend(&thread->switch_pace, phases_cost_ns(thread, BURST_SWITCHES),
                                  EARNING_NS, clock_ns(CLOCK_MONOTONIC));
    if (!rest_ns) {
        phases_start_burst(thread);
        return;
    }
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    thread->blind_switches = 1; /* the one that will end it */
    thread->blind_ns = rest_ns + timespec_ns(&tick);
    thread->blind_until_ns = clock_ns(CLOCK_MONOTONIC_COARSE) + rest_ns;
}

void phases_read_switch(enum phase phase)
{
    struct ledger *ledger = NULL;
    if (ledger_enter(&ledger) != 0)
        return;
    phases_advance(ledger, phase, NULL);
    (ledger->openmp->blind_until_ns ? phases_start_burst : continue_burst)(ledger->openmp);
    ledger_leave(ledger, 0);
}

void phases_calibrate(struct ledger *ledger, struct region *region)
{
    struct openmp_thread *thread = ledger->openmp;
    struct reading *frozen = thread->burst[0];
    struct reading *step = thread->burst[1];
    uint64_t *cost = thread->read_cost->slots;
    probe_copy(frozen, ledger->probe.frozen);
    probe_resume(&ledger->probe);
    thread->innermost = region;
    for (size_t i = 0; i < CALIBRATION_READS; i++) {
        probe_copy(step, ledger->now);
        phases_advance(ledger, PHASE_WORK, NULL);
        probe_span(step, ledger->now, step);
        for (size_t slot = 0; slot < run.plan.slot_count; slot++)
            cost[slot] = i <= 1 || step->slots[slot] < cost[slot] ? step->slots[slot] : cost[slot];
    }
    thread->innermost = NULL;
    region_clear(region, PHASE_CLOSED);
    probe_pause(&ledger->probe);
    probe_copy(ledger->probe.frozen, frozen);
}

bool openmp_end_open_phase(const struct ledger *ledger, struct totals *copy, struct reading *span,
                           uint64_t read_at_ns)
{
    const struct openmp_thread *thread = ledger->openmp;
    uint64_t released_ns = thread->released_ns;
    if (thread->blind_until_ns) {
        copy->barriers_sampled = true;
        copy->phase = thread->phase;
    }
    if (!released_ns || copy->phase != PHASE_WAIT)
        return false;
    cut_at_release(released_ns, span, read_at_ns);
    return true;
}

void openmp_finish_estimate(struct totals *copy, uint64_t skipped_calls,
                            const struct reading *whole)
{
    phases_add_estimate(copy, skipped_calls);
    uint64_t *work = totals_part(copy, PART_SUM + PHASE_WORK)->slots;
    uint64_t *wait = totals_part(copy, PART_SUM + PHASE_WAIT)->slots;
    for (size_t slot = 0; slot < run.plan.slot_count; slot++) {
        if (slot < OS_COLUMN_COUNT ? whole->os_failed & OS_BIT(slot) : whole->failure != NULL)
            continue;
        /* The waiting gives way first, since measuring adds to it most. */
        work[slot] -= less(work[slot], whole->slots[slot]);
        wait[slot] -= less(wait[slot], whole->slots[slot] - work[slot]);
    }
}
