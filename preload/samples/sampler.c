#include "preload/samples/sampler.h"

#include <errno.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/prctl.h>

#include "preload/guard/numbers.h"
#include "preload/guard/real.h"
#include "preload/guard/state_lock.h"
#include "preload/guard/workspace.h"
#include "preload/lifecycle/threads.h"
#include "preload/samples/sample_signal.h"
#include "preload/samples/samples.h"
#include "preload/state/accounts.h"
#include "preload/state/known_threads.h"
#include "preload/state/process.h"
#include "preload/state/warnings.h"

/* glibc keeps this signal for cancellation, so the program never sends it to the process. */
enum { WAKE_SIGNAL = 32, STACK_SIZE = 256 * 1024 };

static pthread_t sampler;
static atomic_int sampler_tid; /* 0 if there is none */
static uint64_t due_ns;        /* outlasts the thread, which may step aside just then */
static atomic_bool listening;
static atomic_bool stopping;

/* Held, with signals blocked, to stop or restart the thread. It comes before the state lock. */
static pthread_mutex_t roster_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool on_duty; /* the thread runs, or has only stepped aside */
static unsigned absences;

REAL_FUNCTION(pthread_create);

static void restart_counts(void *unused, struct text *scratch)
{
    (void)unused;
    (void)scratch;
    threads_restart_counts();
}

static void end_warm_up(void)
{
    struct lock_scope scope;
    state_lock_alone(&scope);
    workspace_run(restart_counts, NULL);
    process.warming_up = false;
    state_unlock(&scope);
}

static uint64_t warm_up_end_ns(void)
{
    return run.origin_ns + run.settings.delay_ns;
}

/* On a grid from the run's origin, so that samples do not drift and all processes agree. */
static uint64_t next_deadline_ns(void)
{
    uint64_t interval_ns = run.settings.interval_ns;
    if (process.warming_up || !interval_ns)
        return process.warming_up ? warm_up_end_ns() : UINT64_MAX;
    uint64_t ticks = process_time_ns(clock_ns(CLOCK_MONOTONIC)) / interval_ns;
    return run.origin_ns + (ticks + 1) * interval_ns;
}

/* Returns the signal that came, or a negative errno. */
static long wait_until(uint64_t deadline_ns)
{
    uint64_t wanted = SIGNAL_BIT(WAKE_SIGNAL);
    if (sample_signal())
        wanted |= SIGNAL_BIT(run.settings.signal);
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    uint64_t left_ns = deadline_ns > now_ns ? deadline_ns - now_ns : 0;
    /* Never for long: past `ulimit -i`, the signal that ends this thread cannot be sent. */
    struct timespec left = timespec_from_ns(left_ns < NS_PER_SECOND ? left_ns : NS_PER_SECOND);
    return SYSTEM_CALL(SYS_rt_sigtimedwait, &wanted, NULL, &left, sizeof(wanted));
}

static void meet_deadline(void)
{
    if (clock_ns(CLOCK_MONOTONIC) < due_ns)
        return;
    if (process.warming_up)
        end_warm_up();
    else
        samples_write_busy();
    due_ns = next_deadline_ns();
}

static void *run_sampler(void *unused)
{
    struct usage booked = {0};
    signal_mask_block();
    listening = true;
    SYSTEM_CALL(SYS_prctl, PR_SET_NAME, "threadstat");
    for (;;) {
        meet_deadline();
        struct usage used = {0};
        os_read_self(used.of);
        accounts_book(ACCOUNT_OVERHEAD, booked.of, used.of);
        booked = used;
        if (stopping)
            return unused;

        long result = wait_until(due_ns);
        if (result == run.settings.signal && !sample_signal())
            SYSTEM_CALL(SYS_kill, process.self.owner.pid, result);
        else if (result == run.settings.signal)
            samples_write_all();
    }
}

void sampler_send(int number)
{
    pid_t tid = sampler_tid;
    if (tid)
        SYSTEM_CALL(SYS_tgkill, process.self.owner.pid, tid, number);
}

