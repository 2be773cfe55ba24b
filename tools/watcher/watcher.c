#include "tools/watcher/watcher.h"

#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "tools/util/cli.h"
#include "tools/watcher/counting.h"
#include "tools/watcher/family.h"
#include "tools/watcher/features.h"
#include "tools/watcher/news.h"
#include "tools/watcher/notices.h"
#include "tools/watcher/polls.h"
#include "tools/watcher/rounds.h"
#include "tools/watcher/scan.h"
#include "tools/watcher/tree.h"

/* For the record, the terminal and the files that we open for a moment. */
enum { SPARE_DESCRIPTORS = 32 };

/* After a piece of work we rest this many times as long as it took, which bounds our share. */
enum { ROUND_REST = 300, SCAN_REST = 2000, EAGER_SCAN_REST = 600 };

/* Rest that was not needed is saved up to this much, for when threads start. */
#define SAVED_REST_NS (2 * NS_PER_SECOND)
#define SHORTEST_ROUND_NS (10 * NS_PER_MS)
#define LONGEST_ROUND_NS NS_PER_SECOND
#define SCAN_NS (250 * NS_PER_MS)
#define EAGER_SCAN_NS (20 * NS_PER_MS)
#define LONGEST_SCAN_NS (5 * NS_PER_SECOND)
/* While news keeps coming we fetch it by the clock, since each wake-up costs the program. */
#define SHORTEST_NAP_NS (2 * NS_PER_MS)
#define BUSY_NAP_NS (8 * NS_PER_MS)
#define LONGEST_NAP_NS (64 * NS_PER_MS)

struct watcher {
    struct watch watch;
    struct notices notices;
    struct rounds rounds;
    struct scan scan;
    struct family *command_family;
    pid_t command_pid;
    struct rlimit original_limit;

    uint64_t round_ns;  /* of the last round */
    uint64_t rested_ns; /* when the rounds so far are made up for */
    uint64_t sample_due_ns, scan_due_ns, nap_ns;

    pthread_mutex_t lock;
    pthread_t thread;
    bool has_started;
    bool has_thread;
    bool must_stop;
    atomic_bool has_run_out; /* of processes */
    int stop_event, timer;
    struct pollfd *sleep_on;
};

/* The command must not inherit this limit. */
static void raise_descriptor_limit(const struct watcher *watcher)
{
    rlim_t most = watcher->original_limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});
}

static struct watcher *create(const struct watch_options *options, bool is_attached)
{
    struct watcher *watcher = must_allocate(1, sizeof(*watcher));
    struct watch *watch = &watcher->watch;
    watch->options = *options;
    watch->settings = options->settings;
    watch->is_attached = is_attached;
    watch->is_warming_up = options->settings->delay_ns != 0;
    watch->origin_unix_ns = clock_ns(CLOCK_REALTIME);
    watch->origin_ns = clock_ns(CLOCK_MONOTONIC);
    record_host_name(watch->host);
    record_file_init(&watch->file, options->directory, options->run_id, watch->host);
    watch->file.max_size = options->settings->max_size_bytes;
    getrlimit(RLIMIT_NOFILE, &watcher->original_limit);
    raise_descriptor_limit(watcher);
    watch->descriptor_limit =
        (long)earlier(watcher->original_limit.rlim_max, INT32_MAX) - SPARE_DESCRIPTORS;
    pthread_mutex_init(&watcher->lock, NULL);
    watcher->stop_event = eventfd(0, EFD_CLOEXEC);
    watch_wake_on(watch, watcher->stop_event);
    watcher->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    if (watcher->timer < 0)
        exit(cli_error("cannot make the watcher's timer: %s", strerror(errno)));
    watch_wake_on(watch, watcher->timer);
    watch_features_start(watch);
    return watcher;
}

