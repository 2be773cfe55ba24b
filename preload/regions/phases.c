#include "preload/regions/phases.h"

enum {
    CALIBRATION_READS = 6,
    TIMED_FROM_NS = 1000,   /* the mean piece from which the exact clock is affordable */
    LONG_PIECE_NS = 100000, /* at least, so that a read is affordable */
    LONG_PIECE_FACTOR = 4,
};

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

/* The work of a blind span, if its pieces are like the burst's. */
static uint64_t foretold_work(const struct openmp_thread *thread, size_t slot)
{
    return thread->burst[PHASE_WORK]->slots[slot] * thread->blind_switches / BURST_SWITCHES;
}

static uint64_t unforetold_work_ns(const struct openmp_thread *thread)
{
    return less(thread->stopwatch.work_ns, foretold_work(thread, OS_WALL_NS));
}

/* The share of a span's count that falls to `ns` in which the thread was running. */
static uint64_t share_of(const struct reading *span, size_t slot, uint64_t ns)
{
    return ns ? scale(span->slots[slot], ns,
                      span->slots[slot == OS_WALL_NS ? OS_WALL_NS : OS_CPU_NS])
              : 0;
}

/* What the burst foretells, corrected by the stopwatch if that ran. */
static uint64_t blind_work(const struct openmp_thread *thread, const struct reading *span,
                           size_t slot)
{
    uint64_t work = foretold_work(thread, slot);
    if (!thread->stopwatch.until_ns)
        return work;
    /* Reads stretch the burst's times, though not its other counts. */
    uint64_t stretch_ns = thread->blind_switches * thread->read_cost->slots[OS_WALL_NS] / 8;
    return scale(work, thread->stopwatch.work_ns + stretch_ns, foretold_work(thread, OS_WALL_NS)) +
           share_of(span, slot, unforetold_work_ns(thread));
}

/*
 * For a span whose switches were not read. Its work is estimated, and the rest is waiting. The
 * burst's own waits are no guide, since its reads took their place.
 */
static void divide_blind_span(const struct openmp_thread *thread, const struct reading *span)
{
    uint64_t last_work_ns =
        thread->phase == PHASE_WORK ? less(span->slots[OS_WALL_NS], thread->blind_ns) : 0;
    for (size_t slot = 0; slot < run.plan.slot_count; slot++) {
        uint64_t work = blind_work(thread, span, slot) + share_of(span, slot, last_work_ns);
        uint64_t wait = grows_in_waiting(thread, slot) ? less(span->slots[slot], work) : 0;
        thread->shares[PHASE_WAIT]->slots[slot] = wait;
        thread->shares[PHASE_WORK]->slots[slot] = span->slots[slot] - wait;
    }
}

static void note_blind_span(const struct openmp_thread *thread, uint64_t wall_ns)
{
    struct openmp_call *call = thread->innermost->call;
    uint64_t pieces = thread->blind_switches + 1;
    uint64_t usual_ns = thread->phase == PHASE_WORK ? thread->blind_ns : wall_ns;
    recent_add(&call->blind_pieces, wall_ns, pieces);
    if (thread->stopwatch.until_ns)
        recent_add(&call->usual_pieces, less(usual_ns, unforetold_work_ns(thread)), pieces);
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
    if (!thread->innermost || !thread->blind)
        return;
    divide_blind_span(thread, ledger->span);
    note_blind_span(thread, ledger->span->slots[OS_WALL_NS]);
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
        draft->barriers_sampled |= thread->blind;
        draft->phase = next;
        if (region == ending)
            end_call(ledger, region, draft);
        region_publish(region);
    }
    thread->phase = next;
}

void phases_start_burst(struct openmp_thread *thread)
{
    thread->blind = false;
    thread->coarse_until_ns = thread->stopwatch.until_ns = 0;
    thread->burst_switches = 0;
    for (unsigned phase = 0; phase < PHASE_COUNT; phase++)
        probe_clear(thread->burst[phase]);
}

/* Reads take about twice as long among other work as they do in a row. */
uint64_t phases_cost_ns(const struct openmp_thread *thread, uint64_t reads)
{
    return 2 * reads * thread->read_cost->slots[OS_WALL_NS];
}

/*
 * The coarse clock is five times as quick, but does not show a long piece of work among short ones.
 * So it serves only where pieces are tiny, and no longer on average than the usual ones were.
 */
static bool needs_stopwatch(const struct openmp_call *call)
{
    uint64_t mean_ns = recent_mean_ns(&call->blind_pieces);
    return mean_ns >= TIMED_FROM_NS || mean_ns - mean_ns / 8 > recent_mean_ns(&call->usual_pieces);
}

static void start_blind_span(struct openmp_thread *thread)
{
    thread->blind_switches = thread->blind_ns = thread->stopwatch.work_ns = 0;
}

static void go_blind(struct openmp_thread *thread, uint64_t now_ns, uint64_t rest_ns)
{
    start_blind_span(thread);
    thread->blind = true;
    if (needs_stopwatch(thread->innermost->call)) {
        uint64_t burst_ns = thread->burst[PHASE_WORK]->slots[OS_WALL_NS] +
                            thread->burst[PHASE_WAIT]->slots[OS_WALL_NS];
        thread->stopwatch = (struct stopwatch){
            .until_ns = now_ns + rest_ns,
            .switched_ns = now_ns,
            .long_piece_ns = LONG_PIECE_NS + LONG_PIECE_FACTOR * burst_ns / BURST_SWITCHES};
        return;
    }
    /* The first switch after the deadline reads, so any time past it is of one phase. */
    thread->blind_ns = rest_ns + coarse_tick_ns();
    thread->coarse_until_ns = coarse_now_ns() + rest_ns;
}

static void continue_burst(struct openmp_thread *thread)
{
    for (unsigned phase = 0; phase < PHASE_COUNT; phase++)
        add_net(thread->burst[phase], thread->shares[phase], thread->read_cost);
    if (++thread->burst_switches < BURST_SWITCHES)
        return;
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    uint64_t rest_ns = pace_spend(&thread->switch_pace, phases_cost_ns(thread, BURST_SWITCHES),
                                  EARNING_NS, now_ns);
    if (rest_ns)
        go_blind(thread, now_ns, rest_ns);
    else
        phases_start_burst(thread);
}

void phases_switch_slowly(struct openmp_thread *thread, enum phase phase)
{
    struct stopwatch *watch = &thread->stopwatch;
    uint64_t now_ns = watch->until_ns ? clock_ns(CLOCK_MONOTONIC) : 0;
    bool stays_blind = now_ns < watch->until_ns;
    uint64_t piece_ns = now_ns - watch->switched_ns;
    watch->switched_ns = now_ns;
    if (stays_blind && piece_ns < watch->long_piece_ns) {
        thread->blind_ns += piece_ns;
        watch->work_ns += thread->phase == PHASE_WORK ? piece_ns : 0;
        phases_switch_blindly(thread, phase);
        return;
    }
    struct ledger *ledger = NULL;
    if (ledger_enter(&ledger) != 0)
        return;
    phases_advance(ledger, phase, NULL);
    if (stays_blind)
        start_blind_span(thread);
    else
        (thread->blind ? phases_start_burst : continue_burst)(thread);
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
    if (thread->blind) {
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
