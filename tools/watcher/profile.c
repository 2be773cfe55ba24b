#include "tools/watcher/profile.h"

#include <stdlib.h>

#include "record/profile.h"
#include "tools/util/cli.h"
#include "tools/watcher/jit_map.h"
#include "tools/watcher/profile_events.h"

/* Soon enough to find a file that the program loads and then deletes or rebuilds. */
#define READING_PERIOD_NS (100 * NS_PER_MS)
enum { FUNCTIONS_IN_A_LINE = 100 };
/* A JVM writes its map only as it exits. Past this many, ended threads stop waiting for that. */
enum { MOST_WAITING_THREADS = 1000 };

struct sampled_thread {
    pid_t tid;
    uint64_t first_ns;
    uint64_t lost;
    /* What is not yet written, as `struct profile_function`. */
    struct map by_function;
    struct map by_jit_address;
};

struct sampled_process {
    struct code_map code;
    bool code_is_stale; /* the record of a mapping may have been lost */
    struct jit_map jit;
    uint64_t start_unix_ns;
    long thread_count;
    struct map threads;
    struct sampled_thread **ended; /* those that wait for the JIT compiler's map */
    size_t ended_count;
};

struct profile {
    struct watch *watch;
    struct profile_events *events;
    struct code_files files;
    struct map processes;
    uint64_t writing_due_ns;
};

struct jit_samples {
    struct profile_function function; /* first, so that it is freed and counted like the others */
    uint64_t address;
};

static struct profile_function *function_of(struct sampled_thread *thread, const char *name,
                                            const char *library)
{
    const char *key[] = {name, library};
    void **slot = map_slot(&thread->by_function, key, sizeof(key));
    if (!*slot) {
        struct profile_function *function = *slot = must_allocate(1, sizeof(*function));
        *function = (struct profile_function){.name = name, .library = library};
    }
    return *slot;
}

/* `functions` may be NULL. The names stay valid until the map is next read. */
static void name_jit_addresses(struct sampled_thread *thread, struct function_table *functions)
{
    MAP_FOR_EACH (entry, &thread->by_jit_address) {
        const struct jit_samples *found = map_entry_value(entry);
        const char *name = functions ? function_table_find(functions, found->address) : NULL;
        struct profile_function *function = function_of(thread, name, found->function.library);
        function->samples += found->function.samples;
        function->count += found->function.count;
    }
    map_clear(&thread->by_jit_address, free);
}

static void write_functions(struct profile *profile, pid_t pid, struct sampled_thread *thread)
{
    struct watch *watch = profile->watch;
    struct profile_function functions[FUNCTIONS_IN_A_LINE];
    struct profile_line line = {.run = watch->options.run_id,
                                .host = watch->host,
                                .pid = pid,
                                .tid = thread->tid,
                                .unix_ns = watch_unix_ns(watch, thread->first_ns),
                                .event = profile_events_column(profile->events),
                                .user_only = profile_events_miss_kernel(profile->events),
                                .functions = functions};
    for (struct map_entry *entry = thread->by_function.head; entry || thread->lost;) {
        line.function_count = 0;
        for (; entry && line.function_count < FUNCTIONS_IN_A_LINE; entry = map_entry_next(entry))
            functions[line.function_count++] = *(struct profile_function *)map_entry_value(entry);
        line.lost = thread->lost;
        thread->lost = 0;
        encode_profile(watch_next_line(watch), &line);
    }
    map_clear(&thread->by_function, free);
}

/* Unless it is the thread's last chance, generated code waits until there is a map to name it. */
static void write_thread(struct profile *profile, struct sampled_process *process,
                         struct sampled_thread *thread, bool is_last_chance)
{
    if (thread->by_jit_address.head && (is_last_chance || process->jit.functions))
        name_jit_addresses(thread, process->jit.functions);
    write_functions(profile, process->code.pid, thread);
}

static void refresh_jit_map(struct sampled_process *process)
{
    if (process->jit.is_located)
        jit_map_read(&process->jit);
}

static void write_ended_threads(struct profile *profile, struct sampled_process *process)
{
    refresh_jit_map(process);
    for (size_t i = 0; i < process->ended_count; i++) {
        write_thread(profile, process, process->ended[i], true);
        free(process->ended[i]);
    }
    free(process->ended);
    process->ended = NULL;
    process->ended_count = 0;
}

