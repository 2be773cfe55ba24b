/* What the files of the watcher share: the run, and the processes and threads that it knows. */
#ifndef THREADSTAT_WATCHER_WATCH_H
#define THREADSTAT_WATCHER_WATCH_H

#include <poll.h>

#include "counters/placement.h"
#include "record/room.h"
#include "tools/util/map.h"
#include "tools/watcher/options.h"
#include "tools/watcher/quota.h"

#define NEVER UINT64_MAX

/* The files of a thread that we read often, and so keep open if we can. */
enum { KEPT_FILE_COUNT = 6 };

/* Hardware counters are scarce, and a thread never gets one twice. Software counters are not. */
enum counter_class { CLASS_SOFTWARE, CLASS_HARDWARE, CLASS_COUNT };

/* What /proc said of a thread. The counts are the kernel's, since the thread's birth. */
struct polled {
    uint64_t slots[OS_SLOT_LIMIT];
    unsigned known;          /* OS_BITs */
    uint64_t time_ns;        /* of the last poll, or 0 */
    uint64_t details_cpu_ns; /* the CPU time when the columns beyond `schedstat` were read */
    bool is_final;           /* it was read after its end */
};

/* Counters that we opened on the thread itself. They can be read at any time, even after its end.
 */
struct own_counters {
    struct descriptor *descriptors; /* NULL until the first is opened */
    bool is_open[CLASS_COUNT];
    const char *failure;
    bool is_refused; /* the kernel has taken them off a setuid program */
    bool waits_for_exec;
    uint64_t opened_at_cpu_ns;
    bool is_late; /* they missed some of the thread's work */
};

struct watched_thread {
    struct proc_task task; /* first, so that its `read` can find the rest */
    struct descriptor kept_files[KEPT_FILE_COUNT];
    struct watched_process *process;
    size_t index; /* among the process's threads */
    pid_t tid;    /* in the record; an exec can change the one in `task` */
    pid_t creator;
    char name[THREAD_NAME_SIZE];
    uint64_t start_ns; /* from when it is counted */
    uint64_t end_ns;   /* when the kernel said that it ended, or 0 */
    uint64_t gone_ns;  /* when a poll first missed it, or 0 */

    struct polled polled;
    uint64_t baseline[OS_SLOT_LIMIT];
    bool is_restarted;           /* so the baseline is not its birth */
    uint64_t sampled_cpu_ns;     /* or NEVER */
    struct placement *placement; /* or NULL */

    struct own_counters own;
    struct family *family; /* whose counters it has inherited, or NULL */
    uint64_t *inherited;   /* their slots, as they arrive after its end */
    size_t inherited_count;

    struct thread_waits *waits; /* belongs to waits.c */
};

struct watched_process {
    struct watch *watch;
    size_t index; /* among the watch's processes */
    struct line_owner owner;
    struct line_owner in_own_namespace; /* as the shim knew it, if by another pid; else zeros */
    pid_t ppid;
    unsigned image;
    bool first;
    /* If not, the shim counts it. We then only look for its children, and at its waits. */
    bool is_counted;
    bool is_command;    /* our child, which stays a zombie until we have had a last look */
    bool awaits_exec;   /* the shim has announced one, and is still there */
    bool may_load_shim; /* the shim is in its LD_PRELOAD, so its children are not ours unasked */
    bool had_shim;      /* in this program or an earlier one */
    bool had_children;
    bool has_execed;
    uint64_t seen_stack;   /* `stack_start` at the last scan */
    uint64_t judged_stack; /* the same, when we last looked for the shim in it */
    uint64_t start_ns;
    uint64_t end_ns; /* of the last thread to end so far */

    struct watched_thread **threads;
    size_t thread_count;

