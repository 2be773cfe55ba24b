#include "preload/openmp/gomp.h"

#include <stdlib.h>

#include "preload/openmp/ompt.h"
#include "preload/regions/phases.h"
#include "preload/state/warnings.h"

/* A site has two stubs. A task uses the first. */
enum { STUB_SKIPPED, STUB_MEASURED, STUBS_PER_SITE };
_Static_assert(STUB_COUNT == SITES_LISTED * STUBS_PER_SITE, "each stub has a listed site");

/* Of the function that a stub is running. If it ends in a tail call, we seem to be the caller. */
static THREAD_LOCAL const struct gomp_runtime *running_runtime;
/* The teams that this thread leads in the old way: a few bits for each, the innermost lowest. */
static THREAD_LOCAL uint64_t old_teams;
static THREAD_LOCAL unsigned old_team_count;
enum {
    OLD_ENTERED = 1,
    OLD_MEASURED = 2,
    OLD_SKIPPED = 4,
    OLD_BITS = 3,
    MOST_OLD_TEAMS = 64 / OLD_BITS
};

__attribute__((noinline)) static const struct gomp_runtime *find_runtime(struct site *site,
                                                                         const void *address)
{
    bool stepped_out = ledger_step_out();
    const struct gomp_runtime *runtime = gomp_runtime_find(address);
    if (runtime && site)
        site->runtime = runtime;
    runtime = runtime ? runtime : running_runtime ? running_runtime : gomp_runtime_find(NULL);
    ledger_step_back(stepped_out);
    /* Only code that was linked with a runtime can reach us, so the loader has provided one. */
    if (!runtime)
        abort();
    return runtime;
}

static const struct gomp_runtime *runtime_at(struct site *site, const void *address)
{
    const struct gomp_runtime *runtime = site ? site->runtime : NULL;
    return runtime ? runtime : find_runtime(site, address);
}

const struct gomp_runtime *gomp_runtime_of(const void *return_address)
{
    extern const char shim_start[] __asm__("__ehdr_start");
    if ((uintptr_t)return_address - (uintptr_t)shim_start < (uintptr_t)(stubs_start - shim_start) &&
        running_runtime)
        return running_runtime;
    return runtime_at(site_find(return_address, SITE_CALLER), return_address);
}

uintptr_t gomp_wait(uintptr_t argument, size_t entry, const void *return_address)
{
    const struct site *site = site_find_quickly(return_address, SITE_CALLER);
    const struct gomp_runtime *runtime = site ? site->runtime : NULL;
    runtime = runtime ? runtime : gomp_runtime_of(return_address);
    uintptr_t (*barrier)(uintptr_t) = *(void *const *)(const void *)((const char *)runtime + entry);
    if (!openmp_level || !runtime->measured)
        return barrier(argument);
    enum phase before = phases_switch(PHASE_WAIT);
    uintptr_t result = barrier(argument);
    phases_switch(before);
    return result;
}

static bool has_stubs(const struct site *site)
{
    static atomic_bool warned;
    if (site && site->number >= SITES_LISTED && !warned) {
        struct lock_scope scope;
        state_lock_shared(&scope);
        warnings_note(
            "OpenMP regions and tasks past the first 4096 different ones are not measured");
        state_unlock(&scope);
        warned = true;
    }
    return site && site->number < SITES_LISTED;
}

static outlined_function *stub_of(const struct site *site, unsigned which)
{
    return stub_at(site->number * STUBS_PER_SITE + which);
}

static struct site *site_of_stub(size_t number)
{
    return sites.by_number[number / STUBS_PER_SITE];
}

__attribute__((noinline)) static struct gomp_call prepare_team_slowly(outlined_function *function)
{
    struct site *site = site_find((const void *)function, SITE_REGION);
    struct gomp_call call = {runtime_at(site, (const void *)function), function};
    if (!call.runtime->measured)
        ompt_next_site = site;
    else if (has_stubs(site) && old_team_count < MOST_OLD_TEAMS)
        call.function = stub_of(site, openmp_choose(site) ? STUB_MEASURED : STUB_SKIPPED);
    return call;
}

