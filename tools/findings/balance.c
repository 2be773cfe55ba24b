/* Findings about work that is shared unevenly among threads. */
#include <inttypes.h>
#include <stdlib.h>

#include "tools/findings/rule.h"
#include "tools/output/words.h"
#include "tools/util/cli.h"

enum { MOST_REGIONS = 3 };

/*
 * A thread's share of all the CPU time that the run may have used. Work that is in no row counts
 * against it, so that a lost process cannot overturn a finding.
 */
static struct figure safe_share(const struct view *roles, struct figure cpu)
{
    struct figure total = sums_value(&roles->total.sums, OS_CPU_NS);
    total.number += roles->model->losses.cpu_ns;
    return figure_ratio(cpu, total);
}

/* Whether its program has another thread that does notable work, or has the same role and could. */
static bool has_peers(const struct view *roles)
{
    const struct row *busiest = &roles->busiest;
    int64_t busiest_ns = sums_column(&busiest->sums, OS_CPU_NS).sum;
    for (size_t i = 0; i < roles->row_count; i++) {
        const struct row *role = roles->rows[i];
        if (strcmp(role->key, busiest->key) != 0) {
            if (role->image->program == busiest->image->program &&
                !is_helper_role(&role->sums, busiest_ns))
                return true;
            continue;
        }
        /* An idle thread is a peer only if it is known to have the same job. */
        int64_t others_ns = sums_column(&role->sums, OS_CPU_NS).sum - busiest_ns;
        if (role->threads > 1 &&
            (!role->group->may_differ_in_job || !is_idle_beside(others_ns, busiest_ns)))
            return true;
    }
    return false;
}

static bool find_dominant_thread(struct findings *findings, const struct view *roles)
{
    const struct row *busiest = &roles->busiest;
    struct figure cpu = sums_value(&busiest->sums, OS_CPU_NS);
    struct figure total = sums_value(&roles->total.sums, OS_CPU_NS);
    struct figure share = safe_share(roles, cpu);
    if (roles->total.threads < 2 || !is_solid(share) || total.number < LEAST_CPU_NS ||
        share.number <= 2.0 / 3 || model_may_lack_any_amount(roles->model) || !has_peers(roles))
        return false;
    findings_add(
        findings, FINDING_INSIGHT, "dominant_thread",
        "One thread does most of the work: %s (tid %" PRId64 ") has %s of the CPU time of %s.",
        busiest->label, busiest->tid, words_value(figure_ratio(cpu, total), UNIT_PERCENT).text,
        words_count(roles->total.threads, "thread").text);
    return true;
}

/* Threads that come and go, as with one for each request, have no reason to be alike. */
static bool live_side_by_side(const struct row *role)
{
    /* Workers that start together are peers, however early the lighter ones finish. */
    if (role->group->latest_start_ns < role->group->earliest_end_ns)
        return true;
    struct figure mean = sums_spread(&role->sums, OS_WALL_NS).mean;
    return !mean.present || mean.number >= (double)(role->end_ns - role->start_ns) / 2;
}

struct workers {
    size_t count;
    double mean_cpu_ns;
};

/* A pool may hold a thread with another job, such as x264's lookahead, or a spare one. */
static struct workers working_threads(const struct group *role)
{
    struct workers workers = {0};
    double sum_ns = 0;
    for (size_t i = 0; i < role->cpu_time_count; i++) {
        if (is_idle_beside(role->cpu_times_ns[i], role->leader->cpu_ns))
            continue;
        workers.count++;
        sum_ns += (double)role->cpu_times_ns[i];
    }
    workers.mean_cpu_ns = sum_ns / (double)workers.count;
    return workers;
}

