#include "tools/watcher/waits.h"

#include <stdlib.h>

#include "tools/util/cli.h"
#include "tools/watcher/missed_waits.h"
#include "tools/watcher/wait_kinds.h"

enum {
    MOST_LOCKS = 4,
    /* Fewer polls than this give no split, unless all of them found the same wait. */
    LEAST_POLLS = 8,
    /* For each so many polls in a row that find the same call, a thread skips one more round. */
    IDLE_AFTER = 12,
    MOST_STRIDE = 16,
    /* The whole watcher rests this many times as long as it works... */
    REST = 130,
    /* ...but its other work may not crowd out the polls. */
    MOST_REST = 400,
};

#define SHORTEST_PERIOD_NS (2 * NS_PER_MS)
#define WAKING_NS (15 * NS_PER_US)
#define SLOWEST_POLL_NS (10 * NS_PER_US)

struct thread_waits {
    uint64_t polls[OS_WAIT_COUNT]; /* since its last line, in microseconds */
    struct lock_waits locks[MOST_LOCKS];
    uint64_t first_ns; /* of those polls, or 0 */
    size_t poll_count; /* in all, also those that found it running */
    size_t repeats;    /* how many in a row have found `call` */
    size_t stride;     /* in rounds, from the last poll to the next */
    size_t due_round;
    struct blocked_call call;
    struct wait wait;
    struct missed_waits missed;
    bool is_withheld;
    unsigned lines_owed; /* before its lines may become rare */
};

struct waits {
    struct watch *watch;
    struct address_files files;
    struct map spaces; /* by pid */
    size_t round;
    uint64_t due_ns, lines_due_ns;
    uint64_t period_ns;
    uint64_t cpu_ns;                   /* the watcher's, after the last round */
    uint64_t own_cost_ns, all_cost_ns; /* moving averages for a round */
    unsigned short random[3];
};

static void *start(struct watch *watch)
{
    bool is_wanted = false;
    for (size_t i = 0; i < watch->settings->event_count; i++)
        is_wanted |= os_column_is_wait(os_column_find_optional(watch->settings->events[i].name));
    if (!is_wanted)
        return NULL;
    watch->needs_threads = true;
    struct waits *waits = must_allocate(1, sizeof(*waits));
    waits->watch = watch;
    waits->period_ns = SHORTEST_PERIOD_NS;
    waits->lines_due_ns = watch->settings->interval_ns ? 0 : NEVER;
    memcpy(waits->random, &watch->origin_ns, sizeof(waits->random));
    return waits;
}

static struct address_space *space_of(struct waits *waits, pid_t pid)
{
    void **slot = map_slot(&waits->spaces, &pid, sizeof(pid));
    if (!*slot)
        *slot = address_space_new(pid, &waits->files);
    return *slot;
}

/* Keeps the locks that it waits for most. A newcomer takes the place of the least. */
static void note_lock(struct thread_waits *state, uint64_t weight)
{
    struct lock_waits *least = &state->locks[0];
    for (struct lock_waits *lock = state->locks; lock < state->locks + MOST_LOCKS; lock++) {
        if (lock->polls && lock->kind == state->wait.lock && lock->address == state->wait.address) {
            lock->polls += weight;
            return;
        }
        if (lock->polls < least->polls)
            least = lock;
    }
    *least = (struct lock_waits){
        .kind = state->wait.lock, .address = state->wait.address, .polls = weight};
}

static void note_repeat(struct thread_waits *state, bool is_same)
{
    state->repeats = is_same ? state->repeats + 1 : 1;
    /* The second line then holds nothing but the new wait, which `top` shows from there on. */
    if (!is_same)
        state->lines_owed = 2;
}

/* What the next program waits for must not go to the last one's line. An exec moves the stack. */
static bool has_execed(const struct watched_thread *thread, const struct blocked_call *call)
{
    enum { STACK_BITS = 23 };
    struct proc_stat stat;
    return !thread->process->is_counted && thread->tid == thread->task.pid &&
           (call->sp ^ thread->waits->call.sp) >> STACK_BITS &&
           proc_read_stat(&thread->task, &stat) && stat.stack_start != thread->process->seen_stack;
}

