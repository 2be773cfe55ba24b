#include "preload/regions/meter.h"

#include "base/array.h"
#include "base/hash.h"

/* These are in reads of the counters, so that they suit whatever a read costs. */
enum {
    LONG_READS = 128,    /* so the reads for long intervals take under 1% of the time */
    TINY_READS = 4,      /* below this, the reads disturb the very time that they measure */
    EARNING_READS = 512, /* a sample is earned in so much time */
};
enum { MOST_SAVED_SAMPLES = 512, MOST_OWED_SAMPLES = 8192 };
enum { UNUSUAL_FACTOR = 8 }; /* times the mean length */
enum { CALIBRATION_ROUNDS = 5, LEAD_INS_REMEMBERED = 64 };

/*
 * Keeps the rate at which the thread counts between a read and the start of an interval. Only
 * samples may add to it, since other reads at a start favour whatever takes long.
 */
static void note_lead_in(struct sampling *sampling, uint64_t ticks)
{
    if (ticks < sampling->tiny_ticks || ticks >= sampling->long_ticks)
        return;
    unsigned halve = sampling->lead_in_ticks > LEAD_INS_REMEMBERED * sampling->long_ticks;
    uint64_t *sum = sampling->lead_in->slots;
    for (size_t slot = 0; slot < run.plan.slot_count; slot++)
        sum[slot] =
            (sum[slot] >> halve) + excess(sampling->span->slots[slot], sampling->cost->slots[slot]);
    sampling->lead_in_ticks = (sampling->lead_in_ticks >> halve) + ticks;
}

/*
 * Estimates the view at the start of an open interval that began between the latest read and the
 * new one. Without a known rate, the counts between the two reads are taken to be evenly spread.
 */
static void estimate_since(struct meter *meter, uint64_t now)
{
    const struct sampling *sampling = meter->sampling;
    struct totals *totals = &meter->totals;
    uint64_t start = owned_get(&totals->start);
    if (!start || owned_get(&totals->since_start) == start)
        return;
    const struct reading *rate = sampling->lead_in_ticks ? sampling->lead_in : sampling->span;
    uint64_t rate_ticks =
        sampling->lead_in_ticks ? sampling->lead_in_ticks : excess(now, sampling->latest_ticks);
    uint64_t lead_in_ticks = excess(start, sampling->latest_ticks);
    readings_copy(totals->since, sampling->latest);
    for (size_t slot = 0; slot < run.plan.slot_count; slot++)
        totals->since->slots[slot] += smaller(scaled(rate->slots[slot], lead_in_ticks, rate_ticks),
                                              sampling->span->slots[slot]);
    owned_set(&totals->since_start, start);
}

/* Brings `sampling->latest` up to now, and gives each open interval its `since`. */
static uint64_t read_counters(struct sampling *sampling, uint64_t now)
{
    struct counter_view *view = sampling->view;
    view_read_inline(view, sampling->now, view->region_columns, EDGE_END);
    readings_span(sampling->span, sampling->now, sampling->latest);
    for (struct meter *meter = sampling->started; meter; meter = meter->next_started) {
        estimate_since(meter, now);
        meter->is_listed = false;
    }
    sampling->started = NULL;
    readings_copy(sampling->latest, sampling->now);
    sampling->latest_ticks = view_ticks(view);
    sampling->read_due = sampling->latest_ticks + sampling->long_ticks;
    return sampling->latest_ticks;
}

static void start_sample(struct meter *meter, uint64_t now)
{
    readings_copy(meter->totals.since, meter->sampling->latest);
    owned_set(&meter->totals.since_start, now);
    meter->is_sample = true;
    owned_set(&meter->totals.start, now);
}

uint64_t meter_start_slowly(struct meter *meter, uint64_t now)
{
    /* An interval that begins in the warm-up gets no `since`, and counts from the warm-up's end. */
    if (process.warming_up) {
        meter->is_sample = true;
        owned_set(&meter->totals.start, now);
        return now;
    }
    /* A sample always has a read of its own, as the calibration had. */
    uint64_t lead_in_ticks = now - meter->sampling->latest_ticks;
    now = read_counters(meter->sampling, now);
    if (!meter_start_quickly(meter, now)) {
        note_lead_in(meter->sampling, lead_in_ticks);
        start_sample(meter, now);
    }
    return now;
}

