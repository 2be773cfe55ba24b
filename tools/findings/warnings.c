/* Findings about the counts: what is absent, estimated or incomplete, and why. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/system.h"
#include "tools/findings/findings.h"
#include "tools/output/words.h"
#include "tools/util/cli.h"

enum { LIST_SIZE = 4096 };

static const char *cut_mark(const struct text *list)
{
    return list->overflowed ? "..." : "";
}

static void add_messages(struct findings *findings, const char *kind, const char *lead,
                         const struct messages *messages)
{
    for (size_t i = 0; i < messages->count; i++)
        findings_add(findings, FINDING_WARNING, kind, "%s%s%s", lead, messages->items[i],
                     messages->more && i + 1 == messages->count ? " (and more in the record)" : "");
}

static void find_unfinished(struct findings *findings, const struct model *model)
{
    if (!model->unfinished_images)
        return;
    const struct image *example = NULL;
    for (size_t i = 0; !example; i++)
        example = model->images[i]->outcome.how == ENDING_UNKNOWN ? model->images[i] : NULL;
    const char *fate = "still runs, was killed or left unseen";
    if (model->kernel_totals.members && model->process_count == 1)
        fate = model->outcome.how == ENDING_SIGNAL ? "was killed" : "left unseen";
    char *others =
        model->unfinished_images == 1
            ? must_copy("")
            : must_format(" and %s",
                          words_count(model->unfinished_images - 1, "other program").text);
    char *counts = model->unfinished_threads
                       ? must_format("The last samples stand in for %s.",
                                     words_count(model->unfinished_threads, "thread").text)
                       : must_copy("Threads that had not ended have no counts; the interval "
                                   "setting would keep them.");
    findings_add(findings, FINDING_WARNING, "unfinished",
                 "The counts are incomplete: no end is recorded for %s (pid %" PRId64
                 ")%s, which %s. %s",
                 example->program, example->process->pid, others, fate, counts);
    free(counts);
    free(others);
}

static void find_gaps(struct findings *findings, const struct model *model)
{
    add_messages(findings, "unmeasured", "Not measured: ", &model->unmeasured);
    add_messages(findings, "lost_program", "Not measured: ", &model->lost_programs);
    find_unfinished(findings, model);
    if (model->damaged_lines)
        findings_add(findings, FINDING_WARNING, "damaged_lines",
                     "The counts are incomplete: %s skipped.",
                     words_count(model->damaged_lines, "damaged line").text);
    if (model->lost_lines)
        findings_add(findings, FINDING_WARNING, "lost_lines",
                     "The counts are incomplete: %s could not be written.",
                     words_count((size_t)model->lost_lines, "line").text);
    if (model->was_rotated)
        findings_add(findings, FINDING_WARNING, "rotated",
                     "The counts are incomplete: the earlier part of the record was rotated away.");
    else if (model->lost_unseen)
        findings_add(
            findings, FINDING_WARNING, "lost_processes",
            "The counts are incomplete: the record was deleted or rotated away during the "
            "run, it reached its max_size, or a process could write nothing to it, as under "
            "`ulimit -f`.");
    if (model_lacks_ranks(model))
        findings_add(findings, FINDING_WARNING, "absent_ranks",
                     "The counts are incomplete: the record has %zu of the %" PRId64 " ranks.",
                     model->rank_count, model->launch_size);
    if (model->sandboxed_images)
        findings_add(findings, FINDING_WARNING, "sandboxed",
                     "The counts are incomplete: %s went on under a seccomp filter that forbids "
                     "counting.",
                     words_count(model->sandboxed_images, "process").text);
    if (model->unmeasured_execs > model->named_execs)
        findings_add(findings, FINDING_WARNING, "unmeasured_exec",
                     "%s went on by exec to a program that was not measured: it is excluded, "
                     "static or setuid, it runs as another user or under another root, or "
                     "LD_PRELOAD was cleared.",
                     words_count(model->unmeasured_execs - model->named_execs, "process").text);
    add_messages(findings, "program_warning", "", &model->warnings);
}

static void find_unrecorded_work(struct findings *findings, const struct view *threads)
{
    static const char *const causes[] = {
        [LOST_IN_PROCESSES] = "processes that left no counts, or to the kernel as it ended others",
        [LOST_IN_THREADS] = "threads that started and ended unseen (`unattributed`)",
        [LOST_AT_STARTUP] = "the loader and the constructors of libraries (`startup`)"};
    const struct losses *losses = &threads->model->losses;
    if (view_unrecorded_share(threads) == 0 || !threads->model->image_count)
        return;
    bool by_faults = losses->faults > 0;
    findings_add(findings, FINDING_WARNING, "unrecorded_time",
                 "%s of the command's %s (%s) %s in no row: that work went to %s.",
                 by_faults ? words_value(figure_real(losses->faults, 0), UNIT_COUNT).text
                           : words_time(losses->cpu_ns).text,
                 by_faults ? "page faults" : "CPU time", words_percent(losses->share).text,
                 by_faults ? "are" : "is", causes[losses->main_cause]);
}

static void find_contradictions(struct findings *findings, const struct model *model)
{
    for (size_t i = 0; i < model->image_count; i++) {
        const struct image *image = model->images[i];
        if (!image->contradicts_itself)
            continue;
        findings_add(findings, FINDING_WARNING, "contradiction",
                     "The record contradicts itself in %s: the threads of %s (pid %" PRId64
                     ") have %s %s CPU time than its exit line allows. Lines were %s.",
                     words_count(model->contradicting_images, "program").text, image->program,
                     image->process->pid, words_time(fabs((double)image->unexplained_ns)).text,
                     image->unexplained_ns < 0 ? "more" : "less",
                     image->unexplained_ns < 0 ? "repeated or changed" : "removed or changed");
        return;
    }
}

static void find_coarse_counts(struct findings *findings, const struct model *model)
{
    if (model->late_threads)
        findings_add(findings, FINDING_WARNING, "late_threads",
                     "The events of %s were counted only from when the watcher noticed them.",
                     words_count(model->late_threads, "thread").text);
    if (model->cut_threads)
        findings_add(findings, FINDING_WARNING, "cut_short",
                     "The counts of %s end at the watcher's last look, and lack what came after.",
                     words_count(model->cut_threads, "thread").text);
    if (model->lost_samples)
        findings_add(findings, FINDING_WARNING, "lost_samples",
                     "The profile is incomplete: the kernel dropped or throttled %s.",
                     words_count(model->lost_samples, "sample").text);
    if (model->summed_threads)
        findings_add(findings, FINDING_NOTE, "summed_threads",
                     "The record neared its max_size, so %s are kept only as sums by role. Totals "
                     "are exact, but those roles have no min or max.",
                     words_count(model->summed_threads, "thread").text);
}

/* How many threads lack the column; a column that is not per thread is lacked by all or none. */
static size_t lacking_threads(const struct view *threads, const struct column *column)
{
    const struct model *model = threads->model;
    const struct sums *total = &threads->total.sums;
    if (column->kind == COLUMN_PROCESS_EVENT)
        return column->reason_count ? total->members : 0;
    bool was_only_sampled =
        column == model->profile_column && column->kind == COLUMN_EVENT && !column->source;
    bool is_expected = column->reason_count || (!was_only_sampled && !column->may_not_apply);
    return column_is_summed(column) && is_expected
               ? total->members - sums_column(total, column->index).counted
               : 0;
}

