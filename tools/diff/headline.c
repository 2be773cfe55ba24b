#include "tools/diff/headline.h"

#include <math.h>

#include "tools/diff/noise.h"
#include "tools/util/cli.h"

/* With more noise than this, the interval of a ratio is too lopsided to be written with a ±. */
static const double MOST_EVEN_NOISE = 0.5;

/* `2.46 ± 0.17`, with a third decimal where two would show no noise. */
static struct words with_interval(double times, struct figure relative_noise)
{
    double noise = times * relative_noise.number;
    int decimals = noise < 0.005 ? 3 : 2;
    struct words words;
    snprintf(words.text, sizeof(words.text), "%.*f ± %.*f", decimals, times, decimals, noise);
    return words;
}

static char *name_faster(const struct side *slow, const struct side *fast)
{
    struct summary slow_time = side_elapsed(slow);
    struct summary fast_time = side_elapsed(fast);
    struct speedup speedup = speedup_between(&slow_time, &fast_time);
    double times = speedup.factor.number;
    if (speedup.noise.number <= MOST_EVEN_NOISE)
        return must_format("%s is %s times faster than %s", fast->name,
                           with_interval(times, speedup.noise).text, slow->name);
    double least = floor(100 * speedup_at_least(&slow_time, &fast_time)) / 100;
    return must_format("%s is about %.1f times faster than %s, and at least %.2f times", fast->name,
                       times, slow->name, least);
}

char *headline_write(const struct side *old, const struct side *new)
{
    struct summary old_time = side_elapsed(old);
    struct summary new_time = side_elapsed(new);
    struct speedup speedup = speedup_between(&old_time, &new_time);
    if (speedup.beyond_noise)
        return speedup.factor.number > 1 ? name_faster(old, new) : name_faster(new, old);
    if (speedup.noise.number > MOST_EVEN_NOISE)
        return must_format("The times vary too much to tell %s from %s; more repeats would help",
                           new->name, old->name);
    return must_format("No difference beyond the noise: %s takes %s times as long as %s", new->name,
                       with_interval(1 / speedup.factor.number, speedup.noise).text, old->name);
}
