#include "preload/regions/openmp.h"

#include "preload/regions/pace.h"
#include "preload/run.h"
#include "preload/sampler.h"

enum {
    EARNING_NS = 250, /* calls and barriers each get 0.4% of the time */
    CALLS_ALWAYS_MEASURED = 64,
    BURST_SWITCHES = 32,
    CALL_COST_NS = 4000, /* besides the reads: one more barrier, and cold caches */
    CALIBRATION_READS = 6,
};

/* The owner's notes on a region's present call. */
struct openmp_call {
    struct reading *net[PHASE_COUNT]; /* its counts so far, less those of our reads */
    uint64_t start_ns;
    uint64_t first_read;
    uint64_t calls_led;
    bool leading;
    _Atomic(struct openmp_thread *) workers;
};

struct openmp_thread {
    struct region *innermost;
    _Atomic enum phase phase;
    _Atomic uint64_t blind_until_ns; /* on the coarse clock; 0 while switches are measured */
    uint64_t blind_ns;
    unsigned burst_switches;
    struct reading *burst[PHASE_COUNT];
    struct reading *shares[PHASE_COUNT];
    struct reading *read_cost;
    uint64_t reads;
    struct pace call_pace;
    struct pace switch_pace;
    _Atomic uint64_t released_ns; /* when the leader ended the call, or 0 */
    struct openmp_thread *next_worker;
};

THREAD_LOCAL unsigned openmp_level;
static THREAD_LOCAL unsigned skipping_level;
static THREAD_LOCAL struct region *innermost_skipping;

static uint64_t less(uint64_t amount, uint64_t other)
{
    return amount > other ? amount - other : 0;
}

static uint64_t scale(uint64_t amount, uint64_t numerator, uint64_t denominator)
{
    return numerator >= denominator ? amount
                                    : (uint64_t)((__uint128_t)amount * numerator / denominator);
}

/* For a span whose switches were not read. What the burst saw none of is work. */
static void divide_blind_span(const struct openmp_thread *thread, const struct reading *span)
{
    for (size_t slot = 0; slot < run.plan.slot_count; slot++) {
        /* The first switch after the deadline reads, so any time past it is of one phase. */
        uint64_t blind = scale(span->slots[slot], thread->blind_ns, span->slots[OS_WALL_NS]);
        uint64_t waited = thread->burst[PHASE_WAIT]->slots[slot];
        uint64_t wait =
            waited ? scale(blind, waited, waited + thread->burst[PHASE_WORK]->slots[slot]) : 0;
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
        totals_span(region_totals(thread->innermost), &ledger->probe, ledger->now, ledger->span);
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

static void add_estimate(struct totals *totals, uint64_t skipped_calls)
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
    add_estimate(draft, region->skipped_calls);
}

/* Brings each open region up to now, and into the next phase. `ending` may be the innermost. */
static void advance(struct ledger *ledger, enum phase next, const struct region *ending)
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

static void start_burst(struct openmp_thread *thread)
{
    thread->blind_until_ns = 0;
    thread->burst_switches = 0;
    for (unsigned phase = 0; phase < PHASE_COUNT; phase++)
        probe_clear(thread->burst[phase]);
}

/* Reads take about twice as long among other work as they do in a row. */
static uint64_t cost_of_reads_ns(const struct openmp_thread *thread, uint64_t reads)
{
    return 2 * reads * thread->read_cost->slots[OS_WALL_NS];
}

static void continue_burst(struct openmp_thread *thread)
{
    for (unsigned phase = 0; phase < PHASE_COUNT; phase++)
        add_net(thread->burst[phase], thread->shares[phase], thread->read_cost);
    if (++thread->burst_switches < BURST_SWITCHES)
        return;
    uint64_t rest_ns = pace_spend(&thread->switch_pace, cost_of_reads_ns(thread, BURST_SWITCHES),
                                  EARNING_NS, clock_ns(CLOCK_MONOTONIC));
    if (!rest_ns) {
        start_burst(thread);
        return;
    }
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    thread->blind_ns = rest_ns + timespec_ns(&tick);
    thread->blind_until_ns = clock_ns(CLOCK_MONOTONIC_COARSE) + rest_ns;
}

__attribute__((noinline)) static void read_switch(enum phase phase)
{
    struct ledger *ledger = NULL;
    if (ledger_enter(&ledger) != 0)
        return;
    advance(ledger, phase, NULL);
    (ledger->openmp->blind_until_ns ? start_burst : continue_burst)(ledger->openmp);
    ledger_leave(ledger, 0);
}

enum phase openmp_switch(enum phase phase)
{
    struct ledger *ledger = this_thread ? this_thread->ledger : NULL;
    struct openmp_thread *thread = ledger ? ledger->openmp : NULL;
    if (!thread || !thread->innermost)
        return PHASE_WORK;
    enum phase before = thread->phase;
    uint64_t blind_until_ns = thread->blind_until_ns;
    if (phase == before || (blind_until_ns && clock_ns(CLOCK_MONOTONIC_COARSE) < blind_until_ns))
        atomic_store_explicit(&thread->phase, phase, memory_order_relaxed);
    else
        read_switch(phase);
    return before;
}

/*
 * Finds what a switch adds to the span that it ends: the least that a few in a row show. Aside, and
 * on a region that is still new, so that it leaves no trace.
 */
static void calibrate(struct ledger *ledger, struct region *region)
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
        advance(ledger, PHASE_WORK, NULL);
        probe_span(step, ledger->now, step);
        for (size_t slot = 0; slot < run.plan.slot_count; slot++)
            cost[slot] = i <= 1 || step->slots[slot] < cost[slot] ? step->slots[slot] : cost[slot];
    }
    thread->innermost = NULL;
    region_clear(region, PHASE_CLOSED);
    probe_pause(&ledger->probe);
    probe_copy(ledger->probe.frozen, frozen);
}

