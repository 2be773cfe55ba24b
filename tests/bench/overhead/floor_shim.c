/*
 * The least that the kernel allows: one group in each thread, read once. It has no OS columns,
 * guards no descriptor and survives no ending but the ordinary one.
 */
#include <linux/perf_event.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "tests/bench/overhead/yardstick.h"
#include "tests/programs/work.h"

void counting_prepare(void)
{
}

void counting_start(struct counting *counting)
{
    int *group = counting->handles;
    for (int i = 0; i < EVENT_COUNT; i++) {
        struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                       .size = sizeof(attr),
                                       .config = PERF_COUNT_SW_TASK_CLOCK + (unsigned)i,
                                       .read_format = PERF_FORMAT_GROUP,
                                       .disabled = i == 0,
                                       .exclude_kernel = 1};
        group[i] = (int)syscall(SYS_perf_event_open, &attr, 0, -1, i ? group[0] : -1, 0);
        CHECK(group[i] >= 0);
    }
    CHECK(ioctl(group[0], PERF_EVENT_IOC_ENABLE, 0) == 0);
}

void counting_stop(struct counting *counting, long long counts[EVENT_COUNT])
{
    long long answer[1 + EVENT_COUNT];
    CHECK(read(counting->handles[0], answer, sizeof(answer)) == sizeof(answer));
    memcpy(counts, answer + 1, EVENT_COUNT * sizeof(*counts));
    for (int i = EVENT_COUNT; i--;)
        close(counting->handles[i]);
}
