/* Findings about the counts: what is absent, estimated or incomplete, and why. */
#include <inttypes.h>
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
    find_unfinished(findings, model);
    if (model->damaged_lines)
        findings_add(findings, FINDING_WARNING, "damaged_lines",
                     "The counts are incomplete: %s skipped.",
                     words_count(model->damaged_lines, "damaged line").text);
    if (model->lost_lines)
        findings_add(findings, FINDING_WARNING, "lost_lines",
                     "The counts are incomplete: %s could not be written.",
                     words_count((size_t)model->lost_lines, "line").text);
    if (model->lost_unseen)
        findings_add(findings, FINDING_WARNING, "lost_processes",
                     "The counts are incomplete: the record was deleted during the run, or a "
                     "process could write nothing to it, as under `ulimit -f`.");
    if (model_lacks_ranks(model))
        findings_add(findings, FINDING_WARNING, "absent_ranks",
                     "The counts are incomplete: the record has %zu of the %" PRId64 " ranks.",
                     model->rank_count, model->launch_size);
    if (model->sandboxed_images)
        findings_add(findings, FINDING_WARNING, "sandboxed",
                     "The counts are incomplete: %s went on under a seccomp filter that forbids "
                     "counting.",
                     words_count(model->sandboxed_images, "process").text);
    if (model->unmeasured_execs)
        findings_add(findings, FINDING_WARNING, "unmeasured_exec",
                     "%s went on by exec to a program that was not measured: it is excluded, "
                     "static or setuid, it runs as another user or under another root, or "
                     "LD_PRELOAD was cleared.",
                     words_count(model->unmeasured_execs, "process").text);
    add_messages(findings, "program_warning", "", &model->warnings);
}

static void find_unrecorded_time(struct findings *findings, const struct view *threads)
{
    struct figure whole = sums_value(&threads->model->kernel_totals, OS_CPU_NS);
    double share = view_unrecorded_share(threads);
    if (share > 0 && threads->model->image_count)
        findings_add(findings, FINDING_WARNING, "unrecorded_time",
                     "%s of the command's CPU time (%s) is in no row: it went to processes or "
                     "threads that left no counts, or to the kernel's work to end processes.",
                     words_time(share * whole.number).text, words_percent(share).text);
}

/* How many threads lack the column; a column that is not per thread is lacked by all or none. */
static size_t lacking_threads(const struct view *threads, const struct column *column)
{
    const struct sums *total = &threads->total.sums;
    if (column->kind == COLUMN_PROCESS_EVENT)
        return column->reason_count ? total->members : 0;
    return column_is_summed(column) ? total->members - sums_column(total, column->index).counted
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
    for (size_t i = 0; i < columns->count; i++) {
        const struct column *column = columns->items[i];
        size_t lacking = lacking_threads(threads, column);
        if (!lacking || !has_reason(column, reason) ||
            (!reason && column->kind == COLUMN_OS && lacking == members))
            continue;
        TEXT_ADD(&names, names.length ? ", " : "", column->name);
        least = lacking < least ? lacking : least;
        most = lacking > most ? lacking : most;
    }
    if (!most)
        return;
    char *where = least == members ? must_copy("")
                                   : must_format(" in %s%zu of %s", least < most ? "up to " : "",
                                                 most, words_count(members, "thread").text);
    findings_add(findings, FINDING_WARNING, "missing", "No count of %s%s%s: %s", buffer,
                 cut_mark(&names), where, reason ? reason : "the record has none.");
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
    char buffer[LIST_SIZE];
    struct text list = TEXT_IN(buffer);
    for (size_t i = 0; i < columns->count; i++) {
        struct figure value = sums_value(&threads->total.sums, i);
        if (value.present && value.coverage < 1)
            TEXT_ADD(&list, list.length ? ", " : "", columns->items[i]->name, " ",
                     words_percent(value.coverage).text);
    }
    if (list.length)
        findings_add(findings, FINDING_WARNING, "estimated",
                     "Some counts are estimates, scaled up from the time for which they had a "
                     "counter. The least that any thread had: %s%s.",
                     buffer, cut_mark(&list));
}

static void find_region_doubts(struct findings *findings, const struct view *regions)
{
    char unclosed_buffer[LIST_SIZE / 8];
    char sampled_buffer[LIST_SIZE / 8];
    struct text unclosed = TEXT_IN(unclosed_buffer);
    struct text sampled = TEXT_IN(sampled_buffer);
    for (size_t i = 0; i < regions->row_count; i++) {
        const struct row *row = regions->rows[i];
        struct figure wall = sums_value(&row->sums, OS_WALL_NS);
        if (row->part->unclosed)
            TEXT_ADD(&unclosed, unclosed.length ? ", " : "", row->label);
        if (wall.marks & MARK_ESTIMATED)
            TEXT_ADD(&sampled, sampled.length ? ", " : "", row->label, " ",
                     wall.coverage < 1 ? words_percent(wall.coverage).text
                                       : "in all calls, but not at all barriers");
    }
    if (unclosed.length)
        findings_add(findings, FINDING_WARNING, "unclosed_region",
                     "Regions that were still open when their thread ended: %s%s.", unclosed_buffer,
                     cut_mark(&unclosed));
    if (sampled.length)
        findings_add(findings, FINDING_WARNING, "sampled_region",
                     "Short regions are estimated from a share of their calls: %s%s.",
                     sampled_buffer, cut_mark(&sampled));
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
    find_unrecorded_time(findings, threads);
    find_missing(findings, threads);
    find_estimates(findings, threads);
    find_region_doubts(findings, regions);
    if (model->window.set)
        describe_window(findings, model);
}