/* What an interval of `ticks` counted from `since` to `now`, less what our reads added. */
static void find_span(const struct sampling *sampling, struct reading *span,
                      const struct reading *now, const struct reading *since, uint64_t ticks)
{
    uint64_t ns = ticks_to_ns(ticks);
    readings_span(span, now, since);
    for (size_t slot = 0; slot < run.plan.slot_count; slot++) {
        uint64_t count = excess(span->slots[slot], sampling->cost->slots[slot]);
        span->slots[slot] = sampling->is_time[slot] ? smaller(count, ns) : count;
    }
}

/* Moves the counts of the first `ticks` from `span` to `first`. Any sleep is taken to come last. */
static void split_span(struct reading *span, uint64_t ticks, struct reading *first)
{
    uint64_t cpu_ns = span->slots[OS_CPU_NS];
    uint64_t first_ns = ticks_to_ns(ticks);
    readings_copy(first, span);
    for (size_t slot = 0; first_ns < cpu_ns && slot < run.plan.slot_count; slot++)
        first->slots[slot] = scaled(span->slots[slot], first_ns, cpu_ns);
    first->slots[OS_RUN_QUEUE_NS] = smaller(span->slots[OS_RUN_QUEUE_NS], excess(first_ns, cpu_ns));
    readings_span(span, span, first);
}

/* Adds an interval that was read. It also stands for `weight` unread ones, if that is not 0. */
static void add_interval(struct meter *meter, const struct reading *counts, uint64_t ticks,
                         uint64_t weight)
{
    totals_add(&meter->totals, ticks, counts, meter->sampling->zero);
    struct total *samples = &meter->unread[meter_length_of(meter, ticks)].samples;
    for (size_t slot = 0; weight && slot < run.plan.slot_count; slot++)
        samples->counts->slots[slot] += weight * counts->slots[slot];
    samples->intervals += weight;
    samples->ticks += weight * ticks;
}

/*
 * Pays for a sample. Returns how long the meter must do without, or 0 while there are savings. The
 * answer varies by chance, so that samples do not fall in step with the program's loops.
 */
static uint64_t spend_budget(struct sampling *sampling, uint64_t now)
{
    uint64_t price = sampling->long_ticks / LONG_READS * EARNING_READS;
    uint64_t spent = smaller(excess(sampling->budget_spent_until, now) + price,
                             (MOST_SAVED_SAMPLES + MOST_OWED_SAMPLES) * price);
    sampling->budget_spent_until = now + spent;
    uint64_t owed = excess(spent, MOST_SAVED_SAMPLES * price);
    sampling->random = hash_word(sampling->random + now);
    return owed + sampling->random % (owed + 1);
}

/*
 * The unusual intervals are part of the mean. Left out, they would keep it low and so stay unusual,
 * however often they came, and each of them would carry the error of its estimated start.
 */
static void update_unusual_ticks(struct meter *meter)
{
    const struct total *read = &meter->unread[LENGTH_UNUSUAL].samples;
    uint64_t intervals = meter_unread_intervals(meter) + read->intervals;
    if (!intervals)
        return;
    uint64_t sum = read->ticks;
    for (enum length length = 0; length < LENGTH_COUNT; length++)
        sum += meter->unread[length].ticks;
    uint64_t ticks = scaled(sum, UNUSUAL_FACTOR, intervals);
    uint64_t least = meter->sampling->tiny_ticks;
    meter->unusual_ticks = smaller(ticks > least ? ticks : least, meter->sampling->long_ticks);
}

/* Picks the next sample. Returns how many intervals the one that is ending stands for. */
static uint64_t end_sample(struct meter *meter, uint64_t now)
{
    uint64_t weight = meter_unread_intervals(meter) - meter->unread_at_sample + 1;
    uint64_t rest = spend_budget(meter->sampling, now);
    meter->skips_left = scaled(rest, weight, now - meter->sampled_at);
    meter->sample_due = now + 4 * rest + meter->sampling->long_ticks;
    meter->sampled_at = now;
    meter->unread_at_sample += weight - 1;
    update_unusual_ticks(meter);
    return weight;
}