static void end_warm_up(struct watch *watch)
{
    watch->is_warming_up = false;
    families_start_counting(watch);
    for (size_t i = 0; i < watch->process_count; i++) {
        struct watched_process *process = watch->processes[i];
        if (!process->is_counted)
            continue;
        struct usage before = process->total_baseline;
        tree_restart_process(process);
        for (size_t column = 0; column < OS_COLUMN_COUNT; column++)
            process->excluded.of[column] = excess(process->total.of[column], before.of[column]);
        for (size_t t = 0; t < process->thread_count; t++) {
            struct watched_thread *thread = process->threads[t];
            tree_restart_thread(thread);
            if (!thread->family || family_has_root(thread->family, thread) ||
                reports_are_urgent(watch))
                tree_open_counters(thread, false);
        }
    }
}

static void run_round(struct watcher *watcher, uint64_t now_ns)
{
    struct watch *watch = &watcher->watch;
    uint64_t interval_ns = watch->settings->interval_ns;
    bool is_due = now_ns >= watcher->sample_due_ns;
    bool takes_samples = is_due && room_for_samples(&watch->file, now_ns, interval_ns);
    uint64_t began_ns = watch_cpu_ns();
    rounds_poll(&watcher->rounds, watch, takes_samples ? ROUND_SAMPLES : ROUND_PLAIN);
    if (is_due)
        watcher->sample_due_ns = now_ns + interval_ns - (now_ns - watch->origin_ns) % interval_ns;
    watcher->round_ns = now_ns;
    watcher->rested_ns = later(watcher->rested_ns, excess(now_ns, SAVED_REST_NS)) +
                         (watch_cpu_ns() - began_ns) * ROUND_REST;
}

/* What a thread does after our last look must be estimated, so young ones get more looks. */
static uint64_t round_due_ns(const struct watcher *watcher)
{
    uint64_t age_ns = excess(watcher->round_ns, watcher->watch.last_birth_ns);
    uint64_t pause_ns = later(earlier(age_ns / 8, LONGEST_ROUND_NS), SHORTEST_ROUND_NS);
    if (watcher->must_stop)
        return watcher->round_ns + SHORTEST_ROUND_NS;
    uint64_t due_ns = later(watcher->round_ns + pause_ns, watcher->rested_ns);
    /* A round of samples that is near will do. */
    return due_ns + pause_ns / 2 < watcher->sample_due_ns ? due_ns : watcher->sample_due_ns;
}

static bool must_scan_eagerly(const struct watch *watch)
{
    return watch->needs_threads || (watch->counted_count && !watch->family_count);
}

static void run_scan(struct watcher *watcher, uint64_t now_ns)
{
    bool is_eager = must_scan_eagerly(&watcher->watch);
    bool is_first = !watcher->scan.pid_count;
    uint64_t began_ns = watch_cpu_ns();
    scan_run(&watcher->scan, &watcher->watch);
    /* The first scan looks at each process of the machine, so it says nothing of the next. */
    uint64_t rest_ns =
        is_first ? 0 : (watch_cpu_ns() - began_ns) * (is_eager ? EAGER_SCAN_REST : SCAN_REST);
    watcher->scan_due_ns =
        now_ns + earlier(later(rest_ns, is_eager ? EAGER_SCAN_NS : SCAN_NS), LONGEST_SCAN_NS);
}

/* Does all that is due, and returns when more will be. */
static uint64_t work(struct watcher *watcher)
{
    struct watch *watch = &watcher->watch;
    enum news_kind news = news_take(watch);
    notices_take(&watcher->notices, watch);
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    uint64_t warm_ns = watch->origin_ns + watch->settings->delay_ns;
    if (watch->is_warming_up && now_ns >= warm_ns)
        end_warm_up(watch);
    if (now_ns >= watcher->scan_due_ns)
        run_scan(watcher, now_ns);
    if (watch->counted_count && now_ns >= round_due_ns(watcher))
        run_round(watcher, now_ns);
    /* A feature may take a while to load symbols. */
    watch_flush(watch);
    uint64_t due_ns = earlier(watcher->scan_due_ns, watch_features_work(watch, now_ns));
    watch_flush(watch);

    /* A new program's arguments can be read only while it lives, but threads can wait. */
    uint64_t longest_ns = news == NEWS_OF_PROGRAMS  ? SHORTEST_NAP_NS
                          : news == NEWS_OF_THREADS ? BUSY_NAP_NS
                                                    : LONGEST_NAP_NS;
    watcher->nap_ns = earlier(2 * watcher->nap_ns, longest_ns);
    if (watch->family_count)
        due_ns = earlier(due_ns, now_ns + watcher->nap_ns);
    if (watch->counted_count)
        due_ns = earlier(due_ns, round_due_ns(watcher));
    return watch->is_warming_up ? earlier(due_ns, warm_ns) : due_ns;
}

