/* The system call that a thread is blocked in, and what we make of it. */
#ifndef THREADSTAT_WATCHER_BLOCKED_CALL_H
#define THREADSTAT_WATCHER_BLOCKED_CALL_H

#include "record/waits.h"

/* From the thread's `syscall` file. */
struct blocked_call {
    long number; /* -1 if it is blocked outside a system call */
    uint64_t arguments[6];
    uint64_t sp, pc;
};

struct wait {
    enum os_column column;
    /* For OS_WAIT_MUTEX_NS, as in struct lock_waits. */
    enum lock_kind lock;
    uint64_t address;
};

#endif
