#include "tools/top/activity.h"

#include <math.h>
#include <stdlib.h>

#include "base/system.h"
#include "tools/util/cli.h"

/* Readings run a few periods ahead of the one that is shown. */
enum { KEPT_PERIODS = HISTORY_PERIODS + 8, MOST_ENDED_THREADS = 5000 };

struct series {
    struct count total;
    struct gain latest;
    float *amounts; /* a ring of KEPT_PERIODS, or NULL if all are zero */
};

/* A thread; or, past MOST_ENDED_THREADS, the ended threads of one role in one program. */
struct actor {
    struct thread thread; /* without counts */
    char *name, *role;
    int64_t threads;
    int64_t newest_period; /* in the rings */
    struct series *series; /* by column */
    size_t size;
};

static int64_t period_at(const struct activity *activity, int64_t time_ns)
{
    return time_ns > 0 ? time_ns / activity->period_ns : 0;
}

static int64_t overlap_ns(const struct activity *activity, int64_t period, int64_t from_ns,
                          int64_t to_ns)
{
    int64_t start_ns = period * activity->period_ns;
    int64_t end_ns = start_ns + activity->period_ns;
    int64_t overlap = (to_ns < end_ns ? to_ns : end_ns) - (from_ns > start_ns ? from_ns : start_ns);
    return overlap > 0 ? overlap : 0;
}

static bool is_kept(const struct actor *actor, int64_t period)
{
    return period >= 0 && period <= actor->newest_period &&
           period > actor->newest_period - KEPT_PERIODS;
}

static double amount_in(const struct actor *actor, size_t column, int64_t period)
{
    const float *amounts = column < actor->size ? actor->series[column].amounts : NULL;
    return amounts && is_kept(actor, period) ? amounts[period % KEPT_PERIODS] : 0;
}

static void add_amount(struct actor *actor, size_t column, int64_t period, double amount)
{
    float **amounts = &actor->series[column].amounts;
    if (amount <= 0 || !is_kept(actor, period))
        return;
    if (!*amounts)
        *amounts = must_allocate(KEPT_PERIODS, sizeof(**amounts));
    (*amounts)[period % KEPT_PERIODS] += (float)amount;
}

static void forget_periods(struct actor *actor)
{
    for (size_t i = 0; i < actor->size; i++) {
        free(actor->series[i].amounts);
        actor->series[i].amounts = NULL;
    }
}

static void advance(struct actor *actor, size_t size, int64_t period)
{
    if (size > actor->size) {
        actor->series = must_extend(actor->series, actor->size, size, sizeof(*actor->series));
        actor->size = size;
    }
    if (period - actor->newest_period >= KEPT_PERIODS) {
        forget_periods(actor);
        actor->newest_period = period;
    }
    while (actor->newest_period < period) {
        actor->newest_period++;
        for (size_t i = 0; i < actor->size; i++) {
            if (actor->series[i].amounts)
                actor->series[i].amounts[actor->newest_period % KEPT_PERIODS] = 0;
        }
    }
}

static void free_actor(void *value)
{
    struct actor *actor = value;
    forget_periods(actor);
    free(actor->series);
    free(actor->name);
    free(actor->role);
    free(actor);
}

static void describe(struct actor *actor, const struct thread *thread)
{
    free(actor->name);
    free(actor->role);
    actor->thread = *thread;
    actor->thread.name = actor->name = must_copy(thread->name);
    actor->thread.role = actor->role = must_copy(thread->role);
    actor->thread.counts = (struct counts){0};
}

static void merge(struct actor *group, const struct actor *actor)
{
    advance(group, actor->size, actor->newest_period);
    group->threads++;
    group->thread.has_own_name = false;
    if (actor->thread.end_ns > group->thread.end_ns)
        group->thread.end_ns = actor->thread.end_ns;
    for (size_t i = 0; i < actor->size; i++) {
        struct count *total = &group->series[i].total;
        struct count more = actor->series[i].total;
        total->marks |= more.marks | (total->present != more.present ? MARK_PARTIAL : 0);
        total->present = total->present || more.present;
        total->value = add_saturating(total->value, more.value > 0 ? more.value : 0);
        for (int64_t back = 0; actor->series[i].amounts && back < KEPT_PERIODS; back++) {
            int64_t period = actor->newest_period - back;
            add_amount(group, i, period, amount_in(actor, i, period));
        }
    }
}