/*
 * A timeout would not do: the kernel may put it off until another timer is due. We would then wake
 * together with a thread of the program, and never find that thread in its short sleeps.
 */
static void set_timer(int timer, uint64_t due_ns)
{
    /* Zero would stop the timer. */
    uint64_t left_ns = later(excess(due_ns, clock_ns(CLOCK_MONOTONIC)), 1);
    timerfd_settime(timer, 0, &(struct itimerspec){.it_value = timespec_from_ns(left_ns)}, NULL);
}

/* Lets go of the lock meanwhile. */
static void sleep_until(struct watcher *watcher, uint64_t due_ns)
{
    struct watch *watch = &watcher->watch;
    size_t ring_count = 0;
    const struct pollfd *rings = reports_wakers(watch, &ring_count);
    bool wakes_for_news = watcher->nap_ns >= LONGEST_NAP_NS / 2 || reports_are_urgent(watch);
    size_t count = watch->waker_count + (wakes_for_news ? ring_count : 0);
    watcher->sleep_on = must_exist(reallocarray(watcher->sleep_on, count, sizeof(*rings)));
    for (size_t i = 0; i < count; i++)
        watcher->sleep_on[i] =
            i < watch->waker_count ? watch->wakers[i] : rings[i - watch->waker_count];
    set_timer(watcher->timer, due_ns);
    pthread_mutex_unlock(&watcher->lock);
    poll(watcher->sleep_on, count, -1);
    pthread_mutex_lock(&watcher->lock);
}

/* Since Linux 6.12, a thread that asks for short turns gets a core sooner when it wakes. */
static void ask_for_short_turns(void)
{
    /* As sched_setattr(2) has it. Older C libraries lack the type. */
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } attributes = {0};
    if (SYSTEM_CALL(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) != 0 ||
        attributes.policy != SCHED_OTHER)
        return;
    attributes.runtime_ns = 300 * NS_PER_US;
    SYSTEM_CALL(SYS_sched_setattr, 0, &attributes, 0);
}

static void *run_thread(void *argument)
{
    struct watcher *watcher = argument;
    ask_for_short_turns();
    pthread_mutex_lock(&watcher->lock);
    while (!watcher->must_stop) {
        uint64_t due_ns = work(watcher);
        if (watcher->watch.is_attached && !watcher->watch.process_count) {
            watcher->has_run_out = true;
            kill(getpid(), SIGCHLD);
            break;
        }
        sleep_until(watcher, due_ns);
    }
    pthread_mutex_unlock(&watcher->lock);
    return NULL;
}

static void start_thread(struct watcher *watcher, pid_t pid)
{
    struct watch *watch = &watcher->watch;
    watcher->has_started = true;
    quota_start(&watch->quota, pid);
    watcher->nap_ns = SHORTEST_NAP_NS;
    watcher->sample_due_ns = watch->settings->interval_ns ? 0 : NEVER;
    watcher->scan_due_ns = watch->origin_ns + (must_scan_eagerly(watch) ? EAGER_SCAN_NS : SCAN_NS);
    /* A heap of its own would cost the thread more than all else that it does for a short run. */
    mallopt(M_ARENA_MAX, 1);
    int error = pthread_create(&watcher->thread, NULL, run_thread, watcher);
    watcher->has_thread = !error;
    if (error) {
        cli_warn("cannot start the watcher's thread: %s", strerror(error));
        notices_close(&watcher->notices, watch);
    }
}

