/* The calls of parallel regions: which are measured, and their beginnings and ends. */
#include "preload/regions/phases.h"
#include "preload/state/process.h"

enum {
    CALLS_ALWAYS_MEASURED = 64,
    CALL_COST_NS = 4000, /* besides the reads: one more barrier, and cold caches */
    OVERDUE_FACTOR = 2,
};

THREAD_LOCAL unsigned openmp_level;
static THREAD_LOCAL unsigned skipping_level;
static THREAD_LOCAL struct region *innermost_skipping;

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
    coarse_prepare();
    ledger->openmp = this_openmp = thread;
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
        region =
            ledger_add(ledger, &(struct region){.key = site->number, .site = site, .call = call});
    if (region && !ledger->openmp->read_cost->slots[OS_WALL_NS] && !ledger->openmp->innermost)
        phases_calibrate(ledger, region);
    ledger_aside_end(ledger, &aside);
    return region;
}

bool openmp_choose(struct site *site)
{
    struct ledger *ledger = NULL;
    if (openmp_count_off(site) || ledger_enter(&ledger) != 0)
        return false;
    struct region *region = find_or_add(ledger, site);
    bool measured = region && region->use != USE_OPEN;
    if (measured) {
        region->call->leading = true;
        site->overdue = coarse_now_ns() > region->skip_until_ns;
    }
    return ledger_leave(ledger, measured);
}

static bool lacks_sample(const struct site *site)
{
    const struct region *region = openmp_region(site);
    return this_thread && !this_thread->paused && !process.warming_up &&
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
    phases_advance(ledger, PHASE_WORK, NULL);
    phases_start_burst(thread);
    struct totals *draft = region_draft(region);
    probe_copy(totals_part(draft, PART_SINCE), ledger->now);
    draft->since_warm_up = ledger->probe.warming_up;
    draft->phase = PHASE_WORK;
    /* Most of the skipped calls came before whatever made this one overdue. */
    if (region->site->overdue)
        phases_add_estimate(draft, region->skipped_calls);
    region_publish(region);
    region->use = USE_OPEN;
    region->depth = openmp_level;
    region->outer = thread->innermost;
    thread->innermost = region;
    /* A call that will stand for others begins as `read_cost` was found: warm, and by a switch. */
    if (region->skipped_calls > draft->covered_calls)
        phases_advance(ledger, PHASE_WORK, NULL);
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

/* The mean time from one call to the next, of late. */
static uint64_t update_period_ns(struct region *region, uint64_t now_ns)
{
    struct openmp_call *call = region->call;
    uint64_t calls = ++call->calls_led + region->skipped_calls;
    recent_add(&call->periods, now_ns - (call->calls_led > 1 ? call->end_ns : call->start_ns),
               calls - call->calls_at_end);
    call->end_ns = now_ns;
    call->calls_at_end = calls;
    return recent_mean_ns(&call->periods);
}

static void plan_skipping(struct openmp_thread *thread, struct region *region)
{
    const struct openmp_call *call = region->call;
    /* Reads past the first burst have a pace of their own. */
    uint64_t reads = thread->reads - call->first_read;
    uint64_t cost_ns =
        CALL_COST_NS + phases_cost_ns(thread, reads < BURST_SWITCHES ? reads : BURST_SWITCHES);
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    uint64_t period_ns = update_period_ns(region, now_ns);
    region->calls_to_skip = 0;
    if (call->calls_led < CALLS_ALWAYS_MEASURED || cost_ns * EARNING_NS <= now_ns - call->start_ns)
        return;
    uint64_t rest_ns = pace_spend(&thread->call_pace, cost_ns, EARNING_NS, now_ns);
    region->calls_to_skip = rest_ns / period_ns;
    region->skip_until_ns = coarse_now_ns() + coarse_tick_ns() + OVERDUE_FACTOR * rest_ns;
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
        phases_advance(ledger, PHASE_WORK, region);
        phases_start_burst(thread);
        thread->innermost = region->outer;
        region->use = region_totals(region)->measured_calls ? USE_IDLE : USE_UNMEASURED;
        if (region->call->leading)
            plan_skipping(thread, region);
        region->call->leading = false;
    }
    ledger_leave(ledger, 0);
}

static struct openmp_thread *thread_in_call(void)
{
    struct openmp_thread *thread = this_openmp;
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

void openmp_become_child(struct ledger *ledger)
{
    for (struct region *region = ledger->first; region; region = region->next) {
        for (unsigned phase = 0; region->call && phase < PHASE_COUNT; phase++)
            probe_clear(region->call->net[phase]);
        if (region->call) {
            region->call->calls_led = region->call->calls_at_end = 0;
            region->call->workers = NULL;
        }
    }
    if (ledger->openmp)
        phases_start_burst(ledger->openmp);
}
