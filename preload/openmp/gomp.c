#include "preload/openmp/gomp.h"

#include <stdlib.h>

#include "preload/openmp/ompt.h"
#include "preload/openmp/parallel.h"
#include "preload/state/warnings.h"

_Static_assert(STUB_COUNT == SITES_MOST_TASKS, "each listed task has a stub");

/* Of the function that we are running. If it ends in a tail call, we seem to be the caller. */
static THREAD_LOCAL const struct gomp_runtime *running_runtime;
/* A bit for each team that this thread leads in the old way, if we follow it; the innermost lowest.
 */
static THREAD_LOCAL uint64_t old_teams;

__attribute__((noinline)) static const struct gomp_runtime *find_runtime(struct site *site,
                                                                         const void *address)
{
    bool own_work = own_work_begin_unlocked();
    const struct gomp_runtime *runtime = gomp_runtime_find(address);
    if (runtime && site)
        site->runtime = runtime;
    runtime = runtime ? runtime : running_runtime ? running_runtime : gomp_runtime_find(NULL);
    own_work_end_unlocked(own_work);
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

static const struct gomp_runtime *runtime_of_caller(const void *return_address)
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
    runtime = runtime ? runtime : runtime_of_caller(return_address);
    uintptr_t (*barrier)(uintptr_t) = *(void *const *)(const void *)((const char *)runtime + entry);
    if (!runtime->measured)
        return barrier(argument);
    enum phase before = parallel_switch(PHASE_WAIT);
    uintptr_t result = barrier(argument);
    parallel_switch(before);
    return result;
}

static void run_function(const struct gomp_runtime *runtime, const struct site *site, void *data)
{
    const struct gomp_runtime *outer = running_runtime;
    running_runtime = runtime;
    site->function(data);
    running_runtime = outer;
}

/* Each thread of a team runs this. It returns into the barrier at the region's end. */
static void run_part(void *argument)
{
    const struct team *team = argument;
    const struct gomp_runtime *runtime = runtime_at(team->site, (const void *)team->site->function);
    bool leads = team == this_team;
    if (leads)
        parallel_lead((unsigned)runtime->count_threads());
    else
        parallel_join(team);
    run_function(runtime, team->site, team->data);
    if (!leads || team->size > 1)
        parallel_switch(PHASE_WAIT);
}

struct gomp_call gomp_prepare_team(outlined_function *function, void *data, bool has_reductions)
{
    struct site *site = site_find((const void *)function, SITE_REGION);
    const struct gomp_runtime *runtime = runtime_at(site, (const void *)function);
    if (!runtime->measured)
        ompt_next_site = site;
    struct team *team = site && runtime->measured ? team_begin(site) : NULL;
    if (!team)
        return (struct gomp_call){runtime, function, data};
    team->data = data;
    if (has_reductions)
        team->reductions = *(void **)data;
    return (struct gomp_call){runtime, run_part, team};
}

void gomp_end_team(const struct gomp_call *call)
{
    if (call->function == run_part)
        parallel_end();
}

void gomp_lead_old_team(const struct gomp_call *call)
{
    old_teams = old_teams << 1 | (call->function == run_part);
    if (old_teams & 1)
        parallel_lead((unsigned)call->runtime->count_threads());
}

void gomp_end_old_team(const void *return_address)
{
    const struct gomp_runtime *runtime = runtime_of_caller(return_address);
    bool followed = old_teams & 1;
    old_teams >>= 1;
    if (followed && this_team->size > 1)
        parallel_switch(PHASE_WAIT);
    ((void (*)(void))runtime->parallel_end)();
    if (followed)
        parallel_end();
}

static void warn_of_many_tasks(void)
{
    static atomic_bool warned;
    if (warned || process.sandboxed)
        return;
    struct lock_scope scope;
    state_lock_shared(&scope);
    warnings_note("OpenMP tasks past the first 2048 different ones count as waiting, if a thread "
                  "runs them at a barrier");
    state_unlock(&scope);
    warned = true;
}

struct gomp_call gomp_prepare_task(outlined_function *function, void *data)
{
    struct site *site = site_find((const void *)function, SITE_TASK);
    struct gomp_call call = {runtime_at(site, (const void *)function), function, data};
    if (!site || !call.runtime->measured)
        return call;
    if (site->number < STUB_COUNT)
        call.function = stub_at(site->number);
    else
        warn_of_many_tasks();
    return call;
}

void stub_called(void *data, unsigned number)
{
    struct site *site = sites.tasks[number];
    enum phase before = parallel_switch(PHASE_WORK);
    run_function(runtime_at(site, (const void *)site->function), site, data);
    parallel_switch(before);
}
