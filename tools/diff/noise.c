#include "tools/diff/noise.h"

#include <math.h>

#include "base/array.h"

/* Student's t at 97.5%, to within 1%. */
static double t_quantile(double freedom)
{
    static const double exact[] = {12.706, 4.303, 3.182, 2.776, 2.571, 2.447};
    size_t below = freedom < 1 ? 1 : (size_t)freedom;
    if (below >= ARRAY_LENGTH(exact))
        return 1.96 + 2.37 / freedom + 3.2 / (freedom * freedom);
    /* Its logarithm is nearly linear in 1 / freedom. */
    double share = (1 - (double)below / freedom) * (double)(below + 1);
    return exact[below - 1] * pow(exact[below] / exact[below - 1], share);
}

struct figure noise_of_difference(const struct summary *a, const struct summary *b)
{
    if (!a->deviation.present && !b->deviation.present)
        return (struct figure){0};
    const struct summary *series[] = {a, b};
    double variance = 0;
    double weight = 0;
    double freedom = 1;
    for (size_t i = 0; i < ARRAY_LENGTH(series); i++) {
        const struct summary *known = series[i]->deviation.present ? series[i] : series[1 - i];
        double part = known->deviation.number * known->deviation.number / (double)series[i]->runs;
        freedom = (double)known->runs - 1;
        variance += part;
        weight += part * part / freedom;
    }
    if (a->deviation.present && b->deviation.present && weight > 0)
        freedom = variance * variance / weight;
    return figure_real(t_quantile(freedom) * sqrt(variance), 0);
}

static struct summary relative_to_mean(struct summary summary)
{
    summary.deviation = figure_ratio(summary.deviation, summary.mean);
    return summary;
}

/* Whether `slow` exceeds `fast` by more than the noise, even if that took `factor` times as long.
 */
static bool is_slower(const struct summary *slow, struct summary fast, double factor)
{
    fast.deviation.number *= factor;
    struct figure noise = noise_of_difference(slow, &fast);
    return noise.present && slow->mean.number - factor * fast.mean.number > noise.number;
}

struct speedup speedup_between(const struct summary *old_time, const struct summary *new_time)
{
    if (old_time->mean.number <= 0 || new_time->mean.number <= 0)
        return (struct speedup){0};
    /* The relative errors of a ratio's two terms add up as those of a difference do. */
    struct summary relative[] = {relative_to_mean(*old_time), relative_to_mean(*new_time)};
    return (struct speedup){.factor = figure_ratio(old_time->mean, new_time->mean),
                            .noise = noise_of_difference(&relative[0], &relative[1]),
                            .beyond_noise = is_slower(old_time, *new_time, 1) ||
                                            is_slower(new_time, *old_time, 1)};
}

double speedup_at_least(const struct summary *slow, const struct summary *fast)
{
    enum { HALVINGS = 50 };
    double sure = 1;
    double unsure = slow->mean.number / fast->mean.number;
    for (int i = 0; i < HALVINGS; i++) {
        double middle = (sure + unsure) / 2;
        if (is_slower(slow, *fast, middle))
            sure = middle;
        else
            unsure = middle;
    }
    return sure;
}
