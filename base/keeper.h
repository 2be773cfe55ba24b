/*
 * How this process keeps the descriptors that the counters and the record open. The command keeps
 * them as they come. The shim installs a keeper that hides them from the measured program.
 */
#ifndef THREADSTAT_KEEPER_H
#define THREADSTAT_KEEPER_H

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/system.h"
#include "base/text.h"

enum descriptor_kind {
    DESCRIPTOR_FILE,
    DESCRIPTOR_COUNTER,
    DESCRIPTOR_LENT, /* a library knows the number, so it can be lost but not moved */
};

/* Closed when zeroed, since 0 is never ours. It must stay at its address while open. */
struct descriptor {
    atomic_int fd;
    atomic_ushort readers;
    /* The rest is for the keeper's own use. */
    uint8_t kind;
    atomic_bool marked;
    uint64_t identity;
};

/* Every function is async-signal-safe. */
struct keeper {
    /* These bracket the time from an open until its number is adopted or closed. They nest. */
    void (*borrow_begin)(void);
    void (*borrow_end)(void);
    /* Takes over `fd`, and returns 0 or -errno. A negative `fd` is an error to pass on. */
    int (*adopt)(struct descriptor *descriptor, long fd, enum descriptor_kind kind);
    /* The number, or -EBADF if it is no longer open on the file that was adopted. */
    int (*verify)(struct descriptor *descriptor);
    void (*close)(struct descriptor *descriptor);
    /* Forgets a lent descriptor that its user is about to close. */
    void (*disown)(struct descriptor *descriptor);
    /* Lets a file that we often write be verified without fstat, which is slow on NFS. */
    void (*mark)(struct descriptor *descriptor);
    /* Tells those who wait for a long job that it is still moving. */
    void (*note_progress)(void);
    /*
     * Runs `job` where it can open a file although every number is taken. The job may be on another
     * thread, whose stack ends at `stack_end`. NULL if the keeper has no such means.
     */
    void (*run_with_room)(void (*job)(void *), void *argument, char *stack_end);
    /*
     * Runs `job` on a large stack, and returns false without memory for one. NULL if the caller's
     * stack will do.
     */
    bool (*run_on_large_stack)(void (*job)(void *argument, struct text *scratch), void *argument);
};

/* The plain keeper, until another is assigned. That must happen before anything is opened. */
extern struct keeper keeper;

/* NULL, or where this thread adds up what it reads for us. The kernel counts that as its input. */
extern THREAD_LOCAL uint64_t *bytes_read_for_us;

static inline long read_for_us(long fd, void *buffer, size_t size)
{
    long length = SYSTEM_CALL(SYS_read, fd, buffer, size);
    if (bytes_read_for_us && length > 0)
        *bytes_read_for_us += (uint64_t)length;
    return length;
}

/* Does not verify. A keeper that moves the descriptor waits for the readers. */
static inline long descriptor_read(struct descriptor *descriptor, void *buffer, size_t size)
{
    descriptor->readers++;
    int fd = descriptor->fd;
    long length = fd ? read_for_us(fd, buffer, size) : -EBADF;
    descriptor->readers--;
    return length;
}

/* Reads a small file such as those in /proc, and ends it with NUL. Returns its length or -errno. */
long read_small_file(const char *path, char *buffer, size_t size);

#endif