static uint64_t stop(struct meter *meter, uint64_t end, struct meter *after, uint64_t now)
{
    struct sampling *sampling = meter->sampling;
    const struct counter_view *view = sampling->view;
    struct totals *totals = &meter->totals;
    uint64_t start = owned_get(&totals->start);
    if (process.warming_up || (view->paused && start == now)) {
        owned_set(&totals->start, 0);
        return now;
    }
    uint64_t later = read_counters(sampling, now);
    const struct reading *since = totals->since;
    if (owned_get(&totals->since_start) != start) {
        since = view->warm;
        start = view->warm_ticks;
    }
    uint64_t ticks = excess(now, start);
    uint64_t weight = meter->is_sample ? end_sample(meter, now) : 0;
    if (ticks >= sampling->long_ticks) {
        weight = 0;
    } else if (ticks >= meter->unusual_ticks) {
        weight = 1;
        sampling->unusual_due = later + sampling->long_ticks;
    }
    find_span(sampling, sampling->span, sampling->latest, since, ticks);
    if (after) {
        uint64_t first_ticks = excess(end, start);
        split_span(sampling->span, first_ticks, sampling->part);
        add_interval(meter, sampling->part, first_ticks, weight);
        add_interval(after, sampling->span, excess(ticks, first_ticks), weight);
    } else {
        add_interval(meter, sampling->span, ticks, weight);
    }
    return later;
}

uint64_t meter_stop_slowly(struct meter *meter, uint64_t now)
{
    return stop(meter, now, NULL, now);
}

uint64_t meter_stop_late(struct meter *meter, uint64_t end, struct meter *after, uint64_t now)
{
    uint64_t start = owned_get(&meter->totals.start);
    end = smaller(start + excess(end, start), now);
    if (!meter_stops_unread(meter, now))
        return stop(meter, end, after, now);
    meter_stop_quickly(meter, end);
    meter_add_unread(after, now - end);
    return now;
}

/*
 * The samples of the same length are the best guide. They are scaled by their time, but for the
 * events of tiny intervals: reads slow those down, and do not change what they do.
 */
static void add_estimate(const struct meter *meter, enum length length, struct reading *counts)
{
    const struct unread *unread = &meter->unread[length];
    const struct total *guide = &unread->samples;
    bool by_number = length == LENGTH_TINY && guide->intervals;
    if (!guide->ticks)
        guide = &meter->unread[LENGTH_SHORT].samples;
    if (!guide->ticks)
        guide = &meter->unread[LENGTH_TINY].samples;
    if (!guide->ticks)
        guide = totals_standing(&meter->totals);
    for (size_t slot = 0; slot < run.plan.slot_count; slot++) {
        uint64_t count = guide->counts->slots[slot];
        counts->slots[slot] += by_number && !meter->sampling->is_time[slot]
                                   ? scaled(count, unread->intervals, guide->intervals)
                                   : scaled(count, unread->ticks, guide->ticks);
    }
}

/* Adds the open interval to the snapshot's total. */
static void add_open_interval(const struct meter *meter, struct totals_snapshot *snapshot,
                              struct view_moment now, uint64_t end, struct reading *after)
{
    const struct sampling *sampling = meter->sampling;
    const struct reading *since = snapshot->has_since ? snapshot->since : sampling->latest;
    uint64_t start = snapshot->start;
    if (!snapshot->has_since && meter->is_sample) {
        since = sampling->view->warm;
        start = sampling->view->warm_ticks;
    }
    struct reading *span = READING_ON_STACK();
    struct reading *first = READING_ON_STACK();
    uint64_t ticks = excess(smaller(end, now.ticks), start);
    find_span(sampling, span, now.counts, since, excess(now.ticks, start));
    if (end < now.ticks)
        split_span(span, ticks, first);
    if (end < now.ticks && after)
        reading_add(&run.plan, after, span);
    reading_add(&run.plan, snapshot->total.counts, end < now.ticks ? first : span);
    snapshot->total.intervals++;
    snapshot->total.ticks += ticks;
}

void meter_add_up(const struct meter *meter, struct view_moment now, uint64_t end,
                  struct meter_sum *sum, struct reading *after)
{
    const struct counter_view *view = meter->sampling->view;
    struct totals_snapshot snapshot = TOTALS_SNAPSHOT_ON_STACK(sum->counts);
    totals_take_snapshot(&meter->totals, &snapshot);
    sum->is_open = snapshot.start && !(view->paused && snapshot.start == now.ticks);
    if (sum->is_open)
        add_open_interval(meter, &snapshot, now, end, after);
    uint64_t ticks = snapshot.total.ticks;
    for (enum length length = 0; length < LENGTH_COUNT; length++) {
        add_estimate(meter, length, sum->counts);
        ticks += meter->unread[length].ticks;
    }
    sum->unread_intervals = meter_unread_intervals(meter);
    sum->intervals = snapshot.total.intervals + sum->unread_intervals;
    sum->counts->slots[OS_WALL_NS] = ticks_to_ns(ticks);
}

