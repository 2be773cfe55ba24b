#include "preload/regions/pace.h"

#include "base/hash.h"

/* Each of a thousand regions may be measured once before any of it is earned. */
enum { MOST_SAVED_NS = 1000000, MOST_OWED_NS = 10000000, CHANCES = 1024 };

uint64_t pace_spend(struct pace *pace, uint64_t cost_ns, uint64_t earning_ns, uint64_t now_ns)
{
    int64_t earned_ns = (int64_t)((now_ns - pace->updated_ns) / earning_ns);
    int64_t spent_ns = (pace->spent_ns > earned_ns ? pace->spent_ns - earned_ns : 0);
    spent_ns += (int64_t)cost_ns;
    pace->spent_ns =
        spent_ns < MOST_SAVED_NS + MOST_OWED_NS ? spent_ns : MOST_SAVED_NS + MOST_OWED_NS;
    pace->updated_ns = now_ns;
    if (pace->spent_ns <= MOST_SAVED_NS)
        return 0;
    pace->random = hash_word(pace->random + now_ns);
    uint64_t due_ns = (uint64_t)(pace->spent_ns - MOST_SAVED_NS) * earning_ns;
    return due_ns + due_ns * (pace->random % CHANCES) / CHANCES;
}

void recent_add(struct recent *recent, uint64_t ns, uint64_t count)
{
    enum { MEMORY_NS = 200000000 };
    recent->ns += ns;
    for (recent->count += count; recent->ns > MEMORY_NS; recent->count /= 2)
        recent->ns /= 2;
}
