#include "preload/lifecycle/threads.h"

#include <errno.h>
#include <limits.h>

#include "counters/kernel.h"
#include "preload/guard/descriptors.h"
#include "preload/guard/private_key.h"
#include "preload/guard/signal_stack.h"
#include "preload/guard/state_lock.h"
#include "preload/guard/workspace.h"
#include "preload/lifecycle/features.h"
#include "preload/lifecycle/thread_line.h"
#include "preload/state/known_threads.h"
#include "preload/state/process.h"

static pthread_key_t ending_key;
static atomic_uint key_limit;
static atomic_size_t unfinished; /* counted from their creation */
static atomic_bool one_has_left;

void threads_note_key(pthread_key_t key)
{
    for (unsigned seen = key_limit; seen <= key;)
        atomic_compare_exchange_weak(&key_limit, &seen, key + 1);
}

static void make_known(struct thread *thread)
{
    thread->tid = (pid_t)SYSTEM_CALL(SYS_gettid);
    known_threads_add(thread->tid);
}

/* Under the state lock. Whatever follows the baseline is charged to the program, so little may. */
static void begin(struct thread *thread, const struct usage *entry, uint64_t *signal_mask)
{
    pthread_setspecific(ending_key, thread);
    signal_stack_lend();
    features_start_thread(thread, signal_mask);
    counter_set_open(thread->counters, &run.plan, thread->tid, process.self.owner.pid);

    /* A new thread has had no time on a core, nor waited for one. */
    struct run_queue at_creation = {.off_core_ns = thread->created_ns};
    counter_set_read_baseline(thread->counters, thread->baseline,
                              thread->created_ns ? at_creation : process.self.run_queue);
    memcpy(thread->began.of, thread->baseline->slots, sizeof(thread->began));
    thread->entered = *entry;
    this_thread = thread;
    thread_set_live(thread, true);
}

void thread_begin_main(const struct usage *entry, uint64_t created_ns)
{
    struct thread *thread = thread_pool_take();
    if (!thread)
        return;
    unfinished = 1;
    one_has_left = false;
    make_known(thread);
    thread->created_ns = created_ns;
    begin(thread, entry, NULL);
}

struct thread *thread_create(void *(*routine)(void *), void *argument)
{
    struct thread *thread = process_is_running() && process.measured ? thread_pool_take() : NULL;
    if (!thread)
        return NULL;
    unfinished++;
    thread->routine = routine;
    thread->argument = argument;
    thread->place = modules_locate((const void *)routine);
    thread->creator = this_thread ? this_thread->tid : (pid_t)SYSTEM_CALL(SYS_gettid);
    features_create_thread(thread);
    thread->created_ns = clock_ns(CLOCK_MONOTONIC);
    return thread;
}

void thread_create_failed(struct thread *thread)
{
    unfinished--;
    thread_pool_give_back(thread);
}

/* Apart from `thread_run`, so that the call of the routine there can be a jump. */
__attribute__((noinline)) static void begin_created(struct thread *thread)
{
    struct lock_scope scope;
    uint64_t entry_ns = clock_ns(CLOCK_MONOTONIC);
    /* Before the state lock, where the process's end may keep it waiting. */
    make_known(thread);
    state_lock_shared(&scope);
    begin(thread, &(struct usage){0}, &scope.signal_mask);
    /* So young a thread needs no first reading: all but its first moments on a core are ours. */
    uint64_t cpu_ns = thread->began.of[OS_CPU_NS];
    uint64_t ours_ns = thread->began.of[OS_WALL_NS] - entry_ns;
    thread->entered.of[OS_CPU_NS] = cpu_ns > ours_ns ? cpu_ns - ours_ns : 0;
    state_unlock(&scope);
}

void *thread_run(void *thread)
{
    struct thread *self = thread;
    if (!process.sandboxed)
        begin_created(self);
    return self->routine(self->argument);
}

static void write_last_line(void *argument, struct text *scratch)
{
    struct balance balance = {0};
    thread_line_write_last(argument, &(struct thread_sink){scratch, &balance, process.totals});
    accounts_add(&balance);
}

/* Under the state lock, as is the next. */
static void finish(struct thread *thread)
{
    counter_set_read_own(thread->counters, thread->latest);
    struct usage ended;
    memcpy(ended.of, thread->latest->slots, sizeof(ended));

    /* In the child of a raw clone, all of this is a copy of the parent's. */
    if (process_is_running() && !workspace_run(write_last_line, thread))
        process.record.lost_lines++;
    thread_set_live(thread, false);
    known_threads_remove(thread->tid, ended.of[OS_WALL_NS]);
    this_thread = NULL;
    features_end_thread(thread);
    counter_set_close(thread->counters);
    signal_stack_take_back();

    struct usage left = {0};
    os_read_self(left.of);
    accounts_book(ACCOUNT_OVERHEAD, ended.of, left.of);
    thread_pool_give_back(thread);
}

/*
 * glibc calls `exit` on the last thread to end, so that one's line waits for the exit handlers. If
 * a thread that we do not know outlives it after all, the reading taken here is its last.
 */
static void leave_unfinished(struct thread *thread)
{
    if (!thread->paused)
        counter_set_read_own(thread->counters, thread->paused_at);
    os_read_name(0, thread->name);
    thread->has_left = true;
}

