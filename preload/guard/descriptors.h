/*
 * The shim's descriptors: close-on-exec, at high numbers, and hidden from the program. Open, use
 * and close them under the state lock, unless a function says otherwise. All is async-signal-safe.
 */
#ifndef THREADSTAT_DESCRIPTORS_H
#define THREADSTAT_DESCRIPTORS_H

#include "base/keeper.h"
#include "preload/guard/numbers.h"

/* Makes this module the keeper of all that the counters and the record open. Call it first. */
void descriptors_become_keeper(void);

/* Keeps a copy of `fd`. Returns 0 or a negative errno; -EMFILE when we would crowd the program. */
int descriptor_copy(struct descriptor *descriptor, int fd, enum descriptor_kind kind);
/* The same for a borrowed `fd`, which it closes. A negative `fd` is an error to pass on. */
int descriptor_adopt(struct descriptor *descriptor, long fd, enum descriptor_kind kind);
/*
 * For a file that we opened, and often write: lets it be checked without fstat, which makes NFS
 * flush the file, Lustre ask its servers, and a local file system update the inode at the next
 * write.
 */
void descriptor_mark(struct descriptor *descriptor);

/*
 * The number, or -EBADF. Checks that it is still the file that we opened: a raw system call can
 * close it unseen.
 */
int descriptor_verify(struct descriptor *descriptor);
/* Whether `fd` is open on the file that this descriptor is or last was. */
bool descriptor_matches(const struct descriptor *descriptor, int fd);
void descriptor_close(struct descriptor *descriptor);
/* Forgets a lent descriptor that its user is about to close. */
void descriptor_disown(struct descriptor *descriptor);

/* With the state lock alone. Returns whether it closed any. */
bool descriptors_close_all(enum descriptor_kind kind);
/* Whether closing that kind would help the program, which may have lowered its limit past us. */
bool descriptors_take_room(enum descriptor_kind kind);
/* In a forked child. */
void descriptors_forget_other_threads(void);

/* For the interposers, outside the state lock. */

/* Whether a call on `fd` needs a closer look. A few instructions. */
bool descriptors_may_hide(int fd);
/* Whether `fd` is ours, and so closed as far as the program knows. */
bool descriptors_hide(int fd);
/* With the state lock alone: our lowest number from `first` on, or -1. */
long descriptors_next(unsigned first);
/* Claims `fd` for a dup2, as CLAIM_CHOSEN. Until its release, the number is not ours. */
uint32_t descriptors_vacate(int fd);
/* Whether the program, having got `fd`, is about to run out while we hold counters. Quick. */
bool descriptors_crowd(int fd);
/* Whether ours may keep the program from getting `count` more. Usually quick. */
bool descriptors_block(int count);

#endif
