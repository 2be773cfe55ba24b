/*
 * A thread's view on its own running counters and on real time, which regions, OpenMP, library
 * calls and the API share. It starts from zero when the thread first needs it, and stands still in
 * a pause. Only the thread itself uses it, unless a function says otherwise.
 */
#ifndef THREADSTAT_COUNTER_VIEW_H
#define THREADSTAT_COUNTER_VIEW_H

#include "preload/guard/state_lock.h"
#include "preload/include/threadstat.h"
#include "preload/lifecycle/features.h"
#include "preload/regions/counter_reader.h"
#include "preload/regions/ticks.h"
#include "preload/state/process.h"

/* The view's time at its start. So 0 can stand for no time. */
enum { FIRST_TICK = 1 };

struct counter_view {
    volatile bool busy; /* against signal handlers */

    /* These change only under the state lock, so that the last writer finds them whole. */
    bool paused;
    uint64_t left_out_ticks;
    uint64_t frozen_ticks;
    uint64_t warm_ticks;
    struct reading *left_out;
    struct reading *frozen;
    struct reading *warm; /* the view when `delay` ended, or zeros */

    struct counter_reader reader;
    unsigned region_columns;   /* the OS_BITs that regions get */
    struct sampling *sampling; /* what its meters share, or NULL */
    struct arena arena;        /* for all that the view's users keep until the thread ends */
};

/* The calling thread's, or NULL. */
extern THREAD_LOCAL struct counter_view *this_view;

/* Makes the view if there is none. Returns 0 or a THREADSTAT_ERROR. */
int view_prepare(void);

/* Takes the view for one call, if that needs no preparation. */
static inline bool view_enter_quickly(struct counter_view *view)
{
    if (process.phase != PHASE_RUNNING || view->busy)
        return false;
    view->busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    return true;
}

/* Takes `this_view` for one call. Returns 0 or a THREADSTAT_ERROR. */
static inline int view_enter(void)
{
    int error = this_view && process.phase == PHASE_RUNNING ? THREADSTAT_OK : view_prepare();
    if (error || this_view->busy)
        return error ? error : THREADSTAT_ERROR_BUSY;
    this_view->busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    return THREADSTAT_OK;
}

static inline void view_leave(struct counter_view *view)
{
    atomic_signal_fence(memory_order_seq_cst);
    view->busy = false;
}

/* Any thread may ask, under the state lock. */
static inline uint64_t view_ticks(const struct counter_view *view)
{
    return view->paused ? view->frozen_ticks : ticks_now() - view->left_out_ticks;
}

ALWAYS_INLINE void view_read_inline(struct counter_view *view, struct reading *reading,
                                    unsigned columns, enum edge edge)
{
    if (view->paused) {
        readings_copy(reading, view->frozen);
        reading->os_unread |= OS_ALL & ~(columns | OS_CLOCKS);
        return;
    }
    counter_reader_read(&view->reader, reading, columns, edge);
    reading_subtract(&run.plan, reading, view->left_out);
}

void view_read(struct counter_view *view, struct reading *reading, unsigned columns,
               enum edge edge);

struct view_moment {
    struct reading *counts;
    uint64_t ticks;
};

/*
 * From any thread, under the state lock: fills `reading` with the view at `raw`, a recent reading
 * of the thread's counter set, and returns it with the view's time then.
 */
struct view_moment view_at(const struct counter_view *view, const struct reading *raw,
                           struct reading *reading);

/* The time alone. */
uint64_t view_ticks_at(const struct counter_view *view, const struct reading *raw);

/* Under the state lock. The first returns false if it was paused already. */
bool view_pause(struct counter_view *view);
void view_resume(struct counter_view *view);

/* Work of ours, such as touching new memory, that no region or set is to count. */
struct own_work {
    struct lock_scope scope;
    bool paused_here;
};

/* For a caller that has entered the view. The state lock is held in between. */
void own_work_begin(struct counter_view *view, struct own_work *work);
void own_work_end(struct counter_view *view, const struct own_work *work);

/*
 * The same for a caller that has not, and for work that may not hold the state lock. Pass the first
 * one's result to the second.
 */
bool own_work_begin_unlocked(void);
void own_work_end_unlocked(bool began);

extern struct feature regions_feature;

#endif