static void retire(struct activity *activity, struct actor *actor)
{
    const struct thread *thread = &actor->thread;
    map_take(&activity->by_serial, &thread->serial, sizeof(thread->serial));
    recent_forget(&activity->recent, thread->image->process, thread->tid);
    if (activity->ended_size >= MOST_ENDED_THREADS) {
        char *key = must_format("%u %s", thread->image->index, actor->role);
        void **group = map_slot(&activity->by_role, key, strlen(key));
        free(key);
        if (*group) {
            merge(*group, actor);
            free_actor(actor);
            return;
        }
        *group = actor;
    }
    *APPEND(activity->ended, activity->ended_size) = actor;
}

/* So that reading a long record keeps no history that nobody will see. */
static void sweep(struct activity *activity, int64_t period)
{
    if (period - activity->swept_period < KEPT_PERIODS)
        return;
    activity->swept_period = period;
    for (size_t i = 0; i < activity->ended_size; i++) {
        if (period - activity->ended[i]->newest_period >= KEPT_PERIODS)
            forget_periods(activity->ended[i]);
    }
}

static void add_gain(const struct activity *activity, struct actor *actor, size_t column,
                     const struct gain *gain)
{
    int64_t first = period_at(activity, gain->from_ns);
    for (int64_t period = actor->newest_period; period >= first && is_kept(actor, period); period--)
        add_amount(actor, column, period,
                   gain_rate(gain) *
                       (double)overlap_ns(activity, period, gain->from_ns, gain->to_ns));
    actor->series[column].latest = *gain;
}

void activity_take_reading(void *context, const struct thread *thread)
{
    struct activity *activity = context;
    if (!activity->period_ns) {
        int64_t second = NS_PER_SECOND;
        int64_t interval_ns = thread->image->interval_ns > 0 ? thread->image->interval_ns : second;
        activity->period_ns = (second + interval_ns - 1) / interval_ns * interval_ns;
    }
    void **slot = map_slot(&activity->by_serial, &thread->serial, sizeof(thread->serial));
    if (!*slot)
        *slot = must_allocate(1, sizeof(struct actor));
    struct actor *actor = *slot;
    const struct gains *gains = gain_meter_read(&activity->meter, activity->model, thread);
    int64_t period = period_at(activity, thread->end_ns);
    actor->threads = 1;
    describe(actor, thread);
    advance(actor, gains->size, period);
    for (size_t i = 0; i < gains->size; i++) {
        if (gains->items[i].present)
            add_gain(activity, actor, i, &gains->items[i]);
        if (gains->items[i].present || !thread->incomplete)
            actor->series[i].total = counts_get(&thread->counts, i);
    }
    if (!thread->incomplete)
        retire(activity, actor);
    sweep(activity, period);
}

void activity_release(struct activity *activity)
{
    for (size_t i = 0; i < activity->ended_size; i++)
        free_actor(activity->ended[i]);
    free(activity->ended);
    map_clear(&activity->by_serial, free_actor);
    map_clear(&activity->by_role, NULL);
    recent_release(&activity->recent);
    gain_meter_release(&activity->meter);
}

static struct count count_in_period(const struct activity *activity, const struct actor *actor,
                                    size_t column, int64_t period)
{
    if (column >= actor->size || !actor->series[column].total.present)
        return (struct count){0};
    const struct series *series = &actor->series[column];
    const struct thread *thread = &actor->thread;
    const struct gain *latest = &series->latest;
    double amount = amount_in(actor, column, period);
    unsigned marks = series->total.marks;
    if (overlap_ns(activity, period, latest->from_ns, latest->to_ns) &&
        latest->to_ns - latest->from_ns > activity->period_ns)
        marks |= latest->marks;
    /* Where the thread has run since this column was read, its last rate stands in. */
    int64_t unread_ns = overlap_ns(activity, period, latest->to_ns, thread->end_ns);
    if (thread->incomplete && column == OS_WALL_NS) {
        amount = (double)overlap_ns(activity, period, thread->start_ns, INT64_MAX);
    } else if (thread->incomplete && unread_ns && amount_in(actor, OS_CPU_NS, period) > 0) {
        amount += gain_rate(latest) * (double)unread_ns;
        marks |= MARK_ESTIMATED;
    }
    return (struct count){llround(amount), series->total.uncovered, (uint8_t)marks, true};
}