struct watcher *watcher_prepare(const struct watch_options *options, bool counts_command)
{
    struct watcher *watcher = create(options, false);
    struct watch *watch = &watcher->watch;
    watch->shares_with_shim = !counts_command;
    if (counts_command) {
        counting_prepare(watch);
        watcher->command_family = family_open(
            watch, (struct family_request){.at_exec = true, .with_hardware = !options->is_live});
    } else {
        notices_listen(&watcher->notices, watch);
    }
    watch_features_cover(watch, 0, 0);
    setrlimit(RLIMIT_NOFILE, &watcher->original_limit);
    return watcher;
}

const char *watcher_name(const struct watcher *watcher)
{
    return watcher->notices.name;
}

static struct watched_process *add_command(struct watcher *watcher, pid_t pid, uint64_t start_ns)
{
    struct watched_process *process = tree_add_process(&watcher->watch, pid, getpid(), start_ns);
    watcher->command_pid = pid;
    process->is_command = true;
    if (watcher->watch.shares_with_shim)
        return process;
    tree_count_process(process);
    process->first = true;
    struct watched_thread *thread = tree_add_thread(process, pid, 0);
    if (watcher->command_family)
        family_join(watcher->command_family, thread);
    return process;
}

bool watcher_must_meet_command(const struct watcher *watcher)
{
    return watcher->command_family && reports_are_urgent(&watcher->watch);
}

void watcher_meet_command(void *context, uint64_t start_ns)
{
    struct watched_process *process = add_command(context, getpid(), start_ns);
    process->ppid = getppid();
    tree_open_counters(process->threads[0], true);
}

static void describe_command(struct watched_process *process, char *const *command)
{
    struct command copy = command_copy(&process->watch->arena, command);
    process->words = memcpy(must_allocate(copy.size + 1, 1), copy.words, copy.size);
    process->words_size = copy.size;
    /* The kernel names it so. By now /proc may show a name that the thread has given itself. */
    snprintf(process->name, sizeof(process->name), "%s", basename(command[0]));
    /* Only root may open `io` once it has ended, but a file that is open can still be read. */
    struct proc_stat stat;
    if (poll_thread(process->threads[0]))
        poll_details(process->threads[0], &stat);
}

void watcher_follow(struct watcher *watcher, pid_t pid, char *const *command, uint64_t start_ns)
{
    raise_descriptor_limit(watcher);
    struct watched_process *process = watch_find_process(&watcher->watch, pid);
    if (!process)
        process = add_command(watcher, pid, start_ns);
    if (process->is_counted)
        describe_command(process, command);
    start_thread(watcher, pid);
}

/* The kernel's figure is the largest of the process, its children and its time as a copy of us. */
static void take_peak_memory(struct watched_process *process, const struct rusage *usage)
{
    uint64_t own_bytes = 0;
    uint64_t peak_bytes = (uint64_t)usage->ru_maxrss * 1024;
    if (!process->had_children && !process->had_shim && process->watch->family_count &&
        proc_read_peak_memory(&(struct proc_task){0}, &own_bytes) && peak_bytes > own_bytes) {
        process->peak_rss_bytes = peak_bytes;
        process->peak_is_final = true;
    }
}

void watcher_see_command_end(struct watcher *watcher, int wait_status, const struct rusage *usage)
{
    struct watch *watch = &watcher->watch;
    pthread_mutex_lock(&watcher->lock);
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    news_take(watch);
    notices_take(&watcher->notices, watch);
    struct watched_process *process = watch_find_process(watch, watcher->command_pid);
    if (process && process->is_counted) {
        take_peak_memory(process, usage);
        for (size_t i = 0; i < process->thread_count; i++) {
            struct watched_thread *thread = process->threads[i];
            if (thread->task.tid == watcher->command_pid) {
                news_read_remains(thread);
                thread->end_ns = thread->end_ns ? thread->end_ns : now_ns;
            } else if (!thread->end_ns && !thread->gone_ns) {
                thread->gone_ns = now_ns;
            }
        }
        watch_set_ending(process, wait_status);
        process->is_command = false;
        for (size_t i = process->thread_count; i--;)
            news_settle(process->threads[i]);
        watch_flush(watch);
    }
    pthread_mutex_unlock(&watcher->lock);
}

