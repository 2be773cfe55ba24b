#include "tools/model/history.h"

#include <stdlib.h>

#include "base/system.h"
#include "tools/util/cli.h"

enum { FROM, TO, EDGES };

/* Without an interval, a sample must be this near an edge of the window to give its counts. */
static const int64_t NEAR_NS = 10 * (int64_t)NS_PER_MS;

struct column_history {
    struct count latest;
    int64_t latest_ns;
    bool read; /* at least once */
    bool passed[EDGES];
    struct count at[EDGES];
};

struct step {
    struct count before, after;
    int64_t before_ns, after_ns;
};

bool skips_a_sample(int64_t span_ns, int64_t interval_ns)
{
    return span_ns > interval_ns + interval_ns * 3 / 4;
}

int64_t start_of_work(const struct thread *reading, int64_t previous_ns, int64_t ready_ns)
{
    int64_t interval_ns = reading->interval_ns;
    int64_t silence_ns = reading->end_ns - previous_ns;
    if (interval_ns <= 0 || !skips_a_sample(silence_ns, interval_ns))
        return previous_ns;
    int64_t work_ns = ready_ns > interval_ns ? ready_ns : interval_ns;
    return work_ns < silence_ns ? reading->end_ns - work_ns : previous_ns;
}

int64_t ready_time(struct count cpu, struct count queued)
{
    return add_saturating(cpu.value > 0 ? cpu.value : 0, queued.value > 0 ? queued.value : 0);
}

static struct count interpolate(const struct step *step, int64_t time_ns)
{
    struct count count = step->after;
    long double share =
        (long double)(time_ns - step->before_ns) / (long double)(step->after_ns - step->before_ns);
    count.value = (int64_t)(step->before.value +
                            share * ((long double)step->after.value - step->before.value));
    return count;
}

static struct count count_at(struct history *history, const struct thread *thread,
                             const struct column *column, struct step step, int64_t edge_ns)
{
    if (edge_ns <= step.before_ns)
        return step.before;
    if (edge_ns >= step.after_ns || step.before.value == step.after.value)
        return step.after;
    long double gained = (long double)step.after.value - step.before.value;
    long double not_timed = (long double)(step.after_ns - step.before_ns) - gained;
    if (column->index == OS_WALL_NS && not_timed > -(long double)NS_PER_MS && not_timed < NS_PER_MS)
        return interpolate(&step, edge_ns);

    int64_t interval_ns = thread->interval_ns;
    bool near = edge_ns - step.before_ns <= NEAR_NS || step.after_ns - edge_ns <= NEAR_NS;
    if (interval_ns <= 0 && !(history->sampled && near)) {
        history->edge_unknown = true;
        return (struct count){0};
    }
    if (!column->grows_asleep && step.before_ns == history->previous_ns)
        step.before_ns = history->work_start_ns;
    struct count count = edge_ns <= step.before_ns ? step.before : interpolate(&step, edge_ns);
    count.marks |= MARK_ESTIMATED;
    return count;
}

void history_add(struct history *history, const struct model *model, const struct thread *thread)
{
    const struct window *window = &model->window;
    if (thread->counts.size > history->size) {
        history->columns = must_extend(history->columns, history->size, thread->counts.size,
                                       sizeof(*history->columns));
        history->size = thread->counts.size;
    }
    if (!history->sampled)
        history->previous_ns = thread->start_ns;
    history->sampled = history->sampled || thread->incomplete;
    int64_t ready_ns = ready_time(counts_get(&thread->counts, OS_CPU_NS),
                                  counts_get(&thread->counts, OS_RUN_QUEUE_NS));
    history->work_start_ns =
        start_of_work(thread, history->previous_ns, ready_ns - history->ready_ns);
    history->ready_ns = ready_ns > history->ready_ns ? ready_ns : history->ready_ns;
    const int64_t edges[EDGES] = {window->from_ns, window->to_ns};
    for (size_t i = 0; i < history->size; i++) {
        struct column_history *column = &history->columns[i];
        struct step step = {column->latest, counts_get(&thread->counts, i), column->latest_ns,
                            thread->end_ns};
        if (!step.after.present) {
            column->latest.present = column->latest.present && thread->incomplete;
            continue;
        }
        if (!column->read) {
            step.before = (struct count){.present = true};
            step.before_ns = thread->start_ns;
        }
        for (size_t edge = 0; window->set && edge < EDGES; edge++) {
            if (column->passed[edge] || edges[edge] > step.after_ns)
                continue;
            column->passed[edge] = true;
            column->at[edge] =
                count_at(history, thread, model->columns.items[i], step, edges[edge]);
        }
        column->read = true;
        column->latest = step.after;
        column->latest_ns = step.after_ns;
    }
    history->previous_ns = thread->end_ns;
}

void history_latest(const struct history *history, struct counts *counts)
{
    for (size_t i = 0; i < history->size || i < counts->size; i++) {
        struct count *count = counts_at(counts, i);
        *count = i < history->size ? history->columns[i].latest : (struct count){0};
        count->marks |= MARK_INCOMPLETE;
    }
}

static struct count column_in_window(const struct column_history *column, bool finished)
{
    struct count from = column->passed[FROM] ? column->at[FROM] : column->latest;
    struct count count = column->passed[TO] ? column->at[TO] : column->latest;
    if (!from.present || !count.present ||
        __builtin_sub_overflow(count.value, from.value, &count.value))
        return (struct count){0};
    count.marks |= from.marks | (finished || column->passed[TO] ? 0 : MARK_INCOMPLETE);
    /* A later estimate can be lower than an earlier one. */
    if (count.value < 0 && count.marks & MARK_ESTIMATED)
        count.value = 0;
    return count;
}

void history_in_window(const struct history *history, bool finished, struct counts *counts)
{
    for (size_t i = 0; i < history->size || i < counts->size; i++)
        *counts_at(counts, i) = i < history->size ? column_in_window(&history->columns[i], finished)
                                                  : (struct count){0};
}

void history_release(struct history *history)
{
    free(history->columns);
}
