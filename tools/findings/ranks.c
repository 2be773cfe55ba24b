/* Findings about the balance of MPI ranks. */
#include "tools/findings/rule.h"
#include "tools/output/words.h"
#include "tools/view/mpi.h"

static const double UNEVEN = 1.2;        /* max over mean */
static const double LEAST_SAVING = 0.05; /* of the late rank's CPU time */

static bool is_uneven(const struct spread *spread)
{
    return is_solid(spread->max_over_mean) && spread->max_over_mean.number >= UNEVEN &&
           spread->max.number >= LEAST_CPU_NS;
}

static void judge_compute_time(struct findings *findings, const struct model *model,
                               const struct mpi_balance *balance)
{
    struct figure share = figure_ratio(balance->saving_ns, model_elapsed(model));
    /* Not of the run's real time, which on a crowded machine is mostly spent queued. */
    double cpu_ns = sums_spread(&balance->latest->sums, OS_CPU_NS).max.number;
    if (!is_uneven(&balance->compute_ns) || !share.present ||
        balance->saving_ns.number < LEAST_SAVING * cpu_ns)
        return;
    findings_cite(findings, model->columns.optional[OS_MPI_NS]);
    findings_add(findings, FINDING_INSIGHT, "uneven_ranks",
                 "Rank %s on %s is late: it computes for %s, %.1f times the mean of %s, while rank "
                 "%s spends %s of its time in MPI. Balance would save about %s, %s of the run.",
                 balance->latest->label, balance->latest->image->process->host,
                 words_value(balance->compute_ns.max, UNIT_TIME).text,
                 balance->compute_ns.max_over_mean.number,
                 words_count(balance->rank_count, "rank").text, balance->earliest->label,
                 words_value(rank_time(balance->earliest).mpi_share, UNIT_PERCENT).text,
                 words_value(balance->saving_ns, UNIT_TIME).text,
                 words_value(share, UNIT_PERCENT).text);
}

static void judge_cpu_time(struct findings *findings, const struct view *ranks)
{
    struct contrast contrast = view_contrast(ranks, ranks->model->columns.items[OS_CPU_NS]);
    const struct spread *spread = &contrast.spread;
    if (!is_uneven(spread) ||
        ranks->model->losses.cpu_ns > spread->max.number - spread->mean.number)
        return;
    findings_add(findings, FINDING_INSIGHT, "uneven_ranks",
                 "Rank %s on %s has %s of CPU time, %.1f times the mean of %s.",
                 contrast.most->label, contrast.most->image->process->host,
                 words_value(spread->max, UNIT_TIME).text, spread->max_over_mean.number,
                 words_count(contrast.row_count, "rank").text);
}

static void find_uneven_ranks(struct findings *findings, const struct evidence *evidence,
                              void *state)
{
    (void)state;
    const struct model *model = evidence->model;
    if (model->rank_count < 2)
        return;
    struct mpi_balance balance = mpi_balance(evidence->ranks);
    if (mpi_is_untimed(model))
        findings_add(
            findings, FINDING_NOTE, "ranks_not_judged",
            "The ranks' balance is not judged. A rank that waits in MPI spins, so CPU time "
            "says little without the time in MPI.");
    else if (balance.rank_count)
        judge_compute_time(findings, model, &balance);
    else if (!model->columns.optional[OS_MPI_NS] || view_is_of_parts(evidence->ranks))
        judge_cpu_time(findings, evidence->ranks);
}

const struct rule uneven_ranks_rule = {.find = find_uneven_ranks};
