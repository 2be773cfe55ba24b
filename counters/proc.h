/*
 * Reading /proc. Async-signal-safe. Files are opened through the keeper, so the shim calls
 * all of this under its state lock.
 */
#ifndef THREADSTAT_PROC_H
#define THREADSTAT_PROC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    THREAD_NAME_SIZE = 16,
    PROC_PATH_SIZE = 80,
    PROC_TITLE_SIZE = 256,
    PROC_STATUS_SIZE = 32 * 1024
};

/*
 * In place of a tid: the process's own directory, which is the quickest to reach. There `stat` and
 * `io` add up all threads, and the other files are the main thread's.
 */
enum { PROC_MAIN_THREAD = -1 };

/* A thread of any process. When zeroed, it is the caller. */
struct proc_task {
    pid_t pid; /* 0 for the caller's process */
    pid_t tid;
    /* For a caller that keeps files open: does the work of `proc_read`. May be NULL. */
    long (*read)(const struct proc_task *task, const char *file, char *buffer, size_t size);
};

/*
 * For a task that shares the memory of process `pid` without being one of its threads. From now on,
 * that is "the caller's process" wherever the calling task names a thread.
 */
void proc_act_for(pid_t pid);
bool proc_acts_for_other(void);

void proc_path(const struct proc_task *task, const char *file, char path[PROC_PATH_SIZE]);
/* Reads one of the thread's files, and ends it with NUL. Returns its length or -errno. */
long proc_read(const struct proc_task *task, const char *file, char *buffer, size_t size);

struct proc_stat {
    char name[THREAD_NAME_SIZE];
    char state;
    bool is_exiting;
    pid_t parent;
    unsigned thread_count;
    int exit_signal; /* what the parent gets; 0 for none */
    int last_cpu;
    int wait_status; /* of a zombie */
    uint64_t minor_faults;
    uint64_t major_faults;
    uint64_t user_ticks;
    uint64_t system_ticks;
    uint64_t start_ticks;
    uint64_t stack_start; /* changes at each exec; 0 if we may not know it */
};

bool proc_read_stat(const struct proc_task *task, struct proc_stat *stat);
/* When the thread began, on the monotonic clock and to within a tick. */
uint64_t proc_start_ns(const struct proc_stat *stat);

/* All are zero for a thread that has yet to run, and on a kernel that does not keep them. */
struct proc_schedule {
    uint64_t cpu_ns; /* up to a tick behind, while the thread is on a core */
    uint64_t run_queue_ns;
    uint64_t turns;
};

bool proc_read_schedule(const struct proc_task *task, struct proc_schedule *schedule);
bool proc_read_name(const struct proc_task *task, char name[THREAD_NAME_SIZE]);

/* Of the thread's process, since its last exec. The thread must be alive. */
bool proc_read_peak_memory(const struct proc_task *task, uint64_t *bytes);
/*
 * Whether the process has written a title over its arguments, as servers do for `ps`. `first_word`
 * is the argv[0] that it started with. If that is NULL, a title is known by the spaces in it.
 */
bool proc_read_title(const struct proc_task *task, const char *first_word,
                     char title[PROC_TITLE_SIZE]);

/* The number in field `index`, from 0, of text that spaces separate. */
uint64_t proc_field(const char *text, unsigned index);
/* Finds the number after `label`. Leaves `number` alone if there is no such label. */
bool proc_status_number(const char *status, const char *label, uint64_t *number);

#endif
