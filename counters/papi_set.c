#include "counters/papi_set.h"

#include <errno.h>
#include <pthread.h>
#include <sys/resource.h>

#include "counters/papi_io.h"
#include "counters/papi_library.h"

enum {
    SET_SIZE = 192 * 1024, /* at most, in PAPI's heap, with its thread's registration */
    SHARE_OF_LIMIT = 256,  /* all sets together get one part in this many of a memory limit */
};

struct papi_set {
    int handle;
    struct papi_call call;
    uint64_t zero[GROUP_MAX_COUNTERS];
    struct papi_set *next_idle;
};

/* What every set holds. */
static struct {
    int codes[SETTINGS_MAX_EVENTS];
    size_t event_count;
    uint8_t counter_of_native[GROUP_MAX_COUNTERS];
    size_t native_count;
} * pattern;

/* The caller keeps fork out while it takes or gives back a set, so a child finds both free. */
static pthread_mutex_t building_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t idle_lock = PTHREAD_MUTEX_INITIALIZER;
static struct arena set_memory;
static struct papi_set *idle_sets;
static atomic_size_t sets_built;

static void put_idle(struct papi_set *set)
{
    pthread_mutex_lock(&idle_lock);
    set->next_idle = idle_sets;
    idle_sets = set;
    pthread_mutex_unlock(&idle_lock);
}

static struct papi_set *take_idle(void)
{
    pthread_mutex_lock(&idle_lock);
    struct papi_set *set = idle_sets;
    if (set)
        idle_sets = set->next_idle;
    pthread_mutex_unlock(&idle_lock);
    return set;
}

static void discard(int handle)
{
    papi.PAPI_cleanup_eventset(handle);
    papi.PAPI_destroy_eventset(&handle);
}

static struct papi_set *wrap(int handle, bool complete)
{
    struct papi_set *set = complete ? arena_alloc(&set_memory, sizeof(*set)) : NULL;
    if (set)
        set->handle = handle;
    else if (handle != PAPI_NULL)
        discard(handle);
    return set;
}

/* The natives that an event has just added must be among its own terms. */
static bool match_natives(const struct papi_natives *natives, const struct plan_group *group,
                          const struct plan_event *event)
{
    for (; pattern->native_count < natives->count; pattern->native_count++) {
        const struct counter_spec *native = &natives->specs[pattern->native_count];
        size_t term = 0;
        while (term < event->term_count &&
               !counter_spec_same_event(native, &group->counters[event->terms[term]]))
            term++;
        if (term == event->term_count)
            return false;
        pattern->counter_of_native[pattern->native_count] = event->terms[term];
    }
    return natives->count > 0;
}

bool papi_sets_prepare(const struct plan *plan, const struct plan_group *group, const int *codes)
{
    if (!pattern && !(pattern = arena_alloc(&set_memory, sizeof(*pattern))))
        return false;
    struct papi_natives natives = {0};
    struct papi_call *outer = papi_io_set_call(&(struct papi_call){.natives = &natives});
    int handle = PAPI_NULL;
    bool complete = papi.PAPI_create_eventset(&handle) == PAPI_OK;
    pattern->event_count = pattern->native_count = 0;
    for (size_t i = 0; i < plan->event_count && complete; i++) {
        if (plan->events[i].source != SOURCE_PAPI)
            continue;
        pattern->codes[pattern->event_count++] = codes[i];
        complete = papi.PAPI_add_event(handle, codes[i]) == PAPI_OK &&
                   match_natives(&natives, group, &plan->events[i]);
    }
    papi_io_set_call(outer);

    for (struct papi_set *stale = take_idle(); stale; stale = take_idle())
        discard(stale->handle);
    struct papi_set *set = wrap(handle, complete);
    if (set)
        put_idle(set);
    return set;
}

static bool is_within_share(int resource)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    SYSTEM_CALL(SYS_prlimit64, 0, resource, NULL, &limit);
    return (sets_built + 1) * SET_SIZE <= limit.rlim_cur / SHARE_OF_LIMIT;
}

/* PAPI does not survive every failed allocation, so its heap grows beforehand. */
static bool make_room_for_set(void)
{
    void *room = papi.malloc(2 * SET_SIZE);
    papi.free(room);
    return room;
}

/* The set stays tied to this thread's registration, which therefore outlives the thread. */
static void build(void *result, struct text *scratch)
{
    (void)scratch;
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&building_lock);
    int handle = PAPI_NULL;
    bool complete = make_room_for_set() && papi_library_register_thread() == PAPI_OK &&
                    papi.PAPI_create_eventset(&handle) == PAPI_OK;
    for (size_t i = 0; i < pattern->event_count && complete; i++)
        complete = papi.PAPI_add_event(handle, pattern->codes[i]) == PAPI_OK;
    *(struct papi_set **)result = wrap(handle, complete);
    sets_built += complete;
    pthread_mutex_unlock(&building_lock);
    pthread_setcancelstate(cancel_state, NULL);
}

struct papi_set *papi_set_take(void)
{
    struct papi_set *set = take_idle();
    if (set || !is_within_share(RLIMIT_AS) || !is_within_share(RLIMIT_DATA))
        return set;
    if (keeper.run_on_large_stack)
        keeper.run_on_large_stack(build, &set);
    else
        build(&set, NULL);
    return set;
}

int papi_set_start(struct papi_set *set, const struct plan *plan, const struct plan_group *group,
                   const struct counter_target *target, struct descriptor *descriptors)
{
    set->call = (struct papi_call){.plan = plan,
                                   .group = group,
                                   .descriptors = descriptors,
                                   .counter_of_native = pattern->counter_of_native,
                                   .native_count = pattern->native_count,
                                   .zero = set->zero};
    struct papi_call call = set->call;
    call.target = target;
    struct papi_call *outer = papi_io_set_call(&call);
    int result = papi.PAPI_start(set->handle);
    papi_io_set_call(outer);
    if (result == PAPI_OK)
        return 0;
    put_idle(set);
    return call.error ? call.error : -EINVAL;
}

void papi_set_reset(struct papi_set *set, uint64_t *slots)
{
    const struct plan_group *group = set->call.group;
    memcpy(set->zero, slots + group->first_slot + GROUP_FIRST_COUNT,
           group->counter_count * sizeof(*slots));
    memset(slots + set->call.plan->first_papi_slot, 0, pattern->event_count * sizeof(*slots));
}

int papi_set_read(const struct papi_set *set, bool verify, uint64_t *slots)
{
    struct papi_call call = set->call;
    call.verify = verify;
    call.slots = slots;
    struct papi_call *outer = papi_io_set_call(&call);
    int result = papi.PAPI_read(set->handle, (long long *)slots + call.plan->first_papi_slot);
    papi_io_set_call(outer);
    return call.error ? call.error : result == PAPI_OK ? 0 : -EIO;
}

void papi_set_stop(struct papi_set *set)
{
    struct papi_call *outer = papi_io_set_call(&set->call);
    int result = papi.PAPI_stop(set->handle, NULL);
    papi_io_set_call(outer);
    if (result == PAPI_OK)
        put_idle(set);
}
