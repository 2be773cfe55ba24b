#include "preload/regions/ticks.h"

#include <pthread.h>
#include <stdbool.h>

#include "base/clock.h"

/* The rate is kept as a fraction with this many bits, as floating point would raise its flags. */
enum { RATE_SHIFT = 32 };
/* After this long, the rate is right to a few parts in a million. */
#define SETTLED_NS (20 * NS_PER_MS)

struct moment {
    uint64_t ticks;
    uint64_t ns;
};

static struct moment origin;
static atomic_bool has_origin;
static _Atomic uint64_t settled_rate;

/* Takes the tightest of a few tries, since the thread may lose its core between the two clocks. */
static struct moment read_both_clocks(void)
{
    struct moment best = {0};
    uint64_t best_gap = UINT64_MAX;
    for (int try = 0; try < 3; try++) {
        uint64_t before = ticks_now();
        uint64_t ns = clock_ns(CLOCK_MONOTONIC);
        uint64_t gap = ticks_now() - before;
        if (gap < best_gap) {
            best = (struct moment){before + gap / 2, ns};
            best_gap = gap;
        }
    }
    return best;
}

void ticks_prepare(void)
{
    /* The lock is taken only under the state lock, so fork and signal handlers find it free. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (has_origin)
        return;
    pthread_mutex_lock(&lock);
    if (!has_origin)
        origin = read_both_clocks();
    has_origin = true;
    pthread_mutex_unlock(&lock);
}

static uint64_t ns_per_tick(void)
{
    if (settled_rate)
        return settled_rate;
    struct moment now = read_both_clocks();
    uint64_t elapsed_ns = now.ns - origin.ns + 1;
    uint64_t rate = ((__uint128_t)elapsed_ns << RATE_SHIFT) / (now.ticks - origin.ticks + 1) + 1;
    if (elapsed_ns > SETTLED_NS)
        settled_rate = rate;
    return rate;
}

uint64_t ticks_to_ns(uint64_t ticks)
{
    return (uint64_t)((__uint128_t)ticks * ns_per_tick() >> RATE_SHIFT);
}

uint64_t ticks_from_ns(uint64_t ns)
{
    return (uint64_t)(((__uint128_t)ns << RATE_SHIFT) / ns_per_tick());
}

void ticks_follow_clock(void)
{
    if (has_origin && !settled_rate)
        origin = read_both_clocks();
}
