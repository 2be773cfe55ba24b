/* The thread and sample lines. */
#include "tools/model/state.h"

#include <stdlib.h>

#include "record/fields.h"
#include "record/role.h"
#include "tools/model/history.h"
#include "tools/util/cli.h"

enum { ROLE_SIZE = 256 };

struct thread_key {
    const struct image *image;
    int64_t tid, start_ns;
};

/* A thread that has samples, and has not ended yet. */
struct live_thread {
    struct thread thread; /* as of its latest sample, but without counts or role */
    char *name;
    struct history history;
};

static void free_live_thread(void *value)
{
    struct live_thread *live = value;
    history_release(&live->history);
    free(live->name);
    free(live);
}

struct symbol symbol_of_line(struct model *model, const struct image *image,
                             const struct json *line, bool is_region)
{
    struct address address = {
        .module = json_text(line, FIELD_MODULE, NULL),
        .offset = json_whole(line, FIELD_OFFSET, 0),
        .build_id = json_text(line, FIELD_BUILD_ID, NULL),
        .is_region = is_region,
        .on_this_host = image->process->host == model->state->this_host,
        .loaded_unix_ns = image->loaded_unix_ns,
    };
    return address.module ? symbols_find(&model->symbols, &address) : (struct symbol){0};
}

static void choose_role(struct thread *thread, char buffer[ROLE_SIZE])
{
    const struct image *image = thread->image;
    struct text role = text_in(buffer, ROLE_SIZE);
    thread->role = buffer;
    if (thread->summed_threads)
        thread->role = thread->name;
    else if (thread->has_own_name)
        role_add_name(&role, thread->name);
    else if (thread->tid == image->process->pid)
        thread->role = image->program;
    else if (thread->routine)
        thread->role = thread->routine;
    else
        TEXT_ADD(&role, image->program, " (unnamed)");
}

/* A title such as `postgres: walwriter` tells more than the name of the main thread. */
static void read_title(struct model *model, struct image *image, const struct json *line,
                       struct thread *thread)
{
    const char *title = json_text(line, FIELD_TITLE, NULL);
    if (!title)
        return;
    char *trimmed = trimmed_copy(title, strlen(title));
    if (*trimmed)
        thread->name = image->title = map_intern(&model->state->strings, trimmed);
    free(trimmed);
}

static struct place read_place(struct model *model, const struct json *line)
{
    struct model_state *state = model->state;
    const char *cpus = json_text(line, FIELD_CPUS, NULL);
    if (cpus && (!state->latest_cpus || strcmp(cpus, state->latest_cpus) != 0)) {
        model->has_bound_threads = state->latest_cpus != NULL;
        state->latest_cpus = map_intern(&state->strings, cpus);
    }
    int64_t last_cpu = json_whole(line, FIELD_LAST_CPU, -1);
    int64_t node = json_whole(line, FIELD_NODE, -1);
    return (struct place){.cpus = cpus ? state->latest_cpus : NULL,
                          .last_cpu = (int16_t)last_cpu,
                          .node = (int16_t)node,
                          .has_last_cpu = last_cpu >= 0 && last_cpu <= INT16_MAX,
                          .has_node = node >= 0 && node <= INT16_MAX};
}

/* The kernel keeps the OS columns from a thread's start, but events count from their opening. */
static void mark_late_events(const struct model *model, struct counts *counts)
{
    for (size_t i = OS_COLUMN_COUNT; i < counts->size && i < model->columns.count; i++) {
        const char *source = model->columns.items[i]->source;
        if (source && strcmp(source, "os") != 0)
            counts->items[i].marks |= MARK_INCOMPLETE;
    }
}

