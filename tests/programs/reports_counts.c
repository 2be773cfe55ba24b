/* Exits with 0 if the kernel reports the counts of a child that has ended, as the watcher needs. */
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "work.h"

int main(void)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .size = sizeof(attr),
                                   .config = PERF_COUNT_SW_DUMMY,
                                   .exclude_kernel = 1};
    /* This one keeps the kernel from swapping the child's events with ours. */
    CHECK(syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0) >= 0);
    attr.inherit = attr.inherit_stat = 1;
    int fd = (int)syscall(SYS_perf_event_open, &attr, 0, sched_getcpu(), -1, 0);
    struct perf_event_mmap_page *ring =
        mmap(NULL, 2 * (size_t)getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    CHECK(ring != MAP_FAILED);
    if (fork() == 0)
        _exit(0);
    wait(NULL);
    return ring->data_head == 0;
}
