#include "preload/state/known_threads.h"

#include <limits.h>

#include "base/sparse.h"
#include "base/system.h"

enum { TIDS_PER_WORD = sizeof(uintptr_t) * CHAR_BIT };
/* Tids that far apart share a place: far more threads than are ever leaving at one moment. */
enum { ENDED_PLACES = 65536, TID_BITS = 24 };

static struct sparse unfinished; /* a bit for each tid */
static struct sparse ended;      /* the time in milliseconds, above the tid */

static uintptr_t bit_of(pid_t tid)
{
    return (uintptr_t)1 << tid % TIDS_PER_WORD;
}

void known_threads_add(pid_t tid)
{
    atomic_uintptr_t *word = sparse_word(&unfinished, (size_t)tid / TIDS_PER_WORD);
    if (word)
        *word |= bit_of(tid);
}

void known_threads_remove(pid_t tid, uint64_t now_ns)
{
    atomic_uintptr_t *word = sparse_word(&unfinished, (size_t)tid / TIDS_PER_WORD);
    atomic_uintptr_t *place = sparse_word(&ended, (size_t)tid % ENDED_PLACES);
    if (!word || !place)
        return;
    *place = (now_ns / NS_PER_MS + 1) << TID_BITS | (uintptr_t)tid;
    *word &= ~bit_of(tid);
}

void known_threads_clear(void)
{
    sparse_clear(&unfinished);
    sparse_clear(&ended);
}

bool known_threads_has(pid_t tid)
{
    return sparse_get(&unfinished, (size_t)tid / TIDS_PER_WORD) & bit_of(tid);
}

bool known_threads_had(pid_t tid, uint64_t start_ns)
{
    uintptr_t entry = sparse_get(&ended, (size_t)tid % ENDED_PLACES);
    return entry % (1 << TID_BITS) == (uintptr_t)tid && start_ns / NS_PER_MS <= entry >> TID_BITS;
}
