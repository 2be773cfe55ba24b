/* Where the process's usage went, so that its rows add up to the kernel's total. Lock-free. */
#ifndef THREADSTAT_ACCOUNTS_H
#define THREADSTAT_ACCOUNTS_H

#include "counters/os.h"
#include "record/format.h"

struct balance {
    struct usage threads;
    struct usage foreign_threads; /* a part of `threads`, counted over their whole lives */
    struct usage of[ACCOUNT_COUNT];
    /* These two are the kernel's own figures. */
    struct usage total;
    struct usage children;   /* that this program has waited for */
    uint64_t peak_rss_bytes; /* or 0 if unknown */
};

/* Empties the accounts, and books all that the process has used so far as start-up. */
void accounts_open(void);
/* Takes what earlier programs of this process used out of the start-up and the total. */
void accounts_take_over(const struct usage *earlier);

/* Books `to` minus `from`, in the OS_ACCOUNTED columns. `from` may be NULL. */
void accounts_book(enum account account, const uint64_t *from, const uint64_t *to);
/* For our own child task. The kernel counts it among the children, but it is overhead. */
void accounts_book_sampler(const uint64_t *from, const uint64_t *to);
/* Books into a part of a balance of one's own, for an ending that may be taken back. */
void balance_book(struct usage *part, const uint64_t *from, const uint64_t *to);
void accounts_add(const struct balance *balance);

/* Adds what is booked to `balance`, and fills in the total and the unattributed rest. */
void accounts_close(struct balance *balance);
/* The most bytes that this program has had resident, or 0 if unknown. Under the state lock. */
uint64_t accounts_peak_memory(void);
/* The kernel's running total as of the last `accounts_close`, or as of now if there was none. */
struct usage accounts_kernel_total(void);

#endif