static bool add_readings(struct ledger *ledger, struct reading **readings, size_t count)
{
    while (count && (readings[count - 1] = probe_new_reading(&ledger->arena)))
        count--;
    return !count;
}

static bool prepare_thread(struct ledger *ledger)
{
    struct openmp_thread *thread = arena_alloc(&ledger->arena, sizeof(*thread));
    if (!thread || !add_readings(ledger, thread->burst, PHASE_COUNT) ||
        !add_readings(ledger, thread->shares, PHASE_COUNT) ||
        !add_readings(ledger, &thread->read_cost, 1))
        return false;
    ledger->openmp = thread;
    return true;
}

static struct region *find_or_add(struct ledger *ledger, struct site *site)
{
    struct region *region = openmp_region(site);
    if (region)
        return region;
    struct aside aside;
    ledger_aside_begin(ledger, &aside);
    struct openmp_call *call = arena_alloc(&ledger->arena, sizeof(*call));
    if (call && add_readings(ledger, call->net, PHASE_COUNT) &&
        (ledger->openmp || prepare_thread(ledger)))
        region = ledger_add(
            ledger,
            &(struct region){.key = hash_word((uintptr_t)site), .site = site, .call = call});
    if (region && !ledger->openmp->read_cost->slots[OS_WALL_NS] && !ledger->openmp->innermost)
        calibrate(ledger, region);
    ledger_aside_end(ledger, &aside);
    return region;
}

bool openmp_choose_anew(struct site *site)
{
    struct ledger *ledger = NULL;
    if (ledger_enter(&ledger) != 0)
        return false;
    struct region *region = find_or_add(ledger, site);
    bool measured = region && region->use != USE_OPEN;
    if (measured)
        region->call->leading = true;
    return ledger_leave(ledger, measured);
}

static bool lacks_sample(const struct site *site)
{
    const struct region *region = openmp_region(site);
    return this_thread && !this_thread->paused && !sampler_is_warming_up() &&
           (!region || region->use == USE_UNMEASURED);
}

bool openmp_skip(const struct site *site)
{
    struct region *region = site ? openmp_skip_quickly(site) : NULL;
    if (!region && site && lacks_sample(site))
        return false;
    skipping_level++;
    if (region) {
        region->skipping_level = skipping_level;
        region->outer_skipping = innermost_skipping;
        innermost_skipping = region;
    }
    return true;
}

void openmp_skip_end(void)
{
    struct region *region = innermost_skipping;
    if (region && region->skipping_level == skipping_level) {
        region->use = USE_IDLE;
        innermost_skipping = region->outer_skipping;
    }
    skipping_level--;
}

