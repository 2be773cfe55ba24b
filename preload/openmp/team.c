#include "preload/openmp/team.h"

#include "preload/regions/counter_view.h"

THREAD_LOCAL struct team *this_team;
static THREAD_LOCAL struct team *outermost;

/* Taken only under the state lock, so fork finds it free. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct arena arena;
static struct team *free_teams;

static struct team *take_or_make(void)
{
    struct team *team = free_teams;
    if (team) {
        free_teams = team->inner;
    } else {
        enum { ALIGNMENT = _Alignof(struct team) };
        char *memory = arena_alloc(&arena, sizeof(*team) + ALIGNMENT);
        if (!memory)
            return NULL;
        team = (void *)(memory + ALIGNMENT - (uintptr_t)memory % ALIGNMENT);
    }
    team->inner = NULL;
    team->outer = this_team;
    return team;
}

__attribute__((noinline)) static struct team *take(void)
{
    if (process.sandboxed)
        return NULL;
    bool own_work = own_work_begin_unlocked();
    struct lock_scope scope;
    state_lock_shared(&scope);
    pthread_mutex_lock(&lock);
    struct team *team = take_or_make();
    pthread_mutex_unlock(&lock);
    state_unlock(&scope);
    own_work_end_unlocked(own_work);
    return team;
}

struct team *team_begin(struct site *site)
{
    struct team **next = this_team ? &this_team->inner : &outermost;
    if (!*next && !(*next = take()))
        return NULL;
    this_team = *next;
    this_team->site = site;
    this_team->size = 1;
    return this_team;
}

void team_end(uint64_t ticks)
{
    struct team *team = this_team;
    this_team = team->outer;
    if (team->size == 1)
        return;
    uint64_t call = atomic_load_explicit(&team->ended_calls, memory_order_relaxed);
    atomic_store_explicit(&team->end_ticks[call % TEAM_ENDS_KEPT], ticks, memory_order_relaxed);
    atomic_store_explicit(&team->ended_calls, call + 1, memory_order_release);
}

void teams_give_back(void)
{
    if (!outermost)
        return;
    pthread_mutex_lock(&lock);
    while (outermost) {
        struct team *team = outermost;
        outermost = team->inner;
        team->inner = free_teams;
        free_teams = team;
    }
    pthread_mutex_unlock(&lock);
    this_team = NULL;
}
