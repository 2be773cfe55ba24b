#include "tools/timeline/gains.h"

#include <stdlib.h>

#include "tools/model/history.h"
#include "tools/util/cli.h"

struct column_state {
    int64_t value, read_ns;
    bool has_run; /* the thread has run since `read_ns`, and began to at `run_from_ns` */
    int64_t run_from_ns;
};

struct thread_state {
    int64_t first_ns, read_ns, ready_ns;
    struct column_state *columns;
    size_t size;
};

static void free_state(void *value)
{
    struct thread_state *state = value;
    free(state->columns);
    free(state);
}

static struct thread_state *new_state(const struct model *model, const struct thread *thread)
{
    struct thread_state *state = must_allocate(1, sizeof(*state));
    int64_t origin_ns = thread->image->origin_ns;
    bool was_warming = model->delay_ns > thread->start_ns - origin_ns &&
                       model->delay_ns < thread->end_ns - origin_ns;
    state->first_ns = was_warming ? origin_ns + model->delay_ns : thread->start_ns;
    state->read_ns = state->first_ns;
    return state;
}

/*
 * The kernel adds a wait for a core to the count only when it ends, so a gain can be longer than
 * the time since the last reading. It began that much earlier: one thread is never queued twice
 * over.
 */
static void move_wait_back(struct gain *gain, const struct thread *thread)
{
    if (gain->amount <= gain->to_ns - gain->from_ns || gain->from_ns <= thread->start_ns)
        return;
    bool fits = gain->amount < gain->to_ns - thread->start_ns;
    gain->from_ns = fits ? gain->to_ns - gain->amount : thread->start_ns;
    if (gain->previous_ns > gain->from_ns)
        gain->previous_ns = gain->from_ns;
}

static struct gain read_column(struct column_state *column, const struct thread *thread,
                               const struct column *about)
{
    size_t index = about->index;
    struct count count = counts_get(&thread->counts, index);
    if (!count.present)
        return (struct gain){0};
    struct gain gain = {.present = true,
                        .marks = count.marks,
                        .previous_ns = column->read_ns,
                        .from_ns = about->grows_asleep ? column->read_ns : column->run_from_ns,
                        .to_ns = thread->end_ns};
    if (gain.from_ns >= gain.to_ns)
        gain.previous_ns = gain.from_ns = gain.to_ns - 1;
    /* An estimate can fall, and so can the kernel's split into user and system time. */
    if (count.value > column->value)
        gain.amount = count.value - column->value;
    if (index == OS_RUN_QUEUE_NS)
        move_wait_back(&gain, thread);
    bool is_from_ticks = index == OS_USER_NS || index == OS_SYSTEM_NS;
    if (index != OS_WALL_NS && gain.amount &&
        (is_from_ticks || skips_a_sample(gain.to_ns - gain.from_ns, thread->interval_ns)))
        gain.marks |= MARK_ESTIMATED;
    *column = (struct column_state){.value = column->value + gain.amount, .read_ns = gain.to_ns};
    return gain;
}

const struct gains *gain_meter_read(struct gain_meter *meter, const struct model *model,
                                    const struct thread *thread)
{
    struct gains *gains = &meter->latest;
    struct thread_state *state = map_get(&meter->threads, &thread->serial, sizeof(thread->serial));
    gains->of_samples = state || thread->incomplete;
    if (!state)
        state = new_state(model, thread);
    size_t size = thread->counts.size;
    if (size > gains->size) {
        gains->items = must_extend(gains->items, gains->size, size, sizeof(*gains->items));
        gains->size = size;
    }
    if (gains->size > state->size)
        state->columns =
            must_extend(state->columns, state->size, gains->size, sizeof(*state->columns));
    while (state->size < gains->size)
        state->columns[state->size++].read_ns = state->first_ns;

    int64_t ready_ns = ready_time(counts_get(&thread->counts, OS_CPU_NS),
                                  counts_get(&thread->counts, OS_RUN_QUEUE_NS));
    int64_t work_from_ns = start_of_work(thread, state->read_ns, ready_ns - state->ready_ns);
    for (size_t i = 0; i < gains->size; i++) {
        struct column_state *column = &state->columns[i];
        if (!column->has_run)
            column->run_from_ns = work_from_ns;
        column->has_run = true;
        gains->items[i] = read_column(column, thread, model->columns.items[i]);
    }
    state->read_ns = thread->end_ns;
    state->ready_ns = ready_ns > state->ready_ns ? ready_ns : state->ready_ns;

    if (thread->incomplete) {
        *map_slot(&meter->threads, &thread->serial, sizeof(thread->serial)) = state;
    } else {
        map_take(&meter->threads, &thread->serial, sizeof(thread->serial));
        free_state(state);
    }
    return gains;
}

void gain_meter_release(struct gain_meter *meter)
{
    map_clear(&meter->threads, free_state);
    free(meter->latest.items);
}