static const char *read_fields(struct model *model, struct image *image, const struct json *line,
                               struct thread *thread)
{
    *thread = (struct thread){.image = image,
                              .tid = json_whole(line, FIELD_TID, -1),
                              .creator = json_whole(line, FIELD_CREATOR, 0),
                              .name = json_text(line, FIELD_NAME, image->main_name)};
    if (thread->tid < 0)
        return "it has no tid";
    int64_t start_ns = image->start_ns - image->origin_ns;
    int64_t wall_ns = 0;
    const char *fault = NULL;
    if ((fault = read_time(line, FIELD_START_NS, &start_ns)) ||
        (fault = read_time(json_member(line, FIELD_COUNTS), "wall_ns", &wall_ns)))
        return fault;
    int64_t time_ns = start_ns + wall_ns;
    if ((fault = read_time(line, FIELD_TIME_NS, &time_ns)) ||
        (fault = read_counts(model, line, FIELD_COUNTS, &model->state->scratch)))
        return fault;
    thread->interval_ns = image->interval_ns;
    if ((fault = read_time(line, FIELD_INTERVAL_NS, &thread->interval_ns)))
        return fault;
    thread->start_ns = image->origin_ns + start_ns;
    thread->end_ns = image->origin_ns + time_ns;
    thread->counts = model->state->scratch;
    int64_t threads = json_whole(line, FIELD_THREADS, 0);
    thread->summed_threads = threads > 0 && threads <= INT32_MAX ? (uint32_t)threads : 0;
    thread->place = read_place(model, line);
    if (json_flag(line, FIELD_LATE))
        mark_late_events(model, &thread->counts);
    bool is_cut_short = json_flag(line, FIELD_CUT_SHORT);
    for (size_t i = 0; is_cut_short && i < thread->counts.size; i++)
        thread->counts.items[i].marks |= MARK_INCOMPLETE;
    if (thread->tid == image->process->pid)
        read_title(model, image, line, thread);
    thread->has_own_name = *thread->name && strcmp(thread->name, image->main_name) != 0;
    /* Only where it is needed, since it may load libdw and a large file. */
    if (!thread->has_own_name && !thread->summed_threads)
        thread->routine = symbol_of_line(model, image, line, false).label;
    if (thread->tid == image->process->pid)
        image->main_thread_seen = true;
    model_reach(model, image, thread->end_ns);
    return NULL;
}

static bool outside_window(const struct model *model, const struct thread *thread)
{
    const struct window *window = &model->window;
    return window->set && (thread->start_ns >= window->to_ns ||
                           (!thread->incomplete && thread->end_ns <= window->from_ns &&
                            thread->start_ns < window->from_ns));
}

static void pass_on(struct model *model, struct thread thread)
{
    side_lines_end_thread(model, &thread, thread.incomplete);
    if (outside_window(model, &thread))
        return;
    char role[ROLE_SIZE];
    choose_role(&thread, role);
    parts_pass_with(model, &thread);
}

static void pass_reading(struct model *model, struct thread thread)
{
    if (!model->state->wants_readings)
        return;
    char role[ROLE_SIZE];
    choose_role(&thread, role);
    NOTIFY(model, on_reading, &thread)
}

static void end_thread(struct model *model, struct thread thread, struct thread_key key)
{
    struct model_state *state = model->state;
    struct live_thread *live = map_take(&state->live_threads, &key, sizeof(key));
    thread.serial = live ? live->thread.serial : ++state->last_serial;
    side_lines_add_waits(model, &thread);
    losses_note_thread(model, model->images[thread.image->index], &thread);
    model->summed_threads += thread.summed_threads;
    pass_reading(model, thread);
    if (model->window.set) {
        live = live ? live : must_allocate(1, sizeof(*live));
        history_add(&live->history, model, &thread);
        history_in_window(&live->history, true, &state->scratch);
        thread.counts = state->scratch;
        model->threads_across_edge += live->history.edge_unknown;
    }
    pass_on(model, thread);
    if (live)
        free_live_thread(live);
}

