/* The `waits` line: what the watcher's polls found a thread blocked on. */
#ifndef THREADSTAT_RECORD_WAITS_H
#define THREADSTAT_RECORD_WAITS_H

#include <sys/types.h>

#include "base/text.h"
#include "config/columns.h"

#define FIELD_WAITS_UNIX_NS "unix_ns"
#define FIELD_WAITS_POLLS "polls"
#define FIELD_WAITS_WITHHELD "withheld"
#define FIELD_WAITS_LOCKS "locks"
#define FIELD_LOCK_ADDRESS "address"
#define FIELD_LOCK_SYMBOL "symbol"
#define FIELD_LOCK_KIND "kind"

enum lock_kind { LOCK_MUTEX, LOCK_GIL, LOCK_MONITOR, LOCK_FILE, LOCK_KIND_COUNT };

extern const char *const lock_kind_names[LOCK_KIND_COUNT];

struct lock_waits {
    enum lock_kind kind;
    uint64_t address;   /* 0 if the locks of this kind cannot be told apart */
    const char *symbol; /* or NULL */
    uint64_t polls;     /* 0 for an unused entry */
};

/* Each poll is weighted by the microseconds that it stands for. */
struct waits_line {
    const char *run;
    const char *host;
    pid_t pid, tid;
    uint64_t unix_ns;      /* of the first poll */
    const uint64_t *polls; /* OS_WAIT_COUNT of them, in the order of the columns */
    bool withheld;         /* the kernel did not show the thread's system calls */
    const struct lock_waits *locks;
    size_t lock_count;
};

void encode_waits(struct text *text, const struct waits_line *line);

#endif
