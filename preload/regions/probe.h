/*
 * A thread's view on its own running counters: readings that start from zero, stand still in a
 * pause, and cost as few system calls as may be. For the owner, unless a function says otherwise.
 */
#ifndef THREADSTAT_PROBE_H
#define THREADSTAT_PROBE_H

#include "counters/user_read.h"
#include "preload/state/run.h"
#include "preload/state/thread_pool.h"

/* The events are read nearest to what is measured, so that little of ours is in them. */
enum edge { EDGE_BEGIN, EDGE_END };

/* When a group was last read through its descriptor, and its time enabled then. */
struct group_answer {
    uint64_t wall_ns;
    uint64_t enabled_ns;
};

struct probe {
    struct counter_set *counters;
    struct user_pages *pages;
    struct group_answer *answers;
    unsigned region_columns;    /* the OS_BITs that regions get */
    bool warming_up;            /* at the latest reading */
    struct run_queue run_queue; /* not the set's, which may assume a young thread's to be zero */
    uint64_t cpu_clock_lead_ns; /* over the first group's time enabled */
    uint64_t latest_cpu_ns;

    /* These change only under the state lock, so that the last writer finds them whole. */
    bool paused;
    struct reading *left_out;
    struct reading *frozen;
    struct reading *warm; /* the view when `delay` ended */
};

/* Memory for a reading, with its pages touched; or NULL. */
struct reading *probe_new_reading(struct arena *arena);
void probe_copy(struct reading *to, const struct reading *from);
void probe_clear(struct reading *reading);

/* `later` minus `earlier`. Two threads' or two methods' readings may cross, so it stops at zero. */
void probe_span(struct reading *span, const struct reading *later, const struct reading *earlier);

/* The same on top of `before`, which may be NULL. */
static inline void probe_add_span(struct reading *sum, const struct reading *before,
                                  const struct reading *later, const struct reading *earlier)
{
    const char *failure = later->failure ? later->failure : earlier->failure;
    sum->os_unread = later->os_unread | earlier->os_unread | (before ? before->os_unread : 0);
    sum->os_failed = later->os_failed | earlier->os_failed | (before ? before->os_failed : 0);
    sum->failure = before && before->failure ? before->failure : failure;
    for (size_t slot = 0, count = run.plan.slot_count; slot < count; slot++) {
        uint64_t difference = later->slots[slot] - earlier->slots[slot];
        sum->slots[slot] =
            (before ? before->slots[slot] : 0) + ((int64_t)difference < 0 ? 0 : difference);
    }
}

/* As `reading_value`, for readings that PAPI had no part in. */
struct value probe_value(const struct reading *reading, size_t column);

/* Gives a zeroed probe its memory, or returns false. */
bool probe_create(struct probe *probe, struct arena *arena);
/* Under the state lock. The probe starts paused, at zero. */
void probe_open(struct probe *probe, struct thread *thread);
void probe_close(struct probe *probe);

/* `columns` holds the OS_BITs that are wanted. */
void probe_read(struct probe *probe, struct reading *reading, unsigned columns, enum edge edge);
/* From any thread, with the state lock alone: the view at a reading of the thread's counter set. */
void probe_convert(const struct probe *probe, struct reading *view, const struct reading *raw);

/* Under the state lock. Returns false if it was paused already. */
bool probe_pause(struct probe *probe);
void probe_resume(struct probe *probe);

#endif