static void find_uneven_role(struct findings *findings, const struct view *roles,
                             const struct row *role)
{
    struct figure most = sums_spread(&role->sums, OS_CPU_NS).max;
    if (role->group->may_differ_in_job || role->has_summed_threads || !is_solid(most) ||
        most.number < LEAST_CPU_NS ||
        safe_share(roles, sums_value(&role->sums, OS_CPU_NS)).number < 1.0 / 3 ||
        !live_side_by_side(role))
        return;
    struct workers workers = working_threads(role->group);
    double ratio = most.number / workers.mean_cpu_ns;
    if (ratio < 1.5)
        return;
    const struct leader *leader = role->group->leader;
    findings->cites_range[BY_NAME] = true;
    findings_add(
        findings, FINDING_INSIGHT, "uneven_role",
        "The %s of %s share their work unevenly: the busiest, %s (tid %" PRId64
        "), has %s of CPU time, %.1f times their mean.",
        words_count(workers.count, workers.count < role->threads ? "working thread" : "thread")
            .text,
        role->label, leader->name, leader->tid, words_value(most, UNIT_TIME).text, ratio);
}

static void find_uneven_threads(struct findings *findings, const struct evidence *evidence,
                                void *state)
{
    (void)state;
    const struct view *roles = evidence->roles;
    /* In an OpenMP program, these two findings have already named the cause. */
    if (findings_have(findings, "serial_openmp") || findings_have(findings, "uneven_region") ||
        find_dominant_thread(findings, roles))
        return;
    for (size_t i = 0; i < roles->row_count; i++)
        find_uneven_role(findings, roles, roles->rows[i]);
}

const struct rule uneven_threads_rule = {.find = find_uneven_threads};

static void find_costly_step(struct findings *findings, const struct evidence *evidence,
                             void *state)
{
    (void)state;
    const struct model *model = evidence->model;
    const struct view *roles = evidence->roles;
    const struct image *image = roles->busiest.image;
    struct figure cpu = sums_value(&roles->busiest.sums, OS_CPU_NS);
    struct figure share = figure_ratio(cpu, sums_value(&roles->total.sums, OS_CPU_NS));
    if (!is_solid(share) || cpu.number < LEAST_CPU_NS || !image->file_hash ||
        roles->model->losses.cpu_ns > cpu.number || model_may_lack_any_amount(roles->model))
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

const struct rule costly_step_rule = {.find = find_costly_step};

static int compare_savings(const void *left, const void *right)
{
    double a = (*(const struct row *const *)left)->part->saving_ns.number;
    double b = (*(const struct row *const *)right)->part->saving_ns.number;
    return (a < b) - (a > b);
}

static void find_uneven_region(struct findings *findings, const struct model *model,
                               const struct row *region)
{
    struct figure saving = region->part->saving_ns;
    struct spread spread = sums_spread(&region->sums, OS_CPU_NS);
    struct figure share = figure_ratio(saving, model_elapsed(model));
    if (!is_solid(saving) || saving.number < NS_PER_MS || spread.max_over_mean.number < 1.1 ||
        (share.present && share.number < 0.02))
        return;
    findings->cites_range[BY_REGION] = true;
    const struct leader *late = region->part->late;
    int64_t rank = late->image->rank;
    char *place = rank == NO_RANK ? must_copy("") : must_format(", rank %" PRId64, rank);
    findings_add(findings, FINDING_INSIGHT, "uneven_region",
                 "The OpenMP region %s is out of balance: its threads work from %s to %s, and the "
                 "late one is %s (tid %" PRId64 "%s). Balance would save about %s%s%s%s.",
                 region->label, words_value(spread.min, UNIT_TIME).text,
                 words_value(spread.max, UNIT_TIME).text, late->name, late->tid, place,
                 words_value(saving, UNIT_TIME).text, share.present ? ", " : "",
                 share.present ? words_value(share, UNIT_PERCENT).text : "",
                 share.present ? " of the run" : "");
    free(place);
}

static void find_uneven_regions(struct findings *findings, const struct evidence *evidence,
                                void *state)
{
    (void)state;
    const struct view *regions = evidence->regions;
    const struct row **rows = must_allocate(regions->row_count, sizeof(struct row *));
    for (size_t i = 0; i < regions->row_count; i++)
        rows[i] = regions->rows[i];
    qsort(rows, regions->row_count, sizeof(struct row *), compare_savings);
    for (size_t i = 0; i < regions->row_count && i < MOST_REGIONS; i++)
        find_uneven_region(findings, evidence->model, rows[i]);
    free(rows);
}

const struct rule uneven_regions_rule = {.find = find_uneven_regions};
