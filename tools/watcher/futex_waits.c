/*
 * The operation and the expected value settle most cases:
 *
 *   FUTEX_WAIT         2           a mutex of glibc's; in musl also a condition or a join
 *   FUTEX_WAIT         top bit     a mutex or rwlock of musl's, or libgomp's mutex
 *   either             0           a condition or a semaphore, or an idle thread of Go's
 *   FUTEX_WAIT_BITSET  a tid       a join, which is not a private futex
 *   FUTEX_WAIT_BITSET  all bits    a parked Rust thread
 *
 * The rest, such as rwlocks and Rust's locks, are known by the functions that the stack returns to.
 * Python and the JVM build their locks on conditions, so those get a second look.
 */
#include "tools/watcher/futex_waits.h"

#include <fnmatch.h>
#include <linux/futex.h>

enum { CONTENDED = 2, LARGEST_TID = 4 * 1024 * 1024, STACK_WORDS = 128 };

struct caller {
    const char *pattern;
    enum os_column column;
};

static const struct caller native_callers[] = {
    {"*lock_contended*", OS_WAIT_MUTEX_NS},      {"*read_contended*", OS_WAIT_MUTEX_NS},
    {"*write_contended*", OS_WAIT_MUTEX_NS},     {"*pthread_rwlock_*", OS_WAIT_MUTEX_NS},
    {"*mutex_timedlock*", OS_WAIT_MUTEX_NS},     {"*mutex_clocklock*", OS_WAIT_MUTEX_NS},
    {"*Condvar*", OS_WAIT_CONDITION_NS},         {"*pthread_cond_*", OS_WAIT_CONDITION_NS},
    {"*sem_*wait*", OS_WAIT_CONDITION_NS},       {"*pthread_*join*", OS_WAIT_CONDITION_NS},
    {"*pthread_barrier*", OS_WAIT_CONDITION_NS}, {NULL, OS_WAIT_OTHER_NS},
};

/* `Parker` serves java.util.concurrent, whose locks and idle pools look alike. */
static const struct caller jvm_callers[] = {
    {"ObjectMonitor::[Ee]nter*", OS_WAIT_MUTEX_NS},
    {"ObjectMonitor::[Rr]eenter*", OS_WAIT_MUTEX_NS},
    {"ObjectMonitor::wait*", OS_WAIT_CONDITION_NS},
    {"JavaThread::sleep*", OS_WAIT_SLEEP_NS},
    {"os::sleep*", OS_WAIT_SLEEP_NS},
    {"Parker::park*", OS_WAIT_OTHER_NS},
    {"*Monitor::*[Ww]ait*", OS_WAIT_CONDITION_NS},
    {"*Semaphore::*wait*", OS_WAIT_CONDITION_NS},
    {NULL, OS_WAIT_OTHER_NS},
};

static const struct caller *match(const struct caller *callers, const char *function)
{
    for (; function && callers->pattern; callers++) {
        if (fnmatch(callers->pattern, function, 0) == 0)
            return callers;
    }
    return NULL;
}

/*
 * Looks up the stack for the first return into one of `callers`. With `jvm`, only that library's
 * frames count. It keeps frame pointers, which tell a live frame from what an old call has left.
 */
static enum os_column column_by_callers(const struct blocked_call *call,
                                        struct address_space *space, const struct caller *callers,
                                        const struct loaded_file *jvm)
{
    uint64_t stack[STACK_WORDS];
    size_t count = address_space_read(space, call->sp, stack, sizeof(stack)) / sizeof(*stack);
    const struct caller *found =
        jvm ? NULL : match(callers, address_space_function(space, call->pc));
    bool has_jvm_frames = false;
    for (size_t i = 0; i < count && !found; i++) {
        uint64_t place = call->sp + i * sizeof(*stack);
        bool follows_frame_pointer = i && stack[i - 1] - place < sizeof(stack) * 8;
        if (jvm && (stack[i] < jvm->start || stack[i] >= jvm->end))
            continue;
        has_jvm_frames = true;
        if (!jvm || follows_frame_pointer)
            found = match(callers, address_space_function(space, stack[i]));
    }
    if (found)
        return found->column;
    return jvm && count && !has_jvm_frames ? OS_WAIT_CONDITION_NS : OS_WAIT_OTHER_NS;
}

static bool is_glibc_mutex(const struct blocked_call *call, struct address_space *space)
{
    const struct loaded_file *file = address_space_file_at(space, call->pc);
    if (file && (strncmp(file->name, "libc.so.6", strlen("libc.so.6")) == 0 ||
                 fnmatch("libpthread*", file->name, 0) == 0))
        return true;
    /* In a static program, a mutex is known by its owner or its count of users. */
    uint32_t words[4] = {0};
    address_space_read(space, call->arguments[0], words, sizeof(words));
    return (words[2] && words[2] <= LARGEST_TID && words[3]) ||
           match((struct caller[]){{"*lll_lock_wait*", 0}, {0}},
                 address_space_function(space, call->pc));
}

static enum os_column column_by_call(const struct blocked_call *call, struct address_space *space)
{
    int operation = (int)call->arguments[1] & FUTEX_CMD_MASK;
    bool is_private = call->arguments[1] & FUTEX_PRIVATE_FLAG;
    uint32_t value = (uint32_t)call->arguments[2];
    if (operation == FUTEX_LOCK_PI)
        return OS_WAIT_MUTEX_NS;
    if (!value)
        return OS_WAIT_CONDITION_NS;
    if (operation == FUTEX_WAIT && value == CONTENDED && is_glibc_mutex(call, space))
        return OS_WAIT_MUTEX_NS;
    if (operation == FUTEX_WAIT && value > INT32_MAX && value != UINT32_MAX)
        return OS_WAIT_MUTEX_NS;
    if (operation == FUTEX_WAIT_BITSET && value == UINT32_MAX)
        return OS_WAIT_CONDITION_NS;
    if (!is_private && value > CONTENDED + 1 && value <= LARGEST_TID)
        return OS_WAIT_CONDITION_NS;
    return column_by_callers(call, space, native_callers, NULL);
}

/* The GIL's mutex and conditions are the only ones that Python waits on within this variable. */
static bool is_gil(struct address_space *space, uint64_t address)
{
    const struct loaded_file *file = address_space_file_at(space, address);
    const char *name =
        file && strstr(file->name, "python") ? address_space_variable(space, address) : NULL;
    return name && strcmp(name, "_PyRuntime") == 0;
}

struct wait futex_wait_of(const struct blocked_call *call, struct address_space *space)
{
    address_space_refresh(space, call->pc);
    uint64_t address = call->arguments[0];
    if (is_gil(space, address))
        return (struct wait){OS_WAIT_MUTEX_NS, LOCK_GIL, 0};
    enum os_column column = column_by_call(call, space);
    const struct loaded_file *jvm = address_space_jvm(space);
    /* Each Java thread sleeps on a condition of its own, which does not show the monitor. */
    if (jvm && column == OS_WAIT_CONDITION_NS)
        return (struct wait){column_by_callers(call, space, jvm_callers, jvm), LOCK_MONITOR, 0};
    return (struct wait){column, LOCK_MUTEX, address};
}
