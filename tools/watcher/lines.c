#include "tools/watcher/lines.h"

#include "tools/watcher/polls.h"
#include "tools/watcher/quota.h"
#include "tools/watcher/thread_values.h"

/* A start that comes from /proc is no more exact than this. */
#define TICK_NS (10 * NS_PER_MS)

static const char polled_only[] =
    "perf_event is denied here, so threads and processes that began and ended between two looks "
    "at /proc have no row";

static const char partly_polled[] =
    "there were too many threads to follow what each one starts, so threads that began and ended "
    "between two looks at /proc may have no row";
static const char overflowed[] =
    "the kernel's buffers overflowed before the watcher could empty them, so threads are missing";

static const char *program_of(const struct watched_process *process)
{
    bool is_title = process->words && process->title && strchr(process->words, ' ');
    return process->words && !is_title ? basename(process->words) : process->name;
}

static bool is_chosen(const struct watched_process *process)
{
    return !process->found_no_room &&
           (process->is_announced ||
            settings_choose_program(process->watch->settings, program_of(process)));
}

static void write_process(struct watched_process *process)
{
    struct watch *watch = process->watch;
    struct command command = {
        .program = program_of(process), .words = process->name, .size = strlen(process->name) + 1};
    if (process->words) {
        command.words = process->words;
        command.size = process->words_size;
        command.cut = process->words_size > LONGEST_COMMAND;
    }
    encode_process(watch_next_line(watch),
                   &(struct process_line){.owner = process->owner,
                                          .image = process->image,
                                          .ppid = process->ppid,
                                          .run = watch->options.run_id,
                                          .host = watch->host,
                                          .launch = watch->options.launch,
                                          .first = process->first,
                                          .outside = true,
                                          .continues = process->in_own_namespace,
                                          .name = process->name,
                                          .command = command,
                                          .origin_unix_ns = watch->origin_unix_ns,
                                          .start_ns = watch_time_ns(watch, process->start_ns),
                                          .settings = watch->settings,
                                          .plan = &watch->counting.plan});
    process->found_no_room = watch_is_short_of_room(watch) && watch_flush(watch) == RECORD_FULL;
    process->is_announced = !process->found_no_room;
}

static struct watched_process *unannounced_parent(const struct watched_process *process)
{
    struct watched_process *parent = watch_find_process(process->watch, process->ppid);
    return parent && parent->is_counted && !parent->is_announced && !parent->awaits_exec &&
                   parent->owner.birth_ns <= process->owner.birth_ns + TICK_NS && is_chosen(parent)
               ? parent
               : NULL;
}

/* Returns false for a program that the user has left out. A reader needs parents to come first. */
static bool announce(struct watched_process *process)
{
    poll_words(process);
    while (is_chosen(process) && !process->is_announced) {
        struct watched_process *eldest = process;
        for (struct watched_process *parent; (parent = unannounced_parent(eldest));)
            eldest = parent;
        write_process(eldest);
    }
    return process->is_announced;
}

void lines_write_thread(struct watched_thread *thread, bool is_sample)
{
    struct watched_process *process = thread->process;
    struct watch *watch = process->watch;
    const struct plan *plan = &watch->counting.plan;
    if (watch->is_warming_up || !announce(process))
        return;
    struct thread_values values = {.counts = VALUES_ON_STACK(plan)};
    thread_values_get(thread, is_sample, &values);

    struct thread_line line = {.owner = process->owner,
                               .is_sample = is_sample,
                               .tid = thread->tid,
                               .name = thread->name,
                               .start_ns = watch_time_ns(watch, thread->start_ns),
                               .time_ns = watch_time_ns(watch, values.time_ns),
                               .creator = thread->creator,
                               .alive = !is_sample && !thread->end_ns && !thread->gone_ns,
                               .late = values.is_late,
                               .placement = is_sample ? NULL : thread->placement,
                               .cut_short = values.is_cut_short,
                               .title = thread->tid == process->owner.pid ? process->title : NULL,
                               .interval_ns = is_sample ? watch->file.sample_gap_ns : 0,
                               .plan = plan,
                               .counts = values.counts};
    if (is_sample || !watch_is_short_of_room(watch)) {
        encode_thread(watch_next_line(watch), &line);
    } else {
        watch_flush(watch);
        room_write_thread(&watch->file, &process->sums, &line, thread->sampled_cpu_ns != NEVER,
                          watch_next_line(watch));
        watch_clear_lines(watch);
    }
    process->has_thread_lines = true;
    for (size_t column = 0; column < OS_COLUMN_COUNT && !is_sample; column++)
        process->in_threads.of[column] += values.counts[column].count;
}