/*
 * An idle thread has no samples, and the record splits the blocked time of a thread's whole life.
 * So for a running thread, both come from the other times and from the latest polls.
 */
static void show_present_waits(const struct activity *activity, struct activity_query query,
                               const struct actor *actor, struct counts *counts)
{
    struct column *const *optional = activity->model->columns.optional;
    struct count *wall = &counts->items[OS_WALL_NS];
    struct count queued = counts->items[OS_RUN_QUEUE_NS];
    if (query.span_ns < activity->period_ns)
        wall->value = overlap_ns(activity, query.period, actor->thread.start_ns, query.span_ns);
    int64_t blocked_ns = wall->value - counts->items[OS_CPU_NS].value - queued.value;
    struct count blocked = {
        .value = blocked_ns > 0 ? blocked_ns : 0, .marks = queued.marks, .present = queued.present};
    if (optional[OS_BLOCKED_NS])
        counts->items[optional[OS_BLOCKED_NS]->index] = blocked;
    const struct recent_work *work =
        recent_find(&activity->recent, actor->thread.image->process, actor->thread.tid);
    for (size_t i = 0; work && work->has_waits && i < OS_WAIT_COUNT; i++) {
        if (optional[OS_FIRST_WAIT + i])
            counts->items[optional[OS_FIRST_WAIT + i]->index] =
                (struct count){.value = llround((double)blocked.value * work->wait_shares[i]),
                               .marks = MARK_ESTIMATED,
                               .present = blocked.present};
    }
}

static void add_actor(const struct activity *activity, struct activity_query query,
                      const struct actor *actor, struct counts *counts, struct view *view)
{
    struct thread thread = actor->thread;
    bool is_running = thread.incomplete && thread.image->outcome.how == ENDING_UNKNOWN;
    if (!query.totals && !is_running && actor->newest_period <= query.period - HISTORY_PERIODS)
        return;
    size_t columns = counts->size - EXTRAS;
    for (size_t i = 0; i < columns; i++) {
        counts->items[i] = !query.totals     ? count_in_period(activity, actor, i, query.period)
                           : i < actor->size ? actor->series[i].total
                                             : (struct count){0};
    }
    if (is_running && !query.totals)
        show_present_waits(activity, query, actor, counts);
    for (size_t i = 0; i < columns && thread.incomplete && query.run_has_ended; i++)
        counts->items[i].marks |= MARK_INCOMPLETE;
    int64_t extras[EXTRAS] = {[EXTRA_MERGED] = actor->threads - 1, [EXTRA_RUNNING] = is_running};
    for (int i = 0; i < HISTORY_PERIODS; i++)
        extras[EXTRAS - 1 - i] =
            count_in_period(activity, actor, query.history_column, query.period - i).value;
    for (size_t i = 0; i < EXTRAS; i++)
        counts->items[columns + i] = (struct count){.value = extras[i], .present = true};
    thread.counts = *counts;
    thread.incomplete = false;
    view_add_thread(view, &thread);
}

void activity_fill(const struct activity *activity, struct activity_query query, struct view *view)
{
    struct counts counts = {0};
    counts_at(&counts, activity->model->columns.count + EXTRAS - 1);
    MAP_FOR_EACH (entry, &activity->by_serial)
        add_actor(activity, query, map_entry_value(entry), &counts, view);
    for (size_t i = 0; i < activity->ended_size; i++)
        add_actor(activity, query, activity->ended[i], &counts, view);
    free(counts.items);
}

struct column_sum activity_extra_sum(const struct view *view, const struct row *row, size_t extra)
{
    return sums_column(&row->sums, view->model->columns.count + extra);
}

int64_t activity_extra(const struct view *view, const struct row *row, size_t extra)
{
    return activity_extra_sum(view, row, extra).sum;
}

int64_t activity_threads(const struct view *view, const struct row *row)
{
    return row->threads + activity_extra(view, row, EXTRA_MERGED);
}