static bool has_reason(const struct column *column, const char *reason)
{
    for (size_t i = 0; i < column->reason_count; i++) {
        if (column->reasons[i] == reason)
            return true;
    }
    return !reason && !column->reason_count;
}

/* A NULL reason stands for none in the record. */
static void add_missing(struct findings *findings, const struct view *threads, const char *reason)
{
    const struct columns *columns = &threads->model->columns;
    size_t members = threads->total.sums.members;
    char buffer[LIST_SIZE];
    struct text names = TEXT_IN(buffer);
    size_t least = members;
    size_t most = 0;
    bool was_asked_for = false;
    bool names_waits = false;
    for (size_t i = 0; i < columns->count; i++) {
        const struct column *column = columns->items[i];
        size_t lacking = lacking_threads(threads, column);
        if (!lacking || !has_reason(column, reason) ||
            (!reason && column->kind == COLUMN_OS && lacking == members))
            continue;
        /* The waits come and go together, so they are named once. */
        bool is_wait = os_column_is_wait(os_column_find_optional(column->name));
        if (!is_wait || !names_waits)
            TEXT_ADD(&names, names.length ? ", " : "", is_wait ? "the waits" : column->name);
        names_waits = names_waits || is_wait;
        /* The watcher polls the OS columns, so it is normal for brief threads to lack some. */
        bool is_unasked = column->kind == COLUMN_OS
                              ? reason && !column->named && threads->model->watched_images
                              : column->is_default && lacking == members;
        was_asked_for = was_asked_for || !is_unasked;
        least = lacking < least ? lacking : least;
        most = lacking > most ? lacking : most;
    }
    if (!most)
        return;
    const char *bound = least < most ? "up to " : "";
    /* After exec, a thread is a member more than once, and "of" would not match the heading. */
    char *where =
        least == members ? must_copy("")
        : members == threads->total.threads
            ? must_format(" in %s%zu of %s", bound, most, words_count(members, "thread").text)
            : must_format(" in %s%s", bound, words_count(most, "thread").text);
    findings_add(findings, was_asked_for ? FINDING_WARNING : FINDING_NOTE, "missing",
                 "No count of %s%s%s: %s", buffer, cut_mark(&names), where,
                 reason ? reason : "the record has none.");
    free(where);
}