/* A new thread has that signal unblocked, and would die of it. Until it listens, it needs none. */
void sampler_wake(void)
{
    if (listening)
        sampler_send(WAKE_SIGNAL);
}

/* Under the state lock. */
static void start_thread(void)
{
    listening = stopping = false;
    /* A thread's stack also holds the program's thread-local variables, which can be large. */
    pthread_attr_t small_stack;
    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, STACK_SIZE);
    on_duty = REAL(pthread_create)(&sampler, &small_stack, run_sampler, NULL) == 0 ||
              REAL(pthread_create)(&sampler, NULL, run_sampler, NULL) == 0;
    if (on_duty) {
        /* Known at once: a short program can end before the sampler has run. */
        sampler_tid = os_tid_of(sampler);
        known_threads_add(sampler_tid);
        return;
    }
    warnings_note(process.warming_up
                      ? "the sampler's thread cannot start, so the warm-up is counted too, "
                        "and there are no samples"
                      : "the sampler's thread cannot start, so samples are missing");
    process.warming_up = false;
}

static void start_sampler(void)
{
    const struct settings *settings = &run.settings;
    pthread_mutex_init(&roster_lock, NULL);
    sampler_tid = 0;
    absences = 0;
    on_duty = false;
    process.warming_up = settings->delay_ns && clock_ns(CLOCK_MONOTONIC) < warm_up_end_ns();
    due_ns = next_deadline_ns();
    if (settings->interval_ns || settings->signal || process.warming_up)
        start_thread();
}

/* Joined, so that the program's exit handlers run on one of its own threads. */
static void stop_thread(void)
{
    pid_t tid = sampler_tid;
    if (!tid)
        return;
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    stopping = true;
    sampler_wake();
    pthread_join(sampler, NULL);
    sampler_tid = 0;
    pthread_setcancelstate(cancel_state, NULL);
    /* The kernel wakes the joiner before it takes the thread out of the process. */
    bool is_gone = false;
    for (int naps = 0; !is_gone && naps < LONG_WAIT_NAPS; naps++) {
        is_gone = SYSTEM_CALL(SYS_tgkill, process.self.owner.pid, tid, 0) != 0;
        state_lock_nap();
    }
}

static void change_roster(void (*change)(void))
{
    int saved_errno = errno;
    uint64_t mask = signal_mask_block();
    pthread_mutex_lock(&roster_lock);
    change();
    pthread_mutex_unlock(&roster_lock);
    signal_mask_set(mask);
    errno = saved_errno;
}

static void retire(void)
{
    on_duty = false;
    stop_thread();
}

/* So that the sampler does not keep the process alive. */
static void stop_sampler(void)
{
    if (on_duty)
        change_roster(retire);
}

static bool read_capabilities(pid_t tid, struct __user_cap_data_struct *sets)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, tid};
    return SYSTEM_CALL(SYS_capget, &header, sets) == 0;
}

bool sampler_has_other_capabilities(void)
{
    struct __user_cap_data_struct sets[2][_LINUX_CAPABILITY_U32S_3] = {0};
    return sampler_tid &&
           !(read_capabilities(0, sets[0]) && read_capabilities(sampler_tid, sets[1]) &&
             memcmp(sets[0], sets[1], sizeof(sets[0])) == 0);
}

static void begin_absence(void)
{
    absences++;
    stop_thread();
}

bool sampler_step_aside(void)
{
    if (!on_duty || state_lock_held() != LOCK_NOT_HELD || !process_is_running())
        return false;
    change_roster(begin_absence);
    return true;
}

static void end_absence(void)
{
    if (!absences || --absences || !on_duty)
        return;
    struct lock_scope scope;
    state_lock_shared(&scope);
    start_thread();
    state_unlock(&scope);
}

void sampler_come_back(void)
{
    change_roster(end_absence);
}

static void start_process(uint64_t *signal_mask __attribute__((unused)))
{
    if (process.measured)
        start_sampler();
}

struct feature sampler_feature = {
    .start_process = start_process,
    .become_child = start_sampler,
    .end_process = stop_sampler,
};