/* So that the caller is the last for glibc too. */
static void let_the_others_go_first(void)
{
    features_end_process();
    enum { MOST_NAPS = 500 }; /* a thread that we do not know may stay for good */
    for (int naps = 0; naps < MOST_NAPS; naps++) {
        struct lock_scope scope;
        state_lock_shared(&scope);
        unsigned left = os_count_living_threads(process.self.owner.pid);
        state_unlock(&scope);
        if (left <= 1)
            return;
        state_lock_nap();
    }
}

/* Each further round of destructors would add some hundred instructions to the thread's count. */
static bool other_destructors_are_due(void)
{
    for (pthread_key_t key = 0; key < key_limit; key++) {
        if (pthread_getspecific(key))
            return true;
    }
    return false;
}

/* A key's destructor runs on return, pthread_exit and cancellation, and after TLS destructors. */
static void end_thread(void *argument)
{
    struct thread *thread = argument;
    if (process.sandboxed)
        return;
    /* The work of the program's destructors belongs to the thread. */
    if (++thread->destructor_rounds < PTHREAD_DESTRUCTOR_ITERATIONS &&
        other_destructors_are_due()) {
        pthread_setspecific(ending_key, thread);
        return;
    }
    struct lock_scope scope;
    state_lock_shared(&scope);
    bool is_last = --unfinished == 0 && process.self.owner.pid == SYSTEM_CALL(SYS_getpid);
    if (is_last && !atomic_exchange(&one_has_left, true))
        leave_unfinished(thread);
    else
        finish(thread);
    state_unlock(&scope);
    if (is_last)
        let_the_others_go_first();
}

bool threads_prepare(void)
{
    thread_pool_prepare(&run.plan, features_lay_out_states());
    return private_key_create(&ending_key, end_thread);
}

void threads_forget_parents(void)
{
    /* Only a child that goes on with PAPI needs the set back. Calling PAPI costs page faults. */
    if (this_thread && run.settings.engine == ENGINE_PAPI)
        counter_set_close(this_thread->counters);
    /* Closing our copies leaves the parent's counters running. */
    descriptors_close_all(DESCRIPTOR_COUNTER);
    descriptors_close_all(DESCRIPTOR_LENT);
    thread_pool_start_afresh(this_thread);
    this_thread = NULL;
    pthread_setspecific(ending_key, NULL);
    known_threads_clear();
}

/* Moves what `span` holds from the account of what is excluded to that of our overhead. */
static void book_as_overhead(struct thread *thread, const struct reading *span)
{
    for (size_t column = 0; column < OS_COLUMN_COUNT; column++) {
        if (OS_ACCOUNTED & OS_BIT(column))
            thread->began.of[column] += span->slots[column];
    }
}

static bool set_paused(bool paused, bool for_us)
{
    struct thread *thread = this_thread;
    if (!thread || thread->paused == paused)
        return false;
    struct lock_scope scope;
    state_lock_shared(&scope);
    counter_set_read_own(thread->counters, paused ? thread->paused_at : thread->latest);
    if (!paused) {
        reading_subtract(&run.plan, thread->latest, thread->paused_at);
        reading_add(&run.plan, thread->baseline, thread->latest);
        if (for_us)
            book_as_overhead(thread, thread->latest);
    }
    thread->paused = paused;
    state_unlock(&scope);
    return true;
}

void thread_revive_counters(void)
{
    if (!this_thread || !process_is_running())
        return;
    struct lock_scope scope;
    state_lock_shared(&scope);
    kernel_revive(this_thread->counters->descriptors, run.plan.descriptor_count);
    state_unlock(&scope);
}

bool thread_pause(void)
{
    return set_paused(true, false);
}

bool thread_resume(void)
{
    return set_paused(false, false);
}

void thread_do_as_overhead(void (*job)(struct thread *thread))
{
    bool paused_here = set_paused(true, true);
    job(this_thread);
    if (paused_here)
        set_paused(false, true);
}

void threads_restart_counts(void)
{
    struct thread_cursor cursor = {0};
    for (struct thread *thread; (thread = thread_pool_next(&cursor));) {
        counter_set_read_other(thread->counters, thread->baseline, true);
        memcpy(thread->paused_at, thread->baseline, reading_size(&run.plan));
        features_restart_thread(thread);
    }
}

static bool close_if_in_the_way(enum descriptor_kind kind)
{
    return descriptors_take_room(kind) && descriptors_close_all(kind);
}

bool threads_give_way(bool files_too)
{
    if (state_lock_held() != LOCK_NOT_HELD || !process_is_running())
        return false;
    struct lock_scope scope;
    state_lock_alone(&scope);
    bool freed = descriptors_take_room(DESCRIPTOR_COUNTER);
    struct thread_cursor cursor = {0};
    for (struct thread *thread; freed && (thread = thread_pool_next(&cursor));) {
        if (!thread->counters->failure)
            thread->counters->failure = kernel_failure(-EMFILE);
    }
    if (freed)
        descriptors_close_all(DESCRIPTOR_COUNTER);
    else if (files_too)
        freed = close_if_in_the_way(DESCRIPTOR_FILE) || close_if_in_the_way(DESCRIPTOR_LENT);
    state_unlock(&scope);
    return freed;
}