struct watcher *watcher_attach(const struct watch_options *options, const pid_t *pids, size_t count)
{
    struct watcher *watcher = create(options, true);
    struct watch *watch = &watcher->watch;
    counting_prepare(watch);
    for (size_t i = 0; i < count; i++) {
        struct watched_process *process =
            watch_find_process(watch, pids[i]) ? NULL : scan_add_process(watch, pids[i]);
        if (!process)
            continue;
        process->first = true;
        tree_count_process(process);
        if (!tree_find_threads(process) || !process->thread_count)
            tree_end_process(process);
    }
    /* All are listed before any gets counters, so none of them has inherited any. */
    scan_run(&watcher->scan, watch);
    tree_found_families(watch);
    for (size_t i = 0; i < watch->process_count; i++) {
        struct watched_process *process = watch->processes[i];
        tree_restart_process(process);
        for (size_t t = 0; t < process->thread_count; t++) {
            tree_restart_thread(process->threads[t]);
            tree_open_counters(process->threads[t], false);
            watch_features_cover(watch, process->owner.pid, process->threads[t]->tid);
        }
    }
    start_thread(watcher, pids[0]);
    return watcher;
}

bool watcher_has_processes(const struct watcher *watcher)
{
    return watcher->has_thread && !watcher->has_run_out;
}

static void stop_thread(struct watcher *watcher)
{
    pthread_mutex_lock(&watcher->lock);
    watcher->must_stop = true;
    eventfd_write(watcher->stop_event, 1);
    pthread_mutex_unlock(&watcher->lock);
    if (watcher->has_thread)
        pthread_join(watcher->thread, NULL);
    eventfd_t count = 0;
    eventfd_read(watcher->stop_event, &count);
}

static void end_processes(struct watcher *watcher)
{
    struct watch *watch = &watcher->watch;
    news_take(watch);
    rounds_poll(&watcher->rounds, watch, ROUND_LAST);
    news_take(watch);
    while (watch->process_count) {
        struct watched_process *process = watch->processes[watch->process_count - 1];
        for (size_t i = 0; i < process->thread_count; i++) {
            if (!process->threads[i]->end_ns && !process->threads[i]->gone_ns) {
                process->how = ENDING_DETACHED;
                process->peak_is_final = true;
            }
        }
        tree_end_process(process);
    }
}

uint64_t watcher_finish(struct watcher *watcher, uint64_t deadline_ns)
{
    struct watch *watch = &watcher->watch;
    stop_thread(watcher);
    /* The command could not be started. */
    if (!watcher->has_started && watch->process_count)
        watch->processes[0]->awaits_exec = true;
    pthread_mutex_lock(&watcher->lock);
    notices_take(&watcher->notices, watch);
    while (watch->counted_count && clock_ns(CLOCK_MONOTONIC) < deadline_ns) {
        uint64_t due_ns = work(watcher);
        if (watch->counted_count)
            sleep_until(watcher, earlier(due_ns, deadline_ns));
    }
    pthread_mutex_unlock(&watcher->lock);
    notices_close(&watcher->notices, watch);
    end_processes(watcher);
    watch_features_finish(watch);
    watch_flush(watch);
    uint64_t throttled_ns = quota_throttled_ns(&watch->quota);

    while (watch->family_count)
        family_close(watch->families[0]);
    reports_release(watch);
    scan_release(&watcher->scan);
    watch_release(watch);
    setrlimit(RLIMIT_NOFILE, &watcher->original_limit);
    close(watcher->stop_event);
    close(watcher->timer);
    free(watcher->sleep_on);
    free(watcher);
    return throttled_ns;
}