static void add_sample(struct model *model, struct thread thread, struct thread_key key)
{
    struct model_state *state = model->state;
    void **slot = map_slot(&state->live_threads, &key, sizeof(key));
    if (!*slot)
        *slot = must_allocate(1, sizeof(struct live_thread));
    struct live_thread *live = *slot;
    thread.serial = live->thread.serial ? live->thread.serial : ++state->last_serial;
    thread.incomplete = true;
    side_lines_add_waits(model, &thread);
    history_add(&live->history, model, &thread);
    free(live->name);
    live->thread = thread;
    live->thread.name = live->name = must_copy(thread.name);
    live->thread.counts = (struct counts){0};
    model->sample_count++;
    pass_reading(model, thread);
}

static const char *read_reading(struct model *model, struct image *image, const struct json *line,
                                void (*use)(struct model *, struct thread, struct thread_key))
{
    struct thread thread;
    const char *fault = read_fields(model, image, line, &thread);
    if (!fault)
        use(model, thread, (struct thread_key){image, thread.tid, thread.start_ns});
    return fault;
}

const char *read_thread(struct model *model, struct image *image, const struct json *line)
{
    model->late_threads += json_flag(line, FIELD_LATE);
    model->cut_threads += json_flag(line, FIELD_CUT_SHORT);
    return read_reading(model, image, line, end_thread);
}

const char *read_sample(struct model *model, struct image *image, const struct json *line)
{
    return read_reading(model, image, line, add_sample);
}

/*
 * A thread that does not run gets no samples. But it lived for as long as its program is known to
 * have, and was blocked for all that time.
 */
static void add_last_sleep(struct model *model, struct live_thread *live)
{
    const struct image *image = live->thread.image;
    int64_t sleep_ns = image->end_ns - live->thread.end_ns;
    if (live->thread.interval_ns <= 0 || sleep_ns <= live->thread.interval_ns)
        return;
    struct counts *counts = &model->state->scratch;
    history_latest(&live->history, counts);
    const struct column *blocked = model->columns.optional[OS_BLOCKED_NS];
    for (size_t i = 0; i < counts->size; i++) {
        struct count *count = &counts->items[i];
        bool grows = i == OS_WALL_NS || (blocked && i == blocked->index);
        count->present = count->present && grows && count->value >= 0;
        count->value = count->present ? add_saturating(count->value, sleep_ns) : 0;
        count->marks &= ~MARK_INCOMPLETE;
    }
    struct thread asleep = live->thread;
    asleep.end_ns = image->end_ns;
    asleep.counts = *counts;
    side_lines_add_waits(model, &asleep);
    history_add(&live->history, model, &asleep);
}

static void pass_unfinished(struct model *model, struct live_thread *live)
{
    add_last_sleep(model, live);
    struct thread thread = live->thread;
    struct counts *counts = &model->state->scratch;
    history_latest(&live->history, counts);
    thread.counts = *counts;
    losses_note_thread(model, model->images[thread.image->index], &thread);
    if (model->window.set)
        history_in_window(&live->history, false, counts);
    thread.counts = *counts;
    thread.incomplete = !model->window.set || thread.end_ns < model->window.to_ns;
    model->unfinished_threads += thread.incomplete && !outside_window(model, &thread);
    model->threads_across_edge += live->history.edge_unknown;
    pass_on(model, thread);
}

void threads_finish(struct model *model)
{
    MAP_FOR_EACH (entry, &model->state->live_threads)
        pass_unfinished(model, map_entry_value(entry));
    threads_release(model);
    /* A program that was killed had a main thread, though nothing tells its counts. */
    for (size_t i = 0; i < model->image_count; i++) {
        const struct image *image = model->images[i];
        if (image->main_thread_seen || image->outcome.how != ENDING_UNKNOWN)
            continue;
        pass_on(model, (struct thread){.image = image,
                                       .tid = image->process->pid,
                                       .serial = ++model->state->last_serial,
                                       .name = image->main_name,
                                       .incomplete = true,
                                       .start_ns = image->start_ns,
                                       .end_ns = image->end_ns});
    }
}

void threads_release(struct model *model)
{
    map_clear(&model->state->live_threads, free_live_thread);
}