    char name[THREAD_NAME_SIZE];
    char *words; /* its arguments, as in /proc; or NULL */
    size_t words_size;
    bool words_are_stale;
    uint64_t exec_ns;   /* when they became so */
    char *title;        /* or NULL */
    bool is_announced;  /* by a process line */
    bool found_no_room; /* for that line */
    bool has_thread_lines;
    struct thread_sums sums;
    enum ending_kind how;
    int number;
    uint64_t peak_rss_bytes;
    bool peak_is_final;
    struct usage total_baseline, total; /* the kernel's, for the whole process */
    struct usage in_threads;            /* what its thread lines hold */
    struct usage excluded;              /* by `delay` */
};

/* The plan's groups, and behind them one of our own if none of those can serve as the base. */
struct counting {
    bool is_ready;
    struct plan plan;
    struct plan_group *groups;
    size_t group_count; /* 0 where perf_event is denied */
    size_t slot_count;
    size_t descriptor_count;
    bool has_class[CLASS_COUNT];
    const struct plan_group *base; /* gives the CPU time and the faults of a thread that is gone */
    size_t first_fault_slot;
    size_t fault_counters;  /* for minor faults, and perhaps for major ones */
    bool counts_all_faults; /* exactly, as the OS columns do */
};

/* All times are on the monotonic clock. */
struct watch {
    struct watch_options options;
    const struct settings *settings;
    char host[HOST_NAME_SIZE];
    uint64_t origin_ns;
    uint64_t origin_unix_ns;
    bool is_attached;
    bool shares_with_shim;
    bool is_warming_up; /* `delay` has not ended */
    bool needs_threads; /* also those of the processes that the shim counts */
    struct arena arena;
    struct counting counting;

    struct watched_process **processes;
    size_t process_count;
    size_t counted_count; /* of processes */
    struct map by_pid, by_tid;
    uint64_t last_birth_ns;   /* of a thread */
    uint64_t reports_read_ns; /* all of the kernel's reports from before then have been taken */

    struct family **families;
    size_t family_count;
    bool lacks_families; /* some thread that was there before us has none */
    struct reports *reports;
    void **feature_states;
    long descriptor_limit;
    long descriptors_used;
    struct descriptor listener; /* for the shim's notices */
    struct pollfd *wakers;
    size_t waker_count;

    struct record_file file;
    struct text lines;
    uint64_t lost_records; /* that no line has owned up to yet */
    struct quota quota;
};

static inline uint64_t earlier(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t later(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* By how much `a` is more than `b`, or 0. */
static inline uint64_t excess(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

/* For the record. */
static inline uint64_t watch_time_ns(const struct watch *watch, uint64_t monotonic_ns)
{
    return excess(monotonic_ns, watch->origin_ns);
}

static inline uint64_t watch_unix_ns(const struct watch *watch, uint64_t monotonic_ns)
{
    return watch->origin_unix_ns + watch_time_ns(watch, monotonic_ns);
}

/* NULL if we do not know it. */
struct watched_process *watch_find_process(const struct watch *watch, pid_t pid);
struct watched_thread *watch_find_thread(const struct watch *watch, pid_t tid);
void watch_set_ending(struct watched_process *process, int wait_status);

enum { WATCH_LONGEST_LINE = 512 * 1024 };

/* Where to encode one line. It is written before the watcher next sleeps. */
struct text *watch_next_line(struct watch *watch);
/* Returns as `record_file_append` does. */
int watch_flush(struct watch *watch);
void watch_clear_lines(struct watch *watch);
/* From here on the record may refuse lines, so those that matter are written one by one. */
bool watch_is_short_of_room(const struct watch *watch);

/* Makes the watcher do a round of its work whenever `fd` can be read. */
void watch_wake_on(struct watch *watch, int fd);
void watch_forget_waker(struct watch *watch, int fd);

/* Takes from the budget of descriptors. What is not `essential` leaves half of it to what is. */
bool watch_take_descriptors(struct watch *watch, size_t count, bool essential);
void watch_return_descriptors(struct watch *watch, size_t count);

/* The time that the calling thread has spent on a core, for pacing its work. */
uint64_t watch_cpu_ns(void);

/* Once it has no processes left. */
void watch_release(struct watch *watch);

#endif
