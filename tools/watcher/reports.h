/* What the kernel reports of the threads that have inherited our events, and the rings it uses. */
#ifndef THREADSTAT_WATCHER_REPORTS_H
#define THREADSTAT_WATCHER_REPORTS_H

#include "counters/kernel.h"
#include "tools/watcher/watch.h"

enum report_kind { REPORT_BIRTH, REPORT_NAME, REPORT_EXEC, REPORT_END, REPORT_COUNT };

struct report_count {
    uint64_t value;
    uint64_t running_ns;
};

struct kernel_report {
    enum report_kind kind;
    uint64_t time_ns;
    pid_t pid, tid;
    union {
        pid_t creator;
        char name[THREAD_NAME_SIZE];
        struct {
            size_t counter;            /* as the groups number their descriptors */
            struct report_count count; /* on one CPU */
        };
    };
};

/* An event that counts nothing, and what the attributes of an event that reports start as. */
extern const struct counter_spec reports_dummy;
extern const struct perf_event_attr reports_attributes;

/* In place of a counter's number: the event that reports starts, names and ends. */
enum { REPORTS_TRACKER = -1 };

/* Makes the rings if they are not there yet. Returns the number of CPUs, or 0 on failure. */
size_t reports_prepare(struct watch *watch);
/* Whether this kernel reports the counts of a thread that has ended. */
bool reports_bring_counts(const struct watch *watch);
/* Whether a new thread needs counters of its own, as soon as we can open them. */
bool reports_are_urgent(const struct watch *watch);
/* False for a CPU that is offline. */
bool reports_cover(const struct watch *watch, size_t cpu);
/* Sends an event's reports to its ring. Returns 0 or -errno. */
int reports_connect(const struct watch *watch, size_t cpu, long counter, int fd);

/* What has come since the last call, in order of time. Valid until the next. */
const struct kernel_report *reports_read(struct watch *watch, size_t *count);
bool reports_were_lost(const struct watch *watch);
/* Descriptors that become readable when reports are waiting, and how many there are. */
const struct pollfd *reports_wakers(const struct watch *watch, size_t *count);
void reports_release(struct watch *watch);

#endif