static void find_time_slots(bool *is_time)
{
    is_time[OS_CPU_NS] = is_time[OS_USER_NS] = true;
    for (size_t i = 0; i < run.plan.group_count; i++) {
        const struct plan_group *group = &run.plan.groups[i];
        bool *slots = is_time + group->first_slot;
        slots[GROUP_ENABLED_NS] = slots[GROUP_RUNNING_NS] = true;
        for (size_t counter = 0; counter < group->counter_count; counter++)
            slots[GROUP_FIRST_COUNT + counter] = counter_spec_is_clock(&group->counters[counter]);
    }
}

static void restart_sampling(struct sampling *sampling)
{
    sampling->read_due = sampling->unusual_due = sampling->latest_ticks =
        sampling->budget_spent_until = 0;
    readings_clear(sampling->latest);
}

void meter_restart(struct meter *meter)
{
    restart_sampling(meter->sampling);
    totals_restart(&meter->totals, FIRST_TICK);
    for (struct unread *unread = meter->unread; unread < meter->unread + LENGTH_COUNT; unread++) {
        unread->intervals = unread->ticks = unread->samples.intervals = unread->samples.ticks = 0;
        readings_clear(unread->samples.counts);
    }
    meter->skips_left = meter->sampled_at = meter->unread_at_sample = 0;
    meter->is_sample = true;
}

/*
 * Finds what the reads add to an interval: the least that a few empty ones count. The view is
 * paused for own work, so this runs on a copy that is not.
 */
static void calibrate(struct meter *meter)
{
    struct sampling *sampling = meter->sampling;
    struct counter_view *view = sampling->view;
    struct counter_view running = *view;
    running.paused = false;
    sampling->view = &running;
    struct reading *least = READING_ON_STACK();
    memset(least->slots, 0xff, run.plan.slot_count * sizeof(*least->slots));
    uint64_t read_ticks = UINT64_MAX;
    for (int round = 0; round < CALIBRATION_ROUNDS; round++) {
        start_sample(meter, read_counters(sampling, view_ticks(&running)));
        uint64_t now = view_ticks(&running);
        read_ticks = smaller(read_ticks, read_counters(sampling, now) - now);
        readings_span(sampling->span, sampling->latest, meter->totals.since);
        for (size_t slot = 0; slot < run.plan.slot_count; slot++)
            least->slots[slot] = smaller(least->slots[slot], sampling->span->slots[slot]);
    }
    /* One cost for all times keeps those equal that were so, such as time enabled and running. */
    for (size_t slot = 0; slot < run.plan.slot_count; slot++)
        sampling->cost->slots[slot] = least->slots[sampling->is_time[slot] ? OS_CPU_NS : slot];
    sampling->long_ticks = LONG_READS * (read_ticks + 1);
    sampling->tiny_ticks = TINY_READS * (read_ticks + 1);
    sampling->view = view;
    meter->totals.start = 0;
    meter_restart(meter);
}

static struct sampling *create_sampling(struct counter_view *view)
{
    struct sampling *sampling = arena_alloc(&view->arena, sizeof(*sampling));
    if (!sampling || !(sampling->is_time = arena_alloc(&view->arena, run.plan.slot_count)))
        return NULL;
    struct reading **readings[] = {&sampling->latest, &sampling->lead_in, &sampling->cost,
                                   &sampling->zero,   &sampling->now,     &sampling->span,
                                   &sampling->part};
    for (size_t i = 0; i < ARRAY_LENGTH(readings); i++) {
        if (!(*readings[i] = readings_new(&view->arena)))
            return NULL;
    }
    find_time_slots(sampling->is_time);
    sampling->view = view;
    return sampling;
}

bool meter_create(struct meter *meter, struct counter_view *view)
{
    meter->sampling = view->sampling ? view->sampling : create_sampling(view);
    for (enum length length = 0; length < LENGTH_COUNT; length++) {
        if (!(meter->unread[length].samples.counts = readings_new(&view->arena)))
            return false;
    }
    if (!meter->sampling || !totals_create(&meter->totals, &view->arena))
        return false;
    if (!view->sampling)
        calibrate(meter);
    view->sampling = meter->sampling;
    meter->unusual_ticks = meter->sampling->long_ticks;
    return true;
}
