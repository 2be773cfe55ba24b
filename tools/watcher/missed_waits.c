#include "tools/watcher/missed_waits.h"

#include <math.h>

#include "tools/watcher/watch.h"

enum { RUNNING_POLLS_PER_CHECK = 16, STANDARD_ERRORS = 3 };

#define MOST_MISSED_PER_WAIT_NS (100 * NS_PER_US)

bool missed_waits_count_poll(struct missed_waits *missed, bool is_blocked, uint64_t weight)
{
    missed->poll_count++;
    missed->all_weight += weight;
    missed->blocked_weight += is_blocked ? weight : 0;
    return !is_blocked && missed->running_count++ % RUNNING_POLLS_PER_CHECK == 0;
}

/* Of the time since the last reading. */
static double missed_share(const struct missed_waits *missed, const struct proc_schedule *schedule,
                           uint64_t now_ns)
{
    uint64_t wall_ns = later(excess(now_ns, missed->since_ns), 1);
    uint64_t ready_ns = excess(schedule->cpu_ns, missed->schedule.cpu_ns) +
                        excess(schedule->run_queue_ns, missed->schedule.run_queue_ns);
    double blocked = (double)excess(wall_ns, ready_ns) / (double)wall_ns;
    double unseen = blocked - (double)missed->blocked_weight / (double)missed->all_weight;
    /* The kernel adds a wait for a core only when it is over, so a long one looks like blocking. */
    uint64_t most_ns = excess(schedule->turns, missed->schedule.turns) * MOST_MISSED_PER_WAIT_NS;
    unseen = fmin(unseen, (double)most_ns / (double)wall_ns);
    double chance = STANDARD_ERRORS * sqrt(blocked * (1 - blocked) / (double)missed->poll_count);
    return unseen > chance ? unseen : 0;
}

uint64_t missed_waits_check(struct missed_waits *missed, const struct proc_schedule *schedule,
                            uint64_t now_ns)
{
    double share = missed->since_ns ? missed_share(missed, schedule, now_ns) : 0;
    uint64_t weight = (uint64_t)(share * (double)missed->all_weight);
    if (weight || !missed->since_ns)
        *missed =
            (struct missed_waits){.since_ns = now_ns, .schedule = *schedule, .running_count = 1};
    return weight;
}
