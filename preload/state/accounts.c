#include "preload/state/accounts.h"

#include <stdatomic.h>
#include <stddef.h>

#include "base/system.h"
#include "record/usage.h"

static atomic_uint_least64_t booked[ACCOUNT_COUNT][OS_COLUMN_COUNT];
static atomic_uint_least64_t booked_to_threads[OS_COLUMN_COUNT];
static atomic_uint_least64_t booked_to_sampler[OS_COLUMN_COUNT];
static struct usage used_earlier;
static struct usage children_earlier;
static struct usage at_close;
static uint64_t peak_earlier_bytes;

static struct usage read_children(void)
{
    struct rusage children = {0};
    SYSTEM_CALL(SYS_getrusage, RUSAGE_CHILDREN, &children);
    return usage_from_kernel(&children);
}

/* Over all the programs that the process has run. After vfork, the parent's is one of them. */
static uint64_t read_peak_of_process(void)
{
    struct rusage usage = {0};
    SYSTEM_CALL(SYS_getrusage, RUSAGE_SELF, &usage);
    return (uint64_t)usage.ru_maxrss * 1024;
}

uint64_t accounts_peak_memory(void)
{
    uint64_t bytes = read_peak_of_process();
    if (bytes > peak_earlier_bytes)
        return bytes;
    /* That may be an earlier program's. /proc knows this one's, but is slow to ask. */
    return proc_read_peak_memory(&(struct proc_task){0}, &bytes) ? bytes : 0;
}

void accounts_open(void)
{
    struct usage so_far = {0};
    peak_earlier_bytes = read_peak_of_process();
    children_earlier = read_children();
    os_read_process(so_far.of);
    for (size_t column = 0; column < OS_COLUMN_COUNT; column++) {
        booked_to_threads[column] = booked_to_sampler[column] = 0;
        for (size_t account = 0; account < ACCOUNT_COUNT; account++)
            booked[account][column] = 0;
    }
    used_earlier = at_close = (struct usage){0};
    accounts_book(ACCOUNT_STARTUP, NULL, so_far.of);
}

static uint64_t excess(uint64_t amount, uint64_t over)
{
    return amount > over ? amount - over : 0;
}

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

void accounts_take_over(const struct usage *earlier)
{
    used_earlier = *earlier;
    for (size_t column = 0; column < OS_COLUMN_COUNT; column++)
        booked[ACCOUNT_STARTUP][column] =
            excess(booked[ACCOUNT_STARTUP][column], earlier->of[column]);
}

static uint64_t span(const uint64_t *from, const uint64_t *to, size_t column)
{
    return OS_ACCOUNTED & OS_BIT(column) ? excess(to[column], from ? from[column] : 0) : 0;
}

static void book(atomic_uint_least64_t *sums, const uint64_t *from, const uint64_t *to)
{
    for (size_t column = 0; column < OS_COLUMN_COUNT; column++) {
        uint64_t amount = span(from, to, column);
        if (amount)
            sums[column] += amount;
    }
}

void accounts_book(enum account account, const uint64_t *from, const uint64_t *to)
{
    book(booked[account], from, to);
}

void accounts_book_sampler(const uint64_t *from, const uint64_t *to)
{
    book(booked_to_sampler, from, to);
    book(booked[ACCOUNT_OVERHEAD], from, to);
}

void balance_book(struct usage *part, const uint64_t *from, const uint64_t *to)
{
    for (size_t column = 0; column < OS_COLUMN_COUNT; column++)
        part->of[column] += span(from, to, column);
}

void accounts_add(const struct balance *balance)
{
    book(booked_to_threads, NULL, balance->threads.of);
    for (enum account account = 0; account < ACCOUNT_COUNT; account++)
        accounts_book(account, NULL, balance->of[account].of);
}

void accounts_close(struct balance *balance)
{
    struct usage children = read_children();
    os_read_process(at_close.of);
    for (size_t column = 0; column < OS_COLUMN_COUNT; column++) {
        balance->threads.of[column] += booked_to_threads[column];
        uint64_t explained = balance->threads.of[column];
        for (size_t account = 0; account < ACCOUNT_COUNT; account++) {
            balance->of[account].of[column] += booked[account][column];
            explained += balance->of[account].of[column];
        }
        uint64_t sampler = booked_to_sampler[column];
        uint64_t total = span(used_earlier.of, at_close.of, column) + sampler;
        balance->total.of[column] = total;
        /* What a foreign thread did before the shim started is also in the start-up. */
        uint64_t twice = smaller(excess(explained, total), balance->foreign_threads.of[column]);
        uint64_t *startup = &balance->of[ACCOUNT_STARTUP].of[column];
        *startup = excess(*startup, twice);
        balance->of[ACCOUNT_UNATTRIBUTED].of[column] = excess(total, explained);
        balance->children.of[column] =
            excess(span(children_earlier.of, children.of, column), sampler);
    }
}

struct usage accounts_kernel_total(void)
{
    struct usage total = at_close;
    if (!total.of[OS_WALL_NS])
        os_read_process(total.of);
    return total;
}
