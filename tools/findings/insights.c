/* Findings about the program. Each needs counts that are whole and large enough to matter. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/system.h"
#include "tools/util/cli.h"

#include "tools/findings/findings.h"
#include "tools/output/words.h"

enum { MAX_PER_KIND = 3 };

static const double LEAST_CPU_NS = 20.0 * NS_PER_MS;
static const double UNEVEN = 1.2; /* max over mean */

const char *const finding_level_names[] = {"insight", "warning", "note"};

void findings_add(struct findings *findings, enum finding_level level, const char *kind,
                  const char *format, ...)
{
    va_list list;
    va_start(list, format);
    *APPEND(findings->items, findings->count) =
        (struct finding){level, kind, must_format_list(format, list)};
    va_end(list);
}

void findings_release(struct findings *findings)
{
    for (size_t i = 0; i < findings->count; i++)
        free(findings->items[i].text);
    free(findings->items);
    *findings = (struct findings){0};
}

static bool is_solid(struct figure value)
{
    return value.present && !(value.marks & MARK_PARTIAL);
}

static bool find_dominant_thread(struct findings *findings, const struct view *roles)
{
    const struct row *busiest = &roles->busiest;
    size_t threads = roles->total.threads;
    struct figure total = sums_value(&roles->total.sums, OS_CPU_NS);
    struct figure share = figure_ratio(sums_value(&busiest->sums, OS_CPU_NS), total);
    if (threads < 2 || !is_solid(share) || total.number < LEAST_CPU_NS || share.number <= 2.0 / 3)
        return false;
    findings_add(findings, FINDING_INSIGHT, "dominant_thread",
                 "One thread does most of the work: %s (tid %" PRId64
                 ") has %s of the CPU time of %s.",
                 busiest->label, busiest->tid, words_value(share, UNIT_PERCENT).text,
                 words_count(threads, "thread").text);
    return true;
}

static void find_uneven_roles(struct findings *findings, const struct view *roles)
{
    const struct column *cpu = roles->model->columns.items[OS_CPU_NS];
    for (size_t i = 0; i < roles->row_count; i++) {
        const struct row *row = roles->rows[i];
        struct spread spread = sums_spread(&row->sums, OS_CPU_NS);
        /* Main threads are different processes, which have no reason to be alike. */
        if (row->has_main_thread || !is_solid(spread.max_over_mean) ||
            spread.max_over_mean.number < 1.5 || spread.max.number < LEAST_CPU_NS ||
            view_share(roles, row, cpu).number < 1.0 / MAX_PER_KIND)
            continue;
        findings_add(findings, FINDING_INSIGHT, "uneven_role",
                     "The %s of %s share their work unevenly: the busiest, %s (tid %" PRId64
                     "), has %s of CPU time, %.1f times their mean.",
                     words_count(row->threads, "thread").text, row->label, row->leader->name,
                     row->leader->tid, words_value(spread.max, UNIT_TIME).text,
                     spread.max_over_mean.number);
    }
}

static void find_costly_step(struct findings *findings, const struct view *roles)
{
    const struct model *model = roles->model;
    const struct image *image = roles->busiest.image;
    struct figure cpu = sums_value(&roles->busiest.sums, OS_CPU_NS);
    struct figure share = figure_ratio(cpu, sums_value(&roles->total.sums, OS_CPU_NS));
    if (!is_solid(share) || cpu.number < LEAST_CPU_NS || !image->file_hash)
        return;
    /* It is a build if one program runs on several files. */
    for (size_t i = 0; i < model->image_count; i++) {
        const struct image *other = model->images[i];
        if (other->program != image->program || !other->file_hash ||
            other->file_hash == image->file_hash)
            continue;
        const char *file = image_command(model, image)->file;
        findings_add(findings, FINDING_INSIGHT, "costly_step",
                     "The busiest thread is that of %s (pid %" PRId64
                     ") on %s: %s, %s of the CPU time.",
                     image->program, image->process->pid, file ? path_tail(file) : "?",
                     words_value(cpu, UNIT_TIME).text, words_value(share, UNIT_PERCENT).text);
        return;
    }
}

static void find_uneven_ranks(struct findings *findings, const struct view *ranks)
{
    struct contrast contrast = view_contrast(ranks, ranks->model->columns.items[OS_CPU_NS]);
    const struct spread *spread = &contrast.spread;
    if (!is_solid(spread->max_over_mean) || spread->max_over_mean.number < UNEVEN ||
        spread->max.number < LEAST_CPU_NS)
        return;
    findings_add(findings, FINDING_INSIGHT, "uneven_ranks",
                 "Rank %s on %s has %s of CPU time, %.1f times the mean of %s.",
                 contrast.most->label, contrast.most->image->process->host,
                 words_value(spread->max, UNIT_TIME).text, spread->max_over_mean.number,
                 words_count(contrast.row_count, "rank").text);
}

static void find_queueing(struct findings *findings, const struct view *roles)
{
    struct figure queued = sums_value(&roles->total.sums, OS_RUN_QUEUE_NS);
    struct figure cpu = sums_value(&roles->total.sums, OS_CPU_NS);
    if (!queued.present || !is_solid(cpu) || queued.number < 5 * LEAST_CPU_NS ||
        queued.number < cpu.number / 4)
        return;
    findings_add(findings, FINDING_INSIGHT, "waiting_for_core",
                 "Threads waited %s for a core, beside %s of running: more threads were ready than "
                 "cores were free.",
                 words_value(queued, UNIT_TIME).text, words_value(cpu, UNIT_TIME).text);
}

static int compare_savings(const void *left, const void *right)
{
    double a = (*(const struct row *const *)left)->region->saving_ns.number;
    double b = (*(const struct row *const *)right)->region->saving_ns.number;
    return (a < b) - (a > b);
}

static void find_uneven_regions(struct findings *findings, const struct view *regions)
{
    const struct row **rows = must_allocate(regions->row_count, sizeof(struct row *));
    for (size_t i = 0; i < regions->row_count; i++)
        rows[i] = regions->rows[i];
    qsort(rows, regions->row_count, sizeof(struct row *), compare_savings);
    struct figure elapsed = model_elapsed(regions->model);
    for (size_t i = 0; i < regions->row_count && i < MAX_PER_KIND; i++) {
        struct figure saving = rows[i]->region->saving_ns;
        struct spread spread = sums_spread(&rows[i]->sums, OS_CPU_NS);
        struct figure share = figure_ratio(saving, elapsed);
        if (!is_solid(saving) || saving.number < NS_PER_MS || spread.max_over_mean.number < 1.1 ||
            (share.present && share.number < 0.02))
            continue;
        findings_add(findings, FINDING_INSIGHT, "uneven_region",
                     "The OpenMP region %s is out of balance: its threads work from %s to %s. "
                     "Balance would save about %s%s%s%s.",
                     rows[i]->label, words_value(spread.min, UNIT_TIME).text,
                     words_value(spread.max, UNIT_TIME).text, words_value(saving, UNIT_TIME).text,
                     share.present ? ", " : "",
                     share.present ? words_value(share, UNIT_PERCENT).text : "",
                     share.present ? " of the run" : "");
    }
    free(rows);
}

void findings_add_insights(struct findings *findings, const struct view *roles,
                           const struct view *ranks, const struct view *regions)
{
    find_uneven_regions(findings, regions);
    if (!find_dominant_thread(findings, roles))
        find_uneven_roles(findings, roles);
    find_costly_step(findings, roles);
    find_uneven_ranks(findings, ranks);
    find_queueing(findings, roles);
}
