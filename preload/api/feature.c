#include "preload/api/feature.h"

#include "preload/lifecycle/threads.h"

THREAD_LOCAL struct api_thread *this_api_thread;

static struct api_thread **state_of(const struct thread *thread)
{
    return feature_state(&api_feature, thread);
}

static void create(struct thread *thread)
{
    struct counter_view *view = this_view;
    static _Atomic uint64_t created;
    struct api_thread *state = arena_alloc(&view->arena, sizeof(*state));
    struct reading *now = readings_new(&view->arena);
    struct reading *span = readings_new(&view->arena);
    if (!state || !now || !span)
        return;
    /* Writing all of it touches its pages while that is our own work. */
    *state = (struct api_thread){.view = view,
                                 .id = ++created,
                                 .now = now,
                                 .span = span,
                                 .regions = {.view = view, .error = &state->error, .now = now}};
    *state_of(thread) = this_api_thread = state;
}

int api_thread_create(void)
{
    struct own_work work;
    own_work_begin(this_view, &work);
    thread_do_as_overhead(create);
    own_work_end(this_view, &work);
    if (this_api_thread)
        return THREADSTAT_OK;
    view_leave(this_view);
    return THREADSTAT_ERROR_MEMORY;
}

static void become_child(void)
{
    struct api_thread *state = this_api_thread;
    if (!state || !this_thread) {
        this_api_thread = NULL;
        return;
    }
    state->forks++;
    for (size_t kind = 0; kind < RATE_KIND_COUNT; kind++) {
        if (state->rate_since[kind])
            readings_clear(state->rate_since[kind]);
    }
    named_regions_restart(&state->regions);
    *state_of(this_thread) = state;
}

static void add_regions(struct region_writer *writer)
{
    named_regions_write(&(*state_of(writer->thread))->regions, writer);
}

static void write_thread(const struct thread *thread, const struct thread_sink *sink)
{
    const struct api_thread *state = *state_of(thread);
    if (state && state->regions.first)
        region_lines_write(thread, sink, state->view, add_regions);
}

static void end_thread(struct thread *thread)
{
    *state_of(thread) = this_api_thread = NULL;
}

struct feature api_feature = {
    .thread_state_size = sizeof(struct api_thread *),
    .become_child = become_child,
    .write_thread = write_thread,
    .end_thread = end_thread,
};
