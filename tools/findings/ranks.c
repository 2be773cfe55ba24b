/* Findings about the balance of MPI ranks. */
#include "tools/findings/rule.h"
#include "tools/output/words.h"

static const double UNEVEN = 1.2; /* max over mean */

static void find_uneven_ranks(struct findings *findings, const struct evidence *evidence,
                              void *state)
{
    (void)state;
    const struct view *ranks = evidence->ranks;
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

const struct rule uneven_ranks_rule = {.find = find_uneven_ranks};