/* Returns whether it is blocked. Without the right to trace it, only `wchan` tells. */
static bool look_at(struct waits *waits, struct watched_thread *thread)
{
    struct thread_waits *state = thread->waits;
    char line[256];
    long length =
        state->is_withheld ? -EPERM : proc_read(&thread->task, "syscall", line, sizeof(line));
    if (length > 0) {
        struct blocked_call call;
        if (!blocked_call_parse(line, &call) || has_execed(thread, &call))
            return false;
        bool is_same = state->repeats && memcmp(&call, &state->call, sizeof(call)) == 0;
        note_repeat(state, is_same);
        /* A Java thread makes the same call for a monitor and for Object.wait. */
        if (!is_same || state->wait.lock == LOCK_MONITOR || state->wait.column == OS_WAIT_OTHER_NS)
            state->wait = wait_of_call(&call, &thread->task, space_of(waits, thread->task.pid));
        state->call = call;
        return true;
    }
    if (proc_read(&thread->task, "wchan", line, sizeof(line)) <= 0) {
        if (!thread->process->is_counted)
            thread->gone_ns = clock_ns(CLOCK_MONOTONIC);
        return false;
    }
    state->is_withheld = true;
    struct wait wait = wait_of_channel(line);
    note_repeat(state, wait.column == state->wait.column);
    state->wait = wait;
    return strcmp(line, "0") != 0;
}

static void add_missed_waits(struct watched_thread *thread)
{
    struct thread_waits *state = thread->waits;
    struct proc_schedule schedule;
    if (proc_read_schedule(&thread->task, &schedule))
        state->polls[OS_WAIT_OTHER_NS - OS_FIRST_WAIT] +=
            missed_waits_check(&state->missed, &schedule, clock_ns(CLOCK_MONOTONIC));
}

static void poll_one(struct waits *waits, struct watched_thread *thread, uint64_t now_ns)
{
    if (thread->end_ns || thread->gone_ns)
        return;
    if (!thread->waits)
        thread->waits = must_allocate(1, sizeof(*thread->waits));
    struct thread_waits *state = thread->waits;
    if (waits->round < state->due_round)
        return;
    state->poll_count++;
    bool is_blocked = look_at(waits, thread);
    if (!is_blocked)
        state->repeats = 0;
    size_t last_stride = later(state->stride, 1);
    state->stride = earlier(1 + state->repeats / IDLE_AFTER, MOST_STRIDE);
    state->due_round = waits->round + state->stride;
    /* A poll stands for half of the time back to the last one, and half of that to the next. */
    uint64_t weight = (last_stride + state->stride) * waits->period_ns / 2 / NS_PER_US;
    if (missed_waits_count_poll(&state->missed, is_blocked, weight))
        add_missed_waits(thread);
    if (!is_blocked)
        return;
    state->polls[state->wait.column - OS_FIRST_WAIT] += weight;
    if (state->wait.column == OS_WAIT_MUTEX_NS)
        note_lock(state, weight);
    if (!state->first_ns)
        state->first_ns = now_ns;
}

/* While the process is there to be asked. */
static void name_locks(struct waits *waits, struct watched_thread *thread)
{
    for (size_t i = 0; thread->waits && i < MOST_LOCKS; i++) {
        struct lock_waits *lock = &thread->waits->locks[i];
        if (lock->address && !lock->symbol && lock->polls * NS_PER_US > 2 * waits->period_ns)
            lock->symbol = address_space_variable(space_of(waits, thread->task.pid), lock->address);
    }
}

static void write_line(struct waits *waits, struct watched_thread *thread)
{
    struct watch *watch = waits->watch;
    struct thread_waits *state = thread->waits;
    if (!state || !state->first_ns ||
        (state->poll_count < LEAST_POLLS && state->repeats < later(state->poll_count, 2)))
        return;
    encode_waits(watch_next_line(watch),
                 &(struct waits_line){.run = watch->options.run_id,
                                      .host = watch->host,
                                      .pid = thread->task.pid,
                                      .tid = thread->tid,
                                      .unix_ns = watch_unix_ns(watch, state->first_ns),
                                      .polls = state->polls,
                                      .withheld = state->is_withheld,
                                      .locks = state->locks,
                                      .lock_count = MOST_LOCKS});
    memset(state->polls, 0, sizeof(state->polls));
    memset(state->locks, 0, sizeof(state->locks));
    state->first_ns = 0;
    state->lines_owed -= state->lines_owed > 0;
}

