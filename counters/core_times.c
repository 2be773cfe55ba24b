#include "counters/core_times.h"

#include "base/system.h"

/* Groups are read one after the other, so the times of different kinds never quite add up. */
static uint64_t allowed_skew_ns(uint64_t enabled_ns)
{
    return 20 * NS_PER_US + enabled_ns / 200;
}

static uint64_t sum_of_kinds(const uint64_t *of_kind)
{
    uint64_t sum = 0;
    for (size_t kind = 1; kind <= MAX_CORE_TYPES; kind++)
        sum += of_kind[kind];
    return sum;
}

/*
 * The kernel does not tell the time on a kind of core, but it is at least that of the group which
 * ran longest there. Any time beyond those went on other groups' turns, or else to another user.
 */
struct core_times core_times_of(const struct plan *plan, const uint64_t *slots, uint64_t enabled_ns)
{
    struct core_times times = {.on_kind_ns = {enabled_ns}};
    uint64_t *longest_ns = times.on_kind_ns;
    uint64_t other_turns_ns[1 + MAX_CORE_TYPES] = {0};
    size_t kinds_visited = 0;
    for (size_t i = 0; i < plan->group_count; i++) {
        unsigned kind = plan->groups[i].core_kind;
        uint64_t running_ns = slots[plan->groups[i].first_slot + GROUP_RUNNING_NS];
        if (!kind || !running_ns)
            continue;
        if (running_ns >= slots[plan->groups[i].first_slot + GROUP_ENABLED_NS])
            times.only_kind = kind;
        kinds_visited += !longest_ns[kind];
        other_turns_ns[kind] += running_ns < longest_ns[kind] ? running_ns : longest_ns[kind];
        longest_ns[kind] = running_ns > longest_ns[kind] ? running_ns : longest_ns[kind];
    }
    times.skew_ns = kinds_visited > 1 ? allowed_skew_ns(enabled_ns) : 0;
    uint64_t known_ns = sum_of_kinds(longest_ns);
    if (times.only_kind || known_ns + times.skew_ns >= enabled_ns)
        return times;

    times.guessed = !sum_of_kinds(other_turns_ns);
    const uint64_t *weights = times.guessed ? longest_ns : other_turns_ns;
    uint64_t total_weight = sum_of_kinds(weights);
    for (size_t kind = 1; kind <= MAX_CORE_TYPES && total_weight; kind++)
        times.on_kind_ns[kind] +=
            (uint64_t)((__uint128_t)(enabled_ns - known_ns) * weights[kind] / total_weight);
    return times;
}
