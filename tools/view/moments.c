#include "tools/view/moments.h"

#include <math.h>
#include <stdlib.h>

#include "tools/util/cli.h"

union number {
    int64_t whole;
    double real;
};

/* Welford's running mean and sum of squared deviations. */
struct moments {
    union number min, max;
    double mean_over_min; /* so that counts beyond 53 bits keep their differences */
    double squares;
    uint32_t count;
    uint8_t marks;
    bool has_fractions;
};

/* A long double holds any count exactly. */
static long double widen(union number number, bool is_real)
{
    return is_real ? number.real : (long double)number.whole;
}

static union number narrow(long double number, bool is_real)
{
    return is_real ? (union number){.real = (double)number}
                   : (union number){.whole = (int64_t)number};
}

static void moments_add(struct moments *moments, struct figure value, uint32_t times)
{
    long double number = value.whole ? (long double)value.integer : value.number;
    long double min = moments->count ? widen(moments->min, moments->has_fractions) : number;
    long double max = moments->count ? widen(moments->max, moments->has_fractions) : number;
    long double step = number - min - moments->mean_over_min;
    long double shift = step * times / (moments->count + times);
    moments->squares += (double)(step * shift * moments->count);
    moments->mean_over_min =
        (double)(moments->mean_over_min + shift + (number < min ? min - number : 0));
    moments->count += times;
    moments->marks |= value.marks;
    moments->has_fractions |= !value.whole;
    moments->min = narrow(number < min ? number : min, moments->has_fractions);
    moments->max = narrow(number > max ? number : max, moments->has_fractions);
}

static struct moments moments_of(const struct observations *observations, size_t quantity)
{
    return quantity < observations->size ? observations->moments[quantity] : (struct moments){0};
}

size_t observations_count(const struct observations *observations, size_t quantity)
{
    return moments_of(observations, quantity).count;
}

void observations_add(struct observations *observations, size_t quantity, struct figure value)
{
    if (!value.present)
        return;
    if (quantity >= observations->size) {
        observations->moments = must_extend(observations->moments, observations->size, quantity + 1,
                                            sizeof(struct moments));
        observations->size = quantity + 1;
    }
    moments_add(&observations->moments[quantity], value, 1);
}

static struct figure moments_value(const struct moments *moments, union number number)
{
    return moments->has_fractions ? figure_real(number.real, moments->marks)
                                  : figure_whole(number.whole, moments->marks);
}

struct summary observations_summary(const struct observations *observations, size_t quantity,
                                    size_t zeros, unsigned marks)
{
    struct moments moments = moments_of(observations, quantity);
    if (!moments.count)
        return (struct summary){0};
    moments.marks |= marks;
    if (zeros)
        moments_add(&moments, figure_whole(0, 0), (uint32_t)zeros);
    struct summary summary = {.min = moments_value(&moments, moments.min),
                              .max = moments_value(&moments, moments.max),
                              .runs = moments.count};
    summary.mean = moments.squares == 0
                       ? summary.min
                       : figure_real(summary.min.number + moments.mean_over_min, moments.marks);
    if (moments.count > 1)
        summary.deviation = figure_real(sqrt(moments.squares / (moments.count - 1)), moments.marks);
    return summary;
}

void observations_release(struct observations *observations)
{
    free(observations->moments);
}
