#include "preload/regions/counter_view.h"

#include <link.h>
#include <sys/auxv.h>

#include "preload/lifecycle/start.h"
#include "preload/lifecycle/threads.h"

extern const volatile char shim_start[] __asm__("__ehdr_start");

THREAD_LOCAL struct counter_view *this_view;

static atomic_bool code_touched;

static struct counter_view **view_of(const struct thread *thread)
{
    return feature_state(&regions_feature, thread);
}

void view_read(struct counter_view *view, struct reading *reading, unsigned columns, enum edge edge)
{
    view_read_inline(view, reading, columns, edge);
}

uint64_t view_ticks_at(const struct counter_view *view, const struct reading *raw)
{
    uint64_t age_ns = excess(clock_ns(CLOCK_MONOTONIC), raw->slots[OS_WALL_NS]);
    return view->paused ? view->frozen_ticks : excess(view_ticks(view), ticks_from_ns(age_ns));
}

struct view_moment view_at(const struct counter_view *view, const struct reading *raw,
                           struct reading *reading)
{
    readings_copy(reading, view->paused ? view->frozen : raw);
    if (!view->paused) {
        reading->slots[OS_CPU_NS] = counter_reader_cpu_ns(&view->reader, raw);
        reading_subtract(&run.plan, reading, view->left_out);
    }
    return (struct view_moment){reading, view_ticks_at(view, raw)};
}

bool view_pause(struct counter_view *view)
{
    if (view->paused)
        return false;
    view->frozen_ticks = view_ticks(view);
    view_read(view, view->frozen, OS_ALL, EDGE_END);
    view->paused = true;
    return true;
}

void view_resume(struct counter_view *view)
{
    counter_reader_read(&view->reader, view->left_out, OS_ALL, EDGE_BEGIN);
    reading_subtract(&run.plan, view->left_out, view->frozen);
    view->left_out_ticks = ticks_now() - view->frozen_ticks;
    view->paused = false;
}

/* Otherwise the first end of a region could take a page fault on our own code, and count it. */
static void touch_own_code(void)
{
    if (atomic_exchange(&code_touched, true))
        return;
    const ElfW(Ehdr) *header = (const void *)shim_start;
    const ElfW(Phdr) *segments = (const void *)(shim_start + header->e_phoff);
    size_t page_size = getauxval(AT_PAGESZ);
    for (const ElfW(Phdr) *segment = segments; segment < segments + header->e_phnum; segment++) {
        size_t end = segment->p_type == PT_LOAD ? segment->p_vaddr + segment->p_filesz : 0;
        for (size_t at = segment->p_vaddr / page_size * page_size; at < end; at += page_size)
            (void)shim_start[at];
    }
}

static unsigned columns_of_metrics(void)
{
    unsigned columns = 0;
    for (size_t i = 0; i < run.settings.metric_count; i++) {
        const struct formula *formula = run.settings.metrics[i].formula;
        for (size_t input = 0; input < formula_input_count(formula); input++) {
            int column = os_column_find(formula_input_name(formula, input));
            columns |= column < 0 ? 0 : OS_BIT(column);
        }
    }
    return columns;
}

/* All but the clocks cost system calls, so they are read if asked for, or if there is no event. */
static unsigned choose_region_columns(void)
{
    unsigned columns = OS_CLOCKS | run.settings.os_columns_named | columns_of_metrics();
    bool needs_usage = !run.plan.group_count;
    for (size_t i = 0; i < run.plan.event_count; i++)
        needs_usage |= run.plan.events[i].source == SOURCE_OS;
    return needs_usage ? columns | (OS_ALL & ~OS_BIT(OS_RUN_QUEUE_NS)) : columns;
}

static void start_from_zero(struct counter_view *view, struct thread *thread)
{
    touch_own_code();
    ticks_prepare();
    counter_reader_open(&view->reader, thread->counters);
    readings_clear(view->frozen);
    readings_clear(view->warm);
    view->frozen_ticks = view->warm_ticks = FIRST_TICK;
    view_resume(view);
    *view_of(thread) = this_view = view;
}

static void create(struct thread *thread)
{
    struct arena arena = {0};
    struct counter_view *view = arena_alloc(&arena, sizeof(*view));
    if (!view)
        return;
    view->region_columns = choose_region_columns();
    view->reader.answers = arena_alloc(&arena, run.plan.group_count * sizeof(struct group_answer));
    view->left_out = readings_new(&arena);
    view->frozen = readings_new(&arena);
    view->warm = readings_new(&arena);
    view->arena = arena;
    if (view->reader.answers && view->left_out && view->frozen && view->warm)
        start_from_zero(view, thread);
    else
        arena_release(&arena);
}

int view_prepare(void)
{
    process_start();
    if (!this_thread || process.sandboxed)
        return THREADSTAT_ERROR_INACTIVE;
    /* The lock also holds the thread back while the last lines are written, so that they agree. */
    struct lock_scope scope;
    state_lock_shared(&scope);
    if (!this_view)
        thread_do_as_overhead(create);
    state_unlock(&scope);
    return this_view ? THREADSTAT_OK : THREADSTAT_ERROR_MEMORY;
}

void own_work_begin(struct counter_view *view, struct own_work *work)
{
    state_lock_shared(&work->scope);
    work->paused_here = view_pause(view);
}

/* Our later calls need about this much below their caller's frame. */
__attribute__((noinline)) static void touch_stack(void)
{
    volatile char stack[1536];
    stack[0] = stack[sizeof(stack) - 1] = 0;
}

void own_work_end(struct counter_view *view, const struct own_work *work)
{
    touch_stack();
    if (work->paused_here)
        view_resume(view);
    state_unlock(&work->scope);
}

bool own_work_begin_unlocked(void)
{
    if (!this_view || view_enter() != THREADSTAT_OK)
        return false;
    struct own_work work;
    own_work_begin(this_view, &work);
    state_unlock(&work.scope);
    if (!work.paused_here)
        view_leave(this_view);
    return work.paused_here;
}

void own_work_end_unlocked(bool began)
{
    if (!began)
        return;
    struct own_work work = {.paused_here = true};
    state_lock_shared(&work.scope);
    own_work_end(this_view, &work);
    view_leave(this_view);
}

static void become_child(void)
{
    struct counter_view *view = this_view;
    /* A needless write would cost every child a page fault. */
    if (code_touched) {
        code_touched = false;
        ticks_follow_clock();
    }
    this_view = NULL;
    if (view && this_thread) {
        counter_reader_close(&view->reader);
        start_from_zero(view, this_thread);
    }
}

static void restart_thread(struct thread *thread)
{
    struct counter_view *view = *view_of(thread);
    if (view)
        view->warm_ticks = view_at(view, thread->baseline, view->warm).ticks;
}

static void end_thread(struct thread *thread)
{
    struct counter_view *view = *view_of(thread);
    if (!view)
        return;
    *view_of(thread) = this_view = NULL;
    counter_reader_close(&view->reader);
    struct arena arena = view->arena;
    arena_release(&arena);
}

struct feature regions_feature = {
    .thread_state_size = sizeof(struct counter_view *),
    .become_child = become_child,
    .restart_thread = restart_thread,
    .end_thread = end_thread,
};