static void end_thread(struct profile *profile, struct sampled_process *process, pid_t tid)
{
    struct sampled_thread *thread = map_take(&process->threads, &tid, sizeof(tid));
    if (!thread)
        return;
    write_functions(profile, process->code.pid, thread);
    if (thread->by_jit_address.head)
        *APPEND(process->ended, process->ended_count) = thread;
    else
        free(thread);
    if (process->ended_count > MOST_WAITING_THREADS)
        write_ended_threads(profile, process);
}

/* Also at an exec, after which the pid stands for a new program. */
static void end_process(struct profile *profile, pid_t pid)
{
    struct sampled_process *process = map_take(&profile->processes, &pid, sizeof(pid));
    if (!process)
        return;
    while (process->threads.head) {
        const struct sampled_thread *thread = map_entry_value(process->threads.head);
        end_thread(profile, process, thread->tid);
    }
    write_ended_threads(profile, process);
    jit_map_release(&process->jit);
    code_map_clear(&process->code);
    free(process);
}

static struct sampled_process *begin_process(struct profile *profile, pid_t pid, uint64_t start_ns)
{
    end_process(profile, pid);
    struct sampled_process *process = must_allocate(1, sizeof(*process));
    *map_slot(&profile->processes, &pid, sizeof(pid)) = process;
    process->code.pid = pid;
    process->start_unix_ns = profile->watch->origin_unix_ns - profile->watch->origin_ns + start_ns;
    process->thread_count = 1;
    return process;
}

/* One whose start we have not seen is taken from /proc. */
static struct sampled_process *process_of(struct profile *profile, pid_t pid)
{
    struct sampled_process *process = map_get(&profile->processes, &pid, sizeof(pid));
    if (process)
        return process;
    struct proc_stat stat = {.thread_count = 1};
    bool is_there = proc_read_stat(&(struct proc_task){.pid = pid, .tid = PROC_MAIN_THREAD}, &stat);
    process = begin_process(profile, pid, is_there ? proc_start_ns(&stat) : 0);
    process->thread_count = stat.thread_count;
    code_map_reload(&process->code, &profile->files);
    return process;
}

static struct sampled_thread *thread_of(struct sampled_process *process,
                                        const struct profile_record *record)
{
    void **slot = map_slot(&process->threads, &record->tid, sizeof(record->tid));
    if (!*slot) {
        struct sampled_thread *thread = *slot = must_allocate(1, sizeof(*thread));
        *thread = (struct sampled_thread){.tid = record->tid, .first_ns = record->time_ns};
    }
    return *slot;
}

static struct profile_function *jit_samples_at(struct sampled_thread *thread, uint64_t address,
                                               const char *library)
{
    void **slot = map_slot(&thread->by_jit_address, &address, sizeof(address));
    if (!*slot) {
        struct jit_samples *samples = *slot = must_allocate(1, sizeof(*samples));
        *samples = (struct jit_samples){{.library = library}, address};
    }
    return *slot;
}

static void add_sample(struct profile *profile, const struct profile_record *sample)
{
    const struct watch *watch = profile->watch;
    if (watch_time_ns(watch, sample->time_ns) < watch->settings->delay_ns)
        return;
    struct sampled_process *process = process_of(profile, sample->pid);
    struct sampled_thread *thread = thread_of(process, sample);
    if (process->code_is_stale)
        code_map_reload(&process->code, &profile->files);
    process->code_is_stale = false;
    struct code_name name = {.library = "[kernel]"};
    if (sample->kind == PROFILE_SAMPLE)
        name = code_map_find(&process->code, &profile->files, sample->address);
    if (name.is_generated && !process->jit.is_located)
        jit_map_locate(&process->jit, sample->pid, process->start_unix_ns);
    struct profile_function *function = name.is_generated
                                            ? jit_samples_at(thread, sample->address, name.library)
                                            : function_of(thread, name.function, name.library);
    function->samples++;
    function->count += sample->count;
}

