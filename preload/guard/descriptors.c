#include "preload/guard/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/perf_event.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "base/sparse.h"
#include "base/system.h"
#include "preload/guard/state_lock.h"
#include "preload/guard/workspace.h"

/* Above what select can use, and low enough that fork does not copy a large table. */
enum { USUAL_LOWEST_NUMBER = 1024, ROOMY_LIMIT = 1280 };
/* For libc's own opens, as in getaddrinfo or dlopen, which we cannot make room for on demand. */
enum { RESERVE = 8 };
/* A file's signal for asynchronous I/O. It is never sent, and glibc denies this one to programs. */
enum { MARK = 33 };

/* Set in an owner's address while it closes the number, which another thread can then be given. */
#define CLOSING ((uintptr_t)1)

static struct sparse owners;
static atomic_int lowest_number = INT_MAX; /* of all that were ever ours */
static atomic_int highest_number;
static atomic_int crowded_from = INT_MAX;
static atomic_int known_limit = INT_MAX; /* as of our latest descriptor */
static atomic_int latest_given;          /* to the program; every lower number was taken then */

static struct descriptor *owner_of(int fd)
{
    if (fd < lowest_number || fd > highest_number)
        return NULL;
    return (struct descriptor *)(sparse_get(&owners, (size_t)fd) & ~CLOSING);
}

static bool identify(int fd, uint64_t *identity)
{
    struct stat status = {0};
    if (SYSTEM_CALL(SYS_fstat, fd, &status) < 0)
        return false;
    *identity = status.st_ino ^ (uint64_t)status.st_dev << 40;
    return true;
}

/* Returns the number of a registered copy of `fd`, or a negative errno. */
static int copy_high(struct descriptor *descriptor, int fd)
{
    int limit = numbers_limit();
    if (known_limit != limit)
        known_limit = limit;
    int lowest = limit >= ROOMY_LIMIT ? USUAL_LOWEST_NUMBER : limit < 6 ? 3 : limit / 2;
    long copy = SYSTEM_CALL(SYS_fcntl, fd, F_DUPFD_CLOEXEC, lowest);
    if (copy < 0)
        return copy == -EINVAL ? -EMFILE : (int)copy;

    /* The last eighth stays free, so that the program can grow before it costs us our counters. */
    bool is_counter = descriptor->kind == DESCRIPTOR_COUNTER;
    bool crowds = is_counter && copy >= limit - limit / 8;
    if (is_counter && crowded_from != limit - RESERVE)
        crowded_from = limit - RESERVE;
    atomic_uintptr_t *owner = crowds ? NULL : sparse_word(&owners, (size_t)copy);
    if (!owner) {
        SYSTEM_CALL(SYS_close, copy);
        return -EMFILE;
    }
    uintptr_t previous = atomic_exchange(owner, (uintptr_t)descriptor);
    struct descriptor *closed_unseen = previous & CLOSING ? NULL : (void *)previous;
    int number = (int)copy;
    if (closed_unseen && closed_unseen != descriptor)
        atomic_compare_exchange_strong(&closed_unseen->fd, &number, 0);
    for (int seen = lowest_number; seen > copy;)
        atomic_compare_exchange_weak(&lowest_number, &seen, (int)copy);
    for (int seen = highest_number; seen < copy;)
        atomic_compare_exchange_weak(&highest_number, &seen, (int)copy);
    return (int)copy;
}

int descriptor_copy(struct descriptor *descriptor, int fd, enum descriptor_kind kind)
{
    descriptor->kind = (uint8_t)kind;
    descriptor->marked = false;
    if (kind != DESCRIPTOR_COUNTER && !identify(fd, &descriptor->identity))
        return -EBADF;
    descriptors_borrow_begin();
    int copy = copy_high(descriptor, fd);
    descriptor->fd = copy < 0 ? 0 : copy;
    descriptors_borrow_end();
    return copy < 0 ? copy : 0;
}

int descriptor_adopt(struct descriptor *descriptor, long fd, enum descriptor_kind kind)
{
    if (fd < 0)
        return (int)fd;
    int error = descriptor_copy(descriptor, (int)fd, kind);
    if (error != -EBADF)
        SYSTEM_CALL(SYS_close, fd);
    return error;
}

void descriptor_mark(struct descriptor *descriptor)
{
    descriptor->marked = SYSTEM_CALL(SYS_fcntl, descriptor->fd, F_SETSIG, MARK) == 0;
}

static void unregister(struct descriptor *descriptor, int fd)
{
    /* Once the number is closed, another thread may already have registered it again. */
    atomic_uintptr_t *owner = sparse_word(&owners, (size_t)fd);
    uintptr_t expected = (uintptr_t)descriptor | (*owner & CLOSING);
    atomic_compare_exchange_strong(owner, &expected, 0);
}

void descriptor_disown(struct descriptor *descriptor)
{
    int fd = atomic_exchange(&descriptor->fd, 0);
    if (fd)
        unregister(descriptor, fd);
}

bool descriptor_matches(const struct descriptor *descriptor, int fd)
{
    uint64_t identity = 0;
    if (descriptor->marked)
        return SYSTEM_CALL(SYS_fcntl, fd, F_GETSIG) == MARK;
    /* Only a counter answers this. The program's own would have to be at the very same number. */
    if (descriptor->kind == DESCRIPTOR_COUNTER)
        return SYSTEM_CALL(SYS_ioctl, fd, PERF_EVENT_IOC_ID, &identity) == 0;
    return identify(fd, &identity) && identity == descriptor->identity;
}

