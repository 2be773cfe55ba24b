/* All that a thread keeps for regions and the API. It has none until it first uses them. */
#ifndef THREADSTAT_LEDGER_H
#define THREADSTAT_LEDGER_H

#include "preload/guard/state_lock.h"
#include "preload/include/threadstat.h"
#include "preload/lifecycle/threads.h"
#include "preload/regions/region.h"
#include "preload/state/process.h"

enum { LEDGER_BUCKETS = 512, LEDGER_ERROR_SIZE = 1024 };
enum rate_kind { RATE_IPC, RATE_FLOPS, RATE_FLIPS, RATE_KIND_COUNT };

struct ledger {
    struct probe probe;
    volatile bool busy; /* against signal handlers */
    struct openmp_thread *openmp;
    struct reading *now; /* these two are for whoever is in a call */
    struct reading *span;
    uint64_t id;
    unsigned forks; /* between the making of the ledger and this process */
    struct arena arena;

    struct region *innermost; /* of the named ones */
    struct region *latest_begun;
    size_t named_count;
    uint64_t refused_depth; /* begins past a limit, whose ends are still to come */
    _Atomic(struct region *) first;
    struct region *last;
    struct region *buckets[LEDGER_BUCKETS];

    struct reading *rate_since[RATE_KIND_COUNT];
    char error[LEDGER_ERROR_SIZE];
};

/* Short cuts to the calling thread's ledger and to its `openmp`, or NULL. */
extern THREAD_LOCAL struct ledger *this_ledger;
extern THREAD_LOCAL struct openmp_thread *this_openmp;

int ledger_prepare_to_enter(void);

/* Takes the calling thread's ledger for one call. Returns 0 or a THREADSTAT_ERROR. */
static inline int ledger_enter(struct ledger **ledger)
{
    if (!this_ledger || process.phase != PHASE_RUNNING) {
        int error = ledger_prepare_to_enter();
        if (error)
            return error;
    }
    *ledger = this_ledger;
    if ((*ledger)->busy)
        return THREADSTAT_ERROR_BUSY;
    (*ledger)->busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    return THREADSTAT_OK;
}

/* Returns `result`. */
static inline int ledger_leave(struct ledger *ledger, int result)
{
    atomic_signal_fence(memory_order_seq_cst);
    ledger->busy = false;
    return result;
}

/* Keeps the strings as the latest error's message, or with none its usual one. Returns `error`. */
#define LEDGER_FAIL(ledger, error, ...) \
    (ledger_note_error(ledger, error, (const char *const[]){__VA_ARGS__, NULL}), (error))
void ledger_note_error(struct ledger *ledger, int error, const char *const *strings);

/* Work of ours, such as touching new memory, that no region or set is to count. Holds the state
 * lock. */
struct aside {
    struct lock_scope scope;
    bool paused_here;
};

void ledger_aside_begin(struct ledger *ledger, struct aside *aside);
void ledger_aside_end(struct ledger *ledger, const struct aside *aside);

/* The same for work that may not hold the state lock. Pass the first's result to the second. */
bool ledger_step_out(void);
void ledger_step_back(bool stepped_out);

static inline struct region *ledger_bucket(const struct ledger *ledger, uintptr_t key)
{
    return ledger->buckets[key % LEDGER_BUCKETS];
}

/* Aside. Makes a region like `model`, which gives its key, site, name and place; or NULL. */
struct region *ledger_add(struct ledger *ledger, const struct region *model);

#endif
