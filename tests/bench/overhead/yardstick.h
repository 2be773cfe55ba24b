/* The simple shims that threadstat is timed against. Each counts four software events. */
#ifndef THREADSTAT_TESTS_YARDSTICK_H
#define THREADSTAT_TESTS_YARDSTICK_H

enum { EVENT_COUNT = 4 };

struct counting {
    int handles[EVENT_COUNT];
};

void counting_prepare(void);
void counting_start(struct counting *counting);
void counting_stop(struct counting *counting, long long counts[EVENT_COUNT]);

#endif
