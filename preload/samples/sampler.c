#include "preload/samples/sampler.h"

#include <fcntl.h>
#include <sys/wait.h>

#include "preload/guard/state_lock.h"
#include "preload/guard/workspace.h"
#include "preload/lifecycle/threads.h"
#include "preload/samples/sample_signal.h"
#include "preload/samples/samples.h"
#include "preload/samples/task.h"
#include "preload/state/accounts.h"
#include "preload/state/process.h"
#include "preload/state/warnings.h"
#include "record/room.h"

static uint64_t due_ns;          /* outlasts the task, which may be restarted just then */
static atomic_bool needs_thread; /* since a child could not work, or would be noticed */

/* Returns false if the task has to end. It waits in short spells, as the holder may be dead. */
static bool take_lock(struct lock_scope *scope)
{
    while (!state_lock_try_alone(scope)) {
        if (task_must_end())
            return false;
    }
    return true;
}

static void write_samples(struct sample_pass pass)
{
    struct lock_scope scope;
    for (bool more = true; more && take_lock(&scope);) {
        more = samples_write_batch(&pass);
        state_unlock(&scope);
    }
}

static void restart_counts(void *unused, struct text *scratch)
{
    (void)unused;
    (void)scratch;
    threads_restart_counts();
}

static void end_warm_up(void)
{
    struct lock_scope scope;
    if (!take_lock(&scope))
        return;
    workspace_run(restart_counts, NULL);
    process.warming_up = false;
    state_unlock(&scope);
}

/* From outside a process, a running thread's CPU time is known only as of the last tick. */
static uint64_t just_after_tick_ns(uint64_t time_ns)
{
    uint64_t tick_ns = clock_tick_ns();
    return (time_ns + tick_ns - 1) / tick_ns * tick_ns + 50 * NS_PER_US;
}

static uint64_t warm_up_end_ns(void)
{
    return run.origin_ns + run.settings.delay_ns;
}

/* On a grid from the run's origin, so that samples do not drift and all processes agree. */
static uint64_t next_deadline_ns(void)
{
    uint64_t interval_ns = run.settings.interval_ns;
    if (process.warming_up)
        return just_after_tick_ns(warm_up_end_ns());
    if (!interval_ns)
        return UINT64_MAX;
    uint64_t intervals = process_time_ns(clock_ns(CLOCK_MONOTONIC)) / interval_ns;
    return just_after_tick_ns(run.origin_ns + (intervals + 1) * interval_ns);
}

static void book_usage(enum task_kind kind, struct usage *booked)
{
    struct usage used = {0};
    os_read_self(used.of);
    if (kind == TASK_THREAD)
        accounts_book(ACCOUNT_OVERHEAD, booked->of, used.of);
    else
        accounts_book_sampler(booked->of, used.of);
    *booked = used;
}

static void run_sampler(enum task_kind kind)
{
    struct usage booked = {0};
    for (; !task_must_end(); book_usage(kind, &booked)) {
        uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        if (now_ns >= due_ns) {
            if (process.warming_up)
                end_warm_up();
            else if (room_for_samples(&process.record, now_ns, run.settings.interval_ns))
                write_samples(samples_of_busy_threads());
            due_ns = next_deadline_ns();
        } else if (task_wait(due_ns - now_ns, sample_signal())) {
            /* The program may have taken the signal back while we waited. */
            if (sample_signal())
                write_samples(samples_of_all_threads());
            else
                SYSTEM_CALL(SYS_kill, process.self.owner.pid, run.settings.signal);
        }
    }
}

/* Returns the length of the link's target, which it ends with NUL; or 0. */
static size_t read_link(const char *path, char *target, size_t size)
{
    long length = SYSTEM_CALL(SYS_readlinkat, AT_FDCWD, path, target, size - 1);
    target[length < 0 ? 0 : length] = '\0';
    return strlen(target);
}

/* A child reads all from /proc, which may belong to another pid namespace. */
static bool proc_shows_our_process(void)
{
    char target[24];
    const char *digits = target;
    return read_link("/proc/self", target, sizeof(target)) &&
           text_read_unsigned(&digits) == (uint64_t)process.self.owner.pid;
}

/* After unshare or setns, our child could be the first process of the program's new namespace. */
static bool children_stay_in_our_namespace(void)
{
    char own[32];
    char childrens[32];
    return read_link("/proc/thread-self/ns/pid", own, sizeof(own)) &&
           read_link("/proc/thread-self/ns/pid_for_children", childrens, sizeof(childrens)) &&
           strcmp(own, childrens) == 0;
}

/* Without this file, only a thread can read the CPU times of the others. */
static void look_for_cpu_times(void)
{
    if (SYSTEM_CALL(SYS_faccessat, AT_FDCWD, "/proc/self/schedstat", F_OK) < 0)
        needs_thread = true;
}

static bool start_task(void)
{
    /* No other process can take the signal out of this one's queue. */
    if (run.settings.signal || needs_thread)
        return task_start(TASK_THREAD, run_sampler);
    return proc_shows_our_process() && children_stay_in_our_namespace() &&
           task_start(TASK_CHILD, run_sampler);
}

static bool is_wanted(void)
{
    return process.measured &&
           (run.settings.interval_ns || run.settings.signal || process.warming_up);
}

static void start_or_warn(void)
{
    if (!is_wanted() || start_task())
        return;
    struct lock_scope scope;
    state_lock_shared(&scope);
    warnings_note(process.warming_up ? "the sampler cannot start, so the warm-up is counted too, "
                                       "and there are no samples"
                                     : "the sampler cannot start, so samples are missing");
    process.warming_up = false;
    state_unlock(&scope);
}

static void start_afresh(void)
{
    process.warming_up =
        process.measured && run.settings.delay_ns && clock_ns(CLOCK_MONOTONIC) < warm_up_end_ns();
    /* Also if this child needs none: the parent's may have outlasted the warm-up. */
    if (task_exists())
        task_forget_parents();
    if (!is_wanted())
        return;
    due_ns = next_deadline_ns();
    start_or_warn();
}

static void start_process(uint64_t *signal_mask __attribute__((unused)))
{
    if (run.settings.interval_ns || run.settings.signal || run.settings.delay_ns) {
        task_prepare();
        look_for_cpu_times();
    }
    start_afresh();
}

bool sampler_pause(void)
{
    return task_exists() && process_is_running() && task_stop();
}

void sampler_resume(void)
{
    if (!task_exists() && process.phase == PHASE_RUNNING)
        start_or_warn();
}

void sampler_note_new_root(void)
{
    if (!sampler_pause())
        return;
    look_for_cpu_times();
    sampler_resume();
}

/* strace is one such program. */
void sampler_note_wait(bool for_any_child, int options)
{
    bool would_block = (options & (__WALL | __WCLONE)) && !(options & WNOHANG);
    if (!for_any_child || !would_block || !task_is_child() || !sampler_pause())
        return;
    needs_thread = true;
    sampler_resume();
}

static void end_process(void)
{
    task_stop();
}

struct feature sampler_feature = {
    .start_process = start_process,
    .become_child = start_afresh,
    .end_process = end_process,
    .resume_process = sampler_resume,
};
