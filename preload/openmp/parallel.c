#include "preload/openmp/parallel.h"

static struct parallel_region *find(const struct openmp_thread *thread, const struct site *site)
{
    struct parallel_region *region = thread->buckets[site->number % PARALLEL_BUCKETS];
    while (region && __builtin_expect(region->site != site, false))
        region = region->next_in_bucket;
    return region;
}

__attribute__((noinline)) static struct parallel_region *add(struct counter_view *view,
                                                             struct site *site)
{
    struct own_work work;
    own_work_begin(view, &work);
    struct parallel_region *region = openmp_add_region(view, site);
    own_work_end(view, &work);
    return region;
}

/* Returns NULL if the call cannot be measured. Otherwise the caller must leave the view. */
static struct parallel_region *enter(struct site *site)
{
    if (view_enter() != THREADSTAT_OK)
        return NULL;
    struct parallel_region *region = this_openmp_thread ? find(this_openmp_thread, site) : NULL;
    if (!region && !(region = add(this_view, site)))
        view_leave(this_view);
    return region;
}

/* An outer region is in the phase of the inner one. */
static uint64_t switch_all(struct openmp_thread *thread, enum phase phase, uint64_t now)
{
    if (phase == thread->phase)
        return now;
    for (struct parallel_region *region = thread->innermost; region; region = region->outer) {
        now = meter_stop(&region->phases[thread->phase], now);
        now = meter_start(&region->phases[phase], now);
    }
    thread->phase = phase;
    return now;
}

static void open_call(struct openmp_thread *thread, struct parallel_region *region,
                      const struct team *led, uint64_t now)
{
    now = switch_all(thread, PHASE_WORK, now);
    region->unread_at_start = parallel_region_unread(region);
    region->led = led;
    region->outer = thread->innermost;
    thread->innermost = region;
    owned_set(&region->call_start, meter_start(&region->phases[PHASE_WORK], now));
}

/* Follows the stop of its meter. */
static void close_call(struct openmp_thread *thread, uint64_t now)
{
    struct parallel_region *region = thread->innermost;
    bool lay_in_pause = thread->view->paused && owned_get(&region->call_start) == now;
    owned_set(&region->call_start, 0);
    if (!process.warming_up && !lay_in_pause) {
        owned_add(&region->calls, 1);
        owned_add(&region->estimated_calls,
                  parallel_region_unread(region) != region->unread_at_start);
    }
    thread->innermost = region->outer;
}

void parallel_lead(unsigned size)
{
    this_team->size = size;
    struct parallel_region *region = enter(this_team->site);
    if (!region)
        return;
    struct openmp_thread *thread = this_openmp_thread;
    uint64_t now = view_ticks(thread->view);
    /* A recursive call is part of the one around it. */
    if (!owned_get(&region->call_start))
        open_call(thread, region, this_team, now);
    if (size > 1 && !thread->outermost_led && !thread->membership.team) {
        thread->outermost_led = this_team;
        owned_set(&thread->parallel_since, now);
    }
    view_leave(thread->view);
}

void parallel_end(void)
{
    const struct team *team = this_team;
    struct openmp_thread *thread = this_openmp_thread;
    if (!thread || view_enter() != THREADSTAT_OK) {
        team_end(process.sandboxed ? 0 : ticks_now());
        return;
    }
    const struct counter_view *view = thread->view;
    uint64_t now = view_ticks(view);
    team_end(view->paused ? ticks_now() : now + view->left_out_ticks);
    if (thread->outermost_led == team) {
        uint64_t ticks = openmp_parallel_ticks(thread, now);
        owned_set(&thread->parallel_since, 0);
        owned_set(&thread->parallel_ticks, process.warming_up ? 0 : ticks);
        thread->outermost_led = NULL;
    }
    if (thread->innermost && thread->innermost->led == team) {
        uint64_t later = meter_stop(&thread->innermost->phases[thread->phase], now);
        close_call(thread, now);
        now = later;
    }
    switch_all(thread, PHASE_WORK, now);
    view_leave(thread->view);
}

void parallel_join(const struct team *team)
{
    struct parallel_region *region = enter(team->site);
    if (!region)
        return;
    struct openmp_thread *thread = this_openmp_thread;
    uint64_t now = view_ticks(thread->view);
    /* A worker comes from the runtime's pool, so whatever it had open is over. */
    while (thread->innermost) {
        uint64_t later = meter_stop_late(&thread->innermost->phases[thread->phase],
                                         openmp_call_end(thread), &thread->idle, now);
        close_call(thread, now);
        now = later;
    }
    thread->membership = (struct membership){team, team->ended_calls};
    open_call(thread, region, NULL, now);
    view_leave(thread->view);
}

enum phase parallel_switch(enum phase phase)
{
    struct openmp_thread *thread = this_openmp_thread;
    if (!thread || !thread->innermost)
        return PHASE_WORK;
    enum phase before = thread->phase;
    if (phase == PHASE_WAIT && this_team)
        team_expect_end(this_team);
    if (phase != before && view_enter() == THREADSTAT_OK) {
        switch_all(thread, phase, view_ticks(thread->view));
        view_leave(thread->view);
    }
    return before;
}
