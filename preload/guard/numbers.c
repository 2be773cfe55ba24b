#include "preload/guard/numbers.h"

#include <limits.h>
#include <stdatomic.h>
#include <sys/resource.h>

#include "base/system.h"
#include "preload/guard/state_lock.h"

enum {
    /* An open that takes longer is asleep in the kernel, and has its number already. */
    OPEN_WAIT_NAPS = 20,
    /*
     * How long a process waits, in its whole life, so that its opens get the lowest number. One
     * that needs more opens files amid a stream of new threads, where numbers are up to chance
     * anyway.
     */
    LOWEST_NUMBER_NAPS = 4000,
};

static atomic_int table_pid;
static atomic_uint borrowers;
static THREAD_LOCAL unsigned borrow_depth;
static THREAD_LOCAL int limit_while_borrowing;
static atomic_int lowest_number_naps_left = LOWEST_NUMBER_NAPS;
/*
 * The calls under way in the low half, and their ticket in the high half. A call can block, or be
 * left by longjmp or cancellation, so a borrower that gives up starts a new ticket.
 */
static atomic_uint_least64_t claims[CLAIM_CHOSEN + 1];

static void drop_claims(enum claim_kind kind)
{
    uint64_t seen = claims[kind];
    if ((uint32_t)seen)
        claims[kind] = (seen | UINT32_MAX) + 1;
}

static bool must_wait_for(enum claim_kind kind, int naps, int most_naps)
{
    if (naps < most_naps)
        return (uint32_t)claims[kind];
    drop_claims(kind);
    return false;
}

static bool nap_for_lowest_number(void)
{
    if (lowest_number_naps_left <= 0)
        return false;
    lowest_number_naps_left--;
    state_lock_nap();
    return true;
}

void descriptors_borrow_begin(void)
{
    if (borrow_depth++)
        return;
    limit_while_borrowing = 0;
    if (!table_pid)
        table_pid = (pid_t)SYSTEM_CALL(SYS_getpid);
    borrowers++;
    for (int naps = 0; must_wait_for(CLAIM_CHOSEN, naps, LONG_WAIT_NAPS); naps++) {
        borrowers--;
        state_lock_nap();
        borrowers++;
    }
    for (int naps = 0; must_wait_for(CLAIM_LOWEST, naps, OPEN_WAIT_NAPS) && nap_for_lowest_number();
         naps++)
        ;
}

void descriptors_borrow_end(void)
{
    if (!--borrow_depth)
        borrowers--;
}

int numbers_limit(void)
{
    if (borrow_depth && limit_while_borrowing)
        return limit_while_borrowing;
    struct rlimit limit = {0};
    SYSTEM_CALL(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    return limit_while_borrowing = limit.rlim_cur < INT_MAX ? (int)limit.rlim_cur : INT_MAX;
}

bool descriptors_share_table(void)
{
    return table_pid == SYSTEM_CALL(SYS_getpid);
}

bool numbers_are_borrowed(void)
{
    return borrowers && !borrow_depth && descriptors_share_table();
}

uint32_t numbers_claim(enum claim_kind kind)
{
    uint32_t ticket = (uint32_t)(claims[kind]++ >> 32);
    for (int naps = 0; numbers_are_borrowed() && naps < LONG_WAIT_NAPS; naps++) {
        if (kind == CLAIM_CHOSEN) {
            state_lock_nap();
            continue;
        }
        if (lowest_number_naps_left <= 0)
            break;
        numbers_release(kind, ticket);
        nap_for_lowest_number();
        ticket = (uint32_t)(claims[kind]++ >> 32);
    }
    return ticket;
}

void numbers_release(enum claim_kind kind, uint32_t ticket)
{
    uint64_t seen = claims[kind];
    while (seen >> 32 == ticket && !atomic_compare_exchange_weak(&claims[kind], &seen, seen - 1))
        ;
}

struct job {
    void (*run)(void *);
    void *argument;
};

static int make_room_and_run(void *argument)
{
    const struct job *job = argument;
    SYSTEM_CALL(SYS_close, 0);
    SYSTEM_CALL(SYS_close, 1);
    job->run(job->argument);
    return 0;
}

void numbers_run_with_room(void (*job)(void *), void *argument, char *stack_end)
{
    clone(make_room_and_run, stack_end, ROOMY_THREAD_FLAGS, &(struct job){job, argument});
}

void numbers_forget_other_threads(void)
{
    table_pid = (pid_t)SYSTEM_CALL(SYS_getpid);
    borrowers = 0;
    drop_claims(CLAIM_LOWEST);
    drop_claims(CLAIM_CHOSEN);
}