static void find_missing(struct findings *findings, const struct view *threads)
{
    const struct model *model = threads->model;
    struct map told = {0};
    for (size_t i = 0; i < model->columns.count; i++) {
        const struct column *column = model->columns.items[i];
        for (size_t each = 0; each < column->reason_count; each++) {
            const char *reason = column->reasons[each];
            void **slot = map_slot(&told, reason, strlen(reason));
            if (!*slot)
                add_missing(findings, threads, reason);
            *slot = &told;
        }
        if (sums_column(&threads->total.sums, i).overflowed)
            findings_add(findings, FINDING_WARNING, "overflow",
                         "A sum of %s does not fit in 64 bits, and is shown as missing.",
                         column->name);
    }
    map_clear(&told, NULL);
    if (!model->unfinished_images && !model->threads_across_edge)
        add_missing(findings, threads, NULL);
}

static void find_estimates(struct findings *findings, const struct view *threads)
{
    const struct columns *columns = &threads->model->columns;
    char scaled_buffer[LIST_SIZE];
    char polled_buffer[LIST_SIZE / 8];
    struct text scaled = TEXT_IN(scaled_buffer);
    struct text polled = TEXT_IN(polled_buffer);
    for (size_t i = 0; i < columns->count; i++) {
        const struct column *column = columns->items[i];
        struct figure value = sums_value(&threads->total.sums, i);
        if (!value.present || value.coverage >= 1)
            continue;
        bool is_from_os =
            column->kind == COLUMN_OS || (column->source && strcmp(column->source, "os") == 0);
        if (is_from_os && threads->model->watched_images)
            TEXT_ADD(&polled, polled.length ? ", " : "", column->name);
        else
            TEXT_ADD(&scaled, scaled.length ? ", " : "", column->name, " ",
                     words_percent(value.coverage).text);
    }
    if (scaled.length)
        findings_add(findings, FINDING_WARNING, "estimated",
                     "Some counts are estimates, scaled up from the time for which they had a "
                     "counter. The least that any thread had: %s%s.",
                     scaled_buffer, cut_mark(&scaled));
    if (polled.length)
        findings_add(findings, FINDING_NOTE, "polled",
                     "For threads counted from outside, these were last read shortly before the "
                     "end, and are scaled up by CPU time: %s%s.",
                     polled_buffer, cut_mark(&polled));
}

static void find_region_doubts(struct findings *findings, const struct view *regions)
{
    char unclosed_buffer[LIST_SIZE / 8];
    char sampled_buffer[LIST_SIZE / 8];
    struct text unclosed = TEXT_IN(unclosed_buffer);
    struct text sampled = TEXT_IN(sampled_buffer);
    bool has_sampled_counters = false;
    for (size_t i = 0; i < regions->row_count; i++) {
        const struct row *row = regions->rows[i];
        struct figure wall = sums_value(&row->sums, OS_WALL_NS);
        if (row->part->unclosed)
            TEXT_ADD(&unclosed, unclosed.length ? ", " : "", row->label);
        if (wall.marks & MARK_ESTIMATED)
            TEXT_ADD(&sampled, sampled.length ? ", " : "", row->label, " ",
                     wall.coverage < 1 ? words_percent(wall.coverage).text
                                       : "in all calls, but not at all barriers");
        else if (sums_value(&row->sums, OS_CPU_NS).marks & MARK_ESTIMATED)
            has_sampled_counters = true;
    }
    if (unclosed.length)
        findings_add(findings, FINDING_WARNING, "unclosed_region",
                     "Regions that were still open when their thread ended: %s%s.", unclosed_buffer,
                     cut_mark(&unclosed));
    if (sampled.length)
        findings_add(findings, FINDING_WARNING, "sampled_region",
                     "Short regions are estimated from a share of their calls: %s%s.",
                     sampled_buffer, cut_mark(&sampled));
    if (has_sampled_counters)
        findings_add(findings, FINDING_NOTE, "sampled_counters",
                     "In regions with many short calls, the calls and real time are exact, and the "
                     "other counts are estimated from a sample of the calls.");
}

static void describe_window(struct findings *findings, const struct model *model)
{
    if (model->threads_across_edge)
        findings_add(
            findings, FINDING_WARNING, "window_edge",
            "%s ran across an edge of the window with no sample near it. The record cannot "
            "tell which part of their counts is inside, so those are missing; record with "
            "--interval to get them.",
            words_count(model->threads_across_edge, "thread").text);
    findings_add(findings, FINDING_NOTE, "window",
                 "%sRegions and the accounts outside threads have no times, and are left out.",
                 model->sample_count ? "Counts between two samples are interpolated. " : "");
}

void findings_add_warnings(struct findings *findings, const struct view *threads,
                           const struct view *regions)
{
    const struct model *model = threads->model;
    find_gaps(findings, model);
    find_contradictions(findings, model);
    find_unrecorded_work(findings, threads);
    find_coarse_counts(findings, model);
    find_missing(findings, threads);
    /* The estimates of regions have a finding of their own. */
    if (!view_is_of_parts(threads))
        find_estimates(findings, threads);
    find_region_doubts(findings, regions);
    if (model->window.set)
        describe_window(findings, model);
}