static void note_loss(struct profile *profile, const struct profile_record *loss)
{
    if (loss->pid > 0)
        thread_of(process_of(profile, loss->pid), loss)->lost += loss->count ? loss->count : 1;
    if (loss->kind != PROFILE_LOSS)
        return;
    MAP_FOR_EACH (entry, &profile->processes)
        ((struct sampled_process *)map_entry_value(entry))->code_is_stale = true;
}

static void note_fork(struct profile *profile, const struct profile_record *fork)
{
    struct sampled_process *parent = process_of(profile, fork->parent_pid);
    if (fork->pid == fork->parent_pid) {
        parent->thread_count++;
        return;
    }
    struct sampled_process *child = begin_process(profile, fork->pid, fork->time_ns);
    code_map_copy(&child->code, &parent->code);
    child->code_is_stale = parent->code_is_stale;
}

static void note_exit(struct profile *profile, const struct profile_record *exit)
{
    struct sampled_process *process = map_get(&profile->processes, &exit->pid, sizeof(exit->pid));
    if (!process)
        return;
    end_thread(profile, process, exit->tid);
    if (--process->thread_count <= 0)
        end_process(profile, exit->pid);
}

static void take_record(void *context, const struct profile_record *record)
{
    struct profile *profile = context;
    switch (record->kind) {
    case PROFILE_SAMPLE:
    case PROFILE_KERNEL_SAMPLE:
        add_sample(profile, record);
        break;
    case PROFILE_LOSS:
    case PROFILE_THROTTLE:
        note_loss(profile, record);
        break;
    case PROFILE_MAPPING:
        code_map_add(&process_of(profile, record->pid)->code, &record->mapping);
        break;
    case PROFILE_FORK:
        note_fork(profile, record);
        break;
    case PROFILE_EXEC:
        begin_process(profile, record->pid, record->time_ns);
        break;
    case PROFILE_EXIT:
        note_exit(profile, record);
        break;
    }
}

static void write_live_threads(struct profile *profile)
{
    MAP_FOR_EACH (entry, &profile->processes) {
        struct sampled_process *process = map_entry_value(entry);
        refresh_jit_map(process);
        if (process->jit.functions)
            write_ended_threads(profile, process);
        MAP_FOR_EACH (thread, &process->threads)
            write_thread(profile, process, map_entry_value(thread), false);
    }
}

/* Ever more rarely, so that the record grows with the functions and hardly with time. */
static uint64_t next_writing_ns(const struct watch *watch, uint64_t now_ns)
{
    bool is_followed = watch->options.is_live && watch->settings->interval_ns;
    uint64_t least_ns = is_followed ? NS_PER_SECOND : 10 * NS_PER_SECOND;
    uint64_t pause_ns = watch_time_ns(watch, now_ns) / (is_followed ? 20 : 1);
    return now_ns + (pause_ns > least_ns ? pause_ns : least_ns);
}

static void *start(struct watch *watch)
{
    struct profile_events *events = watch->settings->profile ? profile_events_new(watch) : NULL;
    if (!events)
        return NULL;
    struct profile *profile = must_allocate(1, sizeof(*profile));
    profile->watch = watch;
    profile->events = events;
    profile->writing_due_ns = next_writing_ns(watch, clock_ns(CLOCK_MONOTONIC));
    return profile;
}

static void cover(void *state, pid_t pid, pid_t tid)
{
    struct profile *profile = state;
    profile_events_cover(profile->events, tid);
    /* After the events, so that each mapping is in /proc or has a record. */
    if (tid)
        process_of(profile, pid);
}

static uint64_t work(void *state, uint64_t now_ns)
{
    struct profile *profile = state;
    profile_events_read(profile->events, take_record, profile);
    if (now_ns >= profile->writing_due_ns) {
        write_live_threads(profile);
        profile->writing_due_ns = next_writing_ns(profile->watch, now_ns);
    }
    return now_ns + READING_PERIOD_NS;
}

static void finish(void *state)
{
    struct profile *profile = state;
    profile_events_read(profile->events, take_record, profile);
    while (profile->processes.head) {
        const struct sampled_process *process = map_entry_value(profile->processes.head);
        end_process(profile, process->code.pid);
    }
    profile_events_free(profile->events);
    code_files_release(&profile->files);
    free(profile);
}

const struct watch_feature profile_feature = {
    .start = start,
    .cover = cover,
    .work = work,
    .finish = finish,
};