int descriptor_verify(struct descriptor *descriptor)
{
    int fd = descriptor->fd;
    if (fd && descriptor_matches(descriptor, fd))
        return fd;
    /* Another thread may be opening it again by now. */
    if (fd && atomic_compare_exchange_strong(&descriptor->fd, &fd, 0))
        unregister(descriptor, fd);
    return -EBADF;
}

/* Gives up the current number, for `next` or for none. */
static void replace_number(struct descriptor *descriptor, int next)
{
    int fd = atomic_exchange(&descriptor->fd, next);
    for (int naps = 0; descriptor->readers && naps < LONG_WAIT_NAPS; naps++)
        state_lock_nap();
    if (fd) {
        *sparse_word(&owners, (size_t)fd) |= CLOSING;
        SYSTEM_CALL(SYS_close, fd);
        unregister(descriptor, fd);
    }
}

void descriptor_close(struct descriptor *descriptor)
{
    if (descriptor_verify(descriptor) > 0)
        replace_number(descriptor, 0);
}

void descriptors_become_keeper(void)
{
    keeper = (struct keeper){
        .borrow_begin = descriptors_borrow_begin,
        .borrow_end = descriptors_borrow_end,
        .adopt = descriptor_adopt,
        .verify = descriptor_verify,
        .mark = descriptor_mark,
        .note_progress = state_lock_note_progress,
        .close = descriptor_close,
        .disown = descriptor_disown,
        .run_with_room = numbers_run_with_room,
        .run_on_large_stack = workspace_run,
    };
}

long descriptors_next(unsigned first)
{
    long lowest = lowest_number;
    for (long fd = first > lowest ? first : lowest; fd <= highest_number; fd++) {
        struct descriptor *owner = owner_of((int)fd);
        if (owner && descriptor_verify(owner) == fd)
            return fd;
    }
    return -1;
}

bool descriptors_close_all(enum descriptor_kind kind)
{
    bool closed = false;
    if (kind == DESCRIPTOR_COUNTER)
        crowded_from = INT_MAX;
    for (int fd = highest_number; fd >= lowest_number; fd--) {
        struct descriptor *owner = owner_of(fd);
        if (owner && owner->kind == kind) {
            descriptor_close(owner);
            closed = true;
        }
    }
    return closed;
}

bool descriptors_take_room(enum descriptor_kind kind)
{
    int limit = numbers_limit();
    for (int fd = highest_number < limit ? highest_number : limit - 1; fd >= lowest_number; fd--) {
        struct descriptor *owner = owner_of(fd);
        if (owner && owner->kind == kind)
            return true;
    }
    return false;
}

bool descriptors_block(int count)
{
    long given = latest_given;
    long lowest_ahead = given < lowest_number ? lowest_number : given + 1;
    long ours_ahead = highest_number >= lowest_ahead ? highest_number - lowest_ahead + 1 : 0;
    long last_needed = given + count + (given + count >= lowest_ahead ? ours_ahead : 0);
    return last_needed >= known_limit - RESERVE && last_needed >= numbers_limit() - RESERVE;
}

bool descriptors_crowd(int fd)
{
    atomic_store_explicit(&latest_given, fd, memory_order_relaxed);
    if (fd < crowded_from)
        return false;
    int from = numbers_limit() - RESERVE;
    crowded_from = fd < from ? from : INT_MAX;
    return fd >= from;
}

void descriptors_forget_other_threads(void)
{
    numbers_forget_other_threads();
    for (int fd = highest_number; fd >= lowest_number; fd--) {
        struct descriptor *owner = owner_of(fd);
        if (owner && owner->readers)
            owner->readers = 0;
    }
}

bool descriptors_may_hide(int fd)
{
    return owner_of(fd) || numbers_are_borrowed();
}

/* Counters and /proc files are all that we borrow numbers for while other threads run. */
static bool could_be_borrowed(int fd)
{
    struct statfs system = {0};
    return SYSTEM_CALL(SYS_fstatfs, fd, &system) < 0 || system.f_type == ANON_INODE_FS_MAGIC ||
           system.f_type == PROC_SUPER_MAGIC;
}

bool descriptors_hide(int fd)
{
    if (!owner_of(fd) && !could_be_borrowed(fd))
        return false;
    if (!descriptors_share_table())
        return false;
    struct lock_scope scope;
    state_lock_alone(&scope);
    struct descriptor *owner = owner_of(fd);
    bool hidden =
        owner ? descriptor_verify(owner) == fd : SYSTEM_CALL(SYS_fcntl, fd, F_GETFD) == -EBADF;
    state_unlock(&scope);
    return hidden;
}

static void move_away(int fd)
{
    struct lock_scope scope;
    state_lock_alone(&scope);
    struct descriptor *owner = owner_of(fd);
    if (owner && descriptor_verify(owner) == fd) {
        int copy = owner->kind == DESCRIPTOR_LENT ? 0 : copy_high(owner, fd);
        replace_number(owner, copy < 0 ? 0 : copy);
    } else if (owner) {
        unregister(owner, fd);
    }
    state_unlock(&scope);
}

uint32_t descriptors_vacate(int fd)
{
    for (;;) {
        uint32_t ticket = numbers_claim(CLAIM_CHOSEN);
        if (!owner_of(fd) || !descriptors_share_table())
            return ticket;
        /* Those under the state lock may be waiting for us. */
        numbers_release(CLAIM_CHOSEN, ticket);
        move_away(fd);
    }
}