static void open_call(struct ledger *ledger, struct region *region)
{
    struct openmp_thread *thread = ledger->openmp;
    struct openmp_call *call = region->call;
    call->first_read = thread->reads;
    call->start_ns = clock_ns(CLOCK_MONOTONIC);
    if (!thread->innermost)
        thread->released_ns = 0;
    advance(ledger, PHASE_WORK, NULL);
    start_burst(thread);
    struct totals *draft = region_draft(region);
    probe_copy(totals_part(draft, PART_SINCE), ledger->now);
    draft->since_warm_up = ledger->probe.warming_up;
    draft->phase = PHASE_WORK;
    region_publish(region);
    region->use = USE_OPEN;
    region->depth = openmp_level;
    region->outer = thread->innermost;
    thread->innermost = region;
    /* A call that will stand for others begins as `read_cost` was found: warm, and by a switch. */
    if (region->skipped_calls > draft->covered_calls)
        advance(ledger, PHASE_WORK, NULL);
    for (unsigned phase = 0; phase < PHASE_COUNT; phase++)
        probe_clear(call->net[phase]);
}

void openmp_enter(struct site *site)
{
    struct ledger *ledger = NULL;
    openmp_level++;
    if (ledger_enter(&ledger) != 0)
        return;
    struct region *region = find_or_add(ledger, site);
    if (region && region->use != USE_OPEN)
        open_call(ledger, region);
    ledger_leave(ledger, 0);
}

static uint64_t choose_calls_to_skip(struct openmp_thread *thread, struct openmp_call *call)
{
    /* Reads past the first burst have a pace of their own. */
    uint64_t reads = thread->reads - call->first_read;
    uint64_t cost_ns =
        CALL_COST_NS + cost_of_reads_ns(thread, reads < BURST_SWITCHES ? reads : BURST_SWITCHES);
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    uint64_t length_ns = now_ns - call->start_ns + 1;
    if (++call->calls_led < CALLS_ALWAYS_MEASURED || cost_ns * EARNING_NS <= length_ns)
        return 0;
    return pace_spend(&thread->call_pace, cost_ns, EARNING_NS, now_ns) / length_ns;
}

void openmp_leave(void)
{
    struct ledger *ledger = NULL;
    unsigned level = openmp_level--;
    if (ledger_enter(&ledger) != 0)
        return;
    struct openmp_thread *thread = ledger->openmp;
    struct region *region = thread ? thread->innermost : NULL;
    if (region && region->depth == level) {
        advance(ledger, PHASE_WORK, region);
        start_burst(thread);
        thread->innermost = region->outer;
        region->use = region_totals(region)->measured_calls ? USE_IDLE : USE_UNMEASURED;
        if (region->call->leading)
            region->calls_to_skip = choose_calls_to_skip(thread, region->call);
        region->call->leading = false;
    }
    ledger_leave(ledger, 0);
}

static struct openmp_thread *thread_in_call(void)
{
    struct openmp_thread *thread =
        this_thread && this_thread->ledger ? this_thread->ledger->openmp : NULL;
    return thread && thread->innermost && thread->innermost->depth == openmp_level ? thread : NULL;
}

void openmp_join(struct region *leaders)
{
    struct openmp_thread *thread = thread_in_call();
    if (!thread)
        return;
    thread->released_ns = !leaders;
    if (leaders)
        thread->next_worker = atomic_exchange(&leaders->call->workers, thread);
}

void openmp_release_team(void)
{
    struct openmp_thread *thread = thread_in_call();
    struct openmp_thread *worker =
        thread ? atomic_exchange(&thread->innermost->call->workers, NULL) : NULL;
    for (uint64_t now_ns = clock_ns(CLOCK_MONOTONIC); worker; worker = worker->next_worker)
        worker->released_ns = now_ns;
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
    add_estimate(copy, skipped_calls);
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

void openmp_become_child(struct ledger *ledger)
{
    for (struct region *region = ledger->first; region; region = region->next) {
        for (unsigned phase = 0; region->call && phase < PHASE_COUNT; phase++)
            probe_clear(region->call->net[phase]);
        if (region->call) {
            region->call->calls_led = 0;
            region->call->workers = NULL;
        }
    }
    if (ledger->openmp)
        start_burst(ledger->openmp);
}
