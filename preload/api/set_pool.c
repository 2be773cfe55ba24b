#include "preload/api/set_pool.h"

#include <limits.h>

#include "base/sparse.h"

/* A handle is a set's number, from 1, plus this for each time that the set has been reused. */
enum { REUSE = THREADSTAT_MAX_SETS + 1 };

/* Taken only under the state lock, so fork finds it free. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct arena arena;
static _Atomic(struct sparse *) sets;
static int set_count;
static struct set *free_sets;

static struct set *make_set(void)
{
    if (!sets)
        sets = arena_alloc(&arena, sizeof(struct sparse));
    atomic_uintptr_t *entry = sets ? sparse_word(sets, (size_t)set_count + 1) : NULL;
    struct set *set = entry ? arena_alloc(&arena, sizeof(*set)) : NULL;
    if (!set || !(set->reading = readings_new(&arena)))
        return NULL;
    set->handle = ++set_count;
    *entry = (uintptr_t)set;
    return set;
}

static struct set *reuse_set(void)
{
    struct lock_scope scope;
    state_lock_shared(&scope);
    pthread_mutex_lock(&lock);
    struct set *set = free_sets;
    if (set) {
        free_sets = set->next_free;
        set->handle = (int)(((unsigned)-set->handle + REUSE) & INT_MAX);
    }
    pthread_mutex_unlock(&lock);
    state_unlock(&scope);
    return set;
}

/* New memory takes page faults, so this is own work. That costs more than all the rest. */
static struct set *add_set(struct api_thread *caller, int *error)
{
    struct own_work work;
    own_work_begin(caller->view, &work);
    pthread_mutex_lock(&lock);
    bool full = set_count == THREADSTAT_MAX_SETS;
    struct set *set = full ? NULL : make_set();
    pthread_mutex_unlock(&lock);
    if (set)
        set->content = (struct set_content){0};
    else
        *error = full ? API_FAIL(caller, THREADSTAT_ERROR_LIMIT, "65535 sets exist; destroy some")
                      : API_FAIL(caller, THREADSTAT_ERROR_MEMORY, NULL);
    own_work_end(caller->view, &work);
    return set;
}

struct set *set_pool_take(struct api_thread *caller, int *error)
{
    struct set *set = reuse_set();
    if (!set)
        return add_set(caller, error);
    set->content = (struct set_content){0};
    readings_clear(set->reading);
    return set;
}

void set_pool_give_back(struct set *set)
{
    struct lock_scope scope;
    state_lock_shared(&scope);
    pthread_mutex_lock(&lock);
    if (set->handle > 0) {
        set->handle = -set->handle;
        set->next_free = free_sets;
        free_sets = set;
    }
    pthread_mutex_unlock(&lock);
    state_unlock(&scope);
}

struct set *set_pool_find(threadstat_set handle)
{
    struct set *set =
        handle > 0 && sets ? (struct set *)sparse_get(sets, (size_t)handle % REUSE) : NULL;
    return set && set->handle == handle ? set : NULL;
}