/* An idle thread's share of the record is kept small: it has a line each time its age doubles. */
static bool wants_line(const struct waits *waits, const struct watched_thread *thread,
                       uint64_t now_ns)
{
    const struct thread_waits *state = thread->waits;
    return state && !watch_is_short_of_room(waits->watch) &&
           (state->lines_owed ||
            excess(now_ns, state->first_ns) >= excess(state->first_ns, thread->start_ns));
}

/* One slow round, such as one that loads symbols, must not stop the polls for long. */
static void average(uint64_t *mean_ns, uint64_t cost_ns)
{
    cost_ns = earlier(cost_ns, 3 * *mean_ns + WAKING_NS);
    *mean_ns = (7 * *mean_ns + cost_ns) / 8;
}

static void plan_next_round(struct waits *waits, uint64_t began_cpu_ns, size_t thread_count,
                            size_t new_count)
{
    uint64_t cpu_ns = watch_cpu_ns();
    average(&waits->own_cost_ns, cpu_ns - began_cpu_ns + WAKING_NS);
    average(&waits->all_cost_ns, excess(cpu_ns, waits->cpu_ns));
    waits->cpu_ns = cpu_ns;
    /* The averages would take dozens of rounds to learn of a crowd that comes all at once. */
    uint64_t crowd_ns = earlier(cpu_ns - began_cpu_ns, new_count * SLOWEST_POLL_NS);
    waits->own_cost_ns = later(waits->own_cost_ns, crowd_ns);
    waits->all_cost_ns = later(waits->all_cost_ns, crowd_ns);
    uint64_t period_ns = earlier(waits->all_cost_ns * REST, waits->own_cost_ns * MOST_REST);
    /* They also lag behind a steady growth, and no poll is quicker than this. */
    uint64_t least_cost_ns = thread_count * NS_PER_US / 4;
    waits->period_ns = later(later(period_ns, least_cost_ns * REST), SHORTEST_PERIOD_NS);
    /* A fixed period could keep step with the program's own. */
    double jitter = 0.5 + erand48(waits->random);
    waits->due_ns = clock_ns(CLOCK_MONOTONIC) + (uint64_t)((double)waits->period_ns * jitter);
}

static uint64_t work(void *context, uint64_t now_ns)
{
    struct waits *waits = context;
    struct watch *watch = waits->watch;
    if (watch->is_warming_up)
        return NEVER;
    if (now_ns < waits->due_ns)
        return waits->due_ns;
    uint64_t began_cpu_ns = watch_cpu_ns();
    bool writes_lines = now_ns >= waits->lines_due_ns;
    if (writes_lines)
        waits->lines_due_ns = now_ns + watch->settings->interval_ns;
    waits->round++;
    size_t thread_count = 0;
    size_t new_count = 0;
    for (size_t i = 0; i < watch->process_count; i++) {
        const struct watched_process *process = watch->processes[i];
        for (size_t t = 0; t < process->thread_count && !process->awaits_exec; t++) {
            struct watched_thread *thread = process->threads[t];
            new_count += !thread->waits && !thread->end_ns && !thread->gone_ns;
            poll_one(waits, thread, now_ns);
            name_locks(waits, thread);
            if (writes_lines && wants_line(waits, thread, now_ns))
                write_line(waits, thread);
        }
        thread_count += process->thread_count;
    }
    plan_next_round(waits, began_cpu_ns, thread_count, new_count);
    return waits->due_ns;
}

static void end_thread(void *context, struct watched_thread *thread)
{
    struct waits *waits = context;
    write_line(waits, thread);
    free(thread->waits);
    struct address_space *space = thread->process->thread_count == 1
                                      ? map_take(&waits->spaces, &thread->task.pid, sizeof(pid_t))
                                      : NULL;
    if (space)
        address_space_free(space);
}

static void finish(void *context)
{
    struct waits *waits = context;
    address_files_release(&waits->files);
    free(waits);
}

const struct watch_feature waits_feature = {
    .start = start, .work = work, .end_thread = end_thread, .finish = finish};