/* Returns false if the kernel's totals were last read too early to say anything. */
static bool balance(const struct watched_process *process, struct usage *total,
                    struct usage accounts[ACCOUNT_COUNT])
{
    if (!process->total.of[OS_CPU_NS] ||
        process->total.of[OS_CPU_NS] <
            process->total_baseline.of[OS_CPU_NS] + process->in_threads.of[OS_CPU_NS])
        return false;
    for (size_t column = 0; column < OS_COLUMN_COUNT; column++) {
        uint64_t counted = excess(process->total.of[column], process->total_baseline.of[column]);
        uint64_t unseen = excess(counted, process->in_threads.of[column]);
        accounts[ACCOUNT_UNATTRIBUTED].of[column] = unseen;
        accounts[ACCOUNT_EXCLUDED].of[column] = process->excluded.of[column];
        total->of[column] = counted + process->excluded.of[column];
    }
    return true;
}

void lines_write_exit(struct watched_process *process)
{
    struct watch *watch = process->watch;
    if (!announce(process))
        return;
    struct usage total = {0};
    struct usage accounts[ACCOUNT_COUNT] = {0};
    bool is_balanced = balance(process, &total, accounts);
    const char *warnings[2];
    size_t warning_count = 0;
    if (process->first && !watch->counting.group_count)
        warnings[warning_count++] = polled_only;
    else if (process->first && watch->lacks_families)
        warnings[warning_count++] = partly_polled;
    if (watch->lost_records)
        warnings[warning_count++] = overflowed;
    uint64_t lost_lines = watch->lost_records + atomic_exchange(&watch->file.lost_lines, 0);
    watch->lost_records = 0;
    struct exit_line line = {
        .owner = process->owner,
        .time_ns = watch_time_ns(watch, later(process->end_ns, process->start_ns)),
        .how = process->how ? process->how : ENDING_GONE,
        .number = process->number,
        .lost_lines = lost_lines,
        .plan = &watch->counting.plan,
        .warnings = warnings,
        .warning_count = warning_count,
        .columns = OS_BIT(OS_CPU_NS) | OS_BIT(OS_MINOR_FAULTS) | OS_BIT(OS_MAJOR_FAULTS),
        .total = is_balanced ? &total : NULL,
        .accounts = is_balanced ? accounts : NULL,
        .peak_rss_bytes = process->peak_rss_bytes,
        .peak_rss_incomplete = !process->peak_is_final,
        /* The quota is for all of the processes, and under `run` the command's line has it. */
        .throttled_ns = watch->is_attached && watch->counted_count == 1
                            ? quota_throttled_ns(&watch->quota)
                            : 0};
    if (!watch_is_short_of_room(watch)) {
        encode_exit(watch_next_line(watch), &line);
        return;
    }
    watch_flush(watch);
    room_write_sums(&watch->file, &process->sums, process->owner.pid, watch_next_line(watch));
    watch_clear_lines(watch);
    encode_exit(watch_next_line(watch), &line);
    record_file_append_closing(&watch->file, &watch->lines);
    watch_clear_lines(watch);
}

void lines_note_exec(struct watched_process *process)
{
    /*
     * Inherited counts cannot be split at an exec, so all go to the last program. If the earlier
     * one has counts in the record already, the process keeps its place there.
     */
    if (!process->is_announced || process->has_thread_lines)
        return;
    struct exit_line line = {.owner = process->owner,
                             .time_ns = watch_time_ns(process->watch, process->start_ns),
                             .how = ENDING_EXEC};
    encode_exit(watch_next_line(process->watch), &line);
    process->is_announced = false;
    process->image++;
}