struct gomp_call gomp_prepare_team(outlined_function *function)
{
    const struct site *site = site_find_quickly((const void *)function, SITE_REGION);
    const struct gomp_runtime *runtime = site ? site->runtime : NULL;
    /* Only a site that has stubs can have been measured, and so have calls to skip. */
    if (runtime && runtime->measured && !old_team_count && openmp_count_off(site))
        return (struct gomp_call){runtime, stub_of(site, STUB_SKIPPED)};
    return prepare_team_slowly(function);
}

struct gomp_call gomp_prepare_task(outlined_function *function)
{
    struct site *site = site_find((const void *)function, SITE_TASK);
    struct gomp_call call = {runtime_at(site, (const void *)function), function};
    if (openmp_level && call.runtime->measured && has_stubs(site))
        call.function = stub_of(site, 0);
    return call;
}

/*
 * Workers never come back from libgomp's last barrier, so the whole team first meets at one of
 * ours, where tasks that are left also run. It is the kind that cancellation breaks up. A thread
 * that has cancelled must not come to it: if all arrive, libgomp forgets to wake them.
 */
static void wait_for_team(const struct gomp_runtime *runtime)
{
    enum { CANCEL_PARALLEL = 1 };
    phases_switch(PHASE_WAIT);
    if (!runtime->barrier_cancel)
        ((void (*)(void))runtime->barrier)();
    else if (!((bool (*)(int))runtime->cancellation_point)(CANCEL_PARALLEL))
        ((bool (*)(void))runtime->barrier_cancel)();
}

static void run_task(const struct site *site, void *data)
{
    enum phase before = phases_switch(PHASE_WORK);
    site->function(data);
    phases_switch(before);
}

static void run_part(struct site *site, void *data, bool measured)
{
    if (!measured && openmp_skip(site)) {
        site->function(data);
        openmp_skip_end();
        return;
    }
    openmp_enter(site);
    site->function(data);
    if (measured)
        wait_for_team(running_runtime);
    openmp_leave();
}

__attribute__((noinline)) static void run_slowly(void *data, unsigned number)
{
    struct site *site = site_of_stub(number);
    const struct gomp_runtime *outer = running_runtime;
    running_runtime = runtime_at(site, (const void *)site->function);
    if (site->kind == SITE_TASK)
        run_task(site, data);
    else
        run_part(site, data, number % STUBS_PER_SITE == STUB_MEASURED);
    running_runtime = outer;
}

void stub_called(void *data, unsigned number)
{
    const struct site *site = site_of_stub(number);
    const struct gomp_runtime *runtime = site->runtime;
    struct region *skipped =
        runtime && number % STUBS_PER_SITE == STUB_SKIPPED ? openmp_skip_quickly(site) : NULL;
    if (!skipped) {
        run_slowly(data, number);
        return;
    }
    const struct gomp_runtime *outer = running_runtime;
    running_runtime = runtime;
    site->function(data);
    running_runtime = outer;
    skipped->use = USE_IDLE;
}

void gomp_leader_begin(struct gomp_call call)
{
    if (old_team_count++ >= MOST_OLD_TEAMS)
        return;
    old_teams <<= OLD_BITS;
    size_t number = ((uintptr_t)call.function - (uintptr_t)stubs_start) / STUB_SIZE;
    if (number >= STUB_COUNT)
        return;
    struct site *site = site_of_stub(number);
    bool measured = number % STUBS_PER_SITE == STUB_MEASURED;
    if (measured || !openmp_skip(site)) {
        old_teams |= OLD_ENTERED | (measured ? OLD_MEASURED : 0);
        openmp_enter(site);
    } else {
        old_teams |= OLD_SKIPPED;
    }
}

void gomp_leader_end(const struct gomp_runtime *runtime)
{
    if (!old_team_count || old_team_count-- > MOST_OLD_TEAMS)
        return;
    uint64_t team = old_teams;
    old_teams >>= OLD_BITS;
    if (team & OLD_MEASURED)
        wait_for_team(runtime);
    if (team & OLD_ENTERED)
        openmp_leave();
    if (team & OLD_SKIPPED)
        openmp_skip_end();
}
