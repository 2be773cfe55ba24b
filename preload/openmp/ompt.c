#include "preload/openmp/ompt.h"

#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

#include "base/array.h"
#include "base/environment.h"
#include "preload/guard/real.h"
#include "preload/lifecycle/start.h"
#include "preload/regions/phases.h"
#include "preload/state/process.h"

/* From the OpenMP 5 specification, since GCC has no omp-tools.h. */
enum { ON_PARALLEL_BEGIN = 3, ON_TASK_SCHEDULE = 6, ON_IMPLICIT_TASK = 7, ON_WAIT = 16 };
enum { SCOPE_BEGIN = 1, TASK_INITIAL = 1, PARALLEL_LEAGUE = 0x40000000 };
enum { WAIT_TASKWAIT = 5, WAIT_REDUCTION = 7 }; /* the kinds outside these are barriers */

struct tool {
    int (*initialize)(void *(*lookup)(const char *name), int device, uintptr_t *tool_data);
    void (*finalize)(uintptr_t *tool_data);
    uintptr_t data;
};

/* A team's data is the leader's region if the call is measured, or else the site plus this. */
enum { TEAM_SKIPPED = 1 };

THREAD_LOCAL struct site *ompt_next_site;
/* For each implicit task that this thread is in, whether it was entered; the innermost lowest. */
static THREAD_LOCAL uint64_t entered_tasks;
static THREAD_LOCAL unsigned task_depth;
/* The usual task, an outermost one that is skipped, is not among those. This is its region. */
static THREAD_LOCAL struct region *outermost_skipped;
enum { DEEPEST_TASK = 64 };

__attribute__((noinline)) static void choose_slowly(uintptr_t *team, int flags,
                                                    const char *return_address)
{
    struct site *site = ompt_next_site;
    ompt_next_site = NULL;
    if (!site && return_address && !(flags & PARALLEL_LEAGUE))
        site = site_find(return_address - 1, SITE_REGION);
    if (site)
        *team =
            openmp_choose(site) ? (uintptr_t)openmp_region(site) : (uintptr_t)site + TEAM_SKIPPED;
}

static void on_parallel_begin(const uintptr_t *task, const void *frame, uintptr_t *team,
                              unsigned threads, int flags, const char *return_address)
{
    (void)task, (void)frame, (void)threads;
    const struct site *site = ompt_next_site || !return_address || (flags & PARALLEL_LEAGUE)
                                  ? NULL
                                  : site_find_quickly(return_address - 1, SITE_REGION);
    if (site && openmp_count_off(site))
        *team = (uintptr_t)site + TEAM_SKIPPED;
    else
        choose_slowly(team, flags, return_address);
}

static void end_outermost_skipped(void)
{
    if (outermost_skipped)
        outermost_skipped->use = USE_IDLE;
    outermost_skipped = NULL;
}

__attribute__((noinline)) static void end_implicit_task(void)
{
    if (task_depth-- > DEEPEST_TASK)
        return;
    bool entered = entered_tasks & 1;
    entered_tasks >>= 1;
    if (entered) {
        openmp_release_team();
        openmp_leave();
    } else {
        openmp_skip_end();
    }
}

__attribute__((noinline)) static void begin_implicit_task(uintptr_t team, uintptr_t *task,
                                                          bool is_worker)
{
    /* A worker comes from the pool, where nothing is open, whatever it has not been told. */
    while (is_worker && task_depth)
        end_implicit_task();
    if (is_worker)
        end_outermost_skipped();
    if (task_depth++ >= DEEPEST_TASK)
        return;
    entered_tasks <<= 1;
    struct region *leaders = team & TEAM_SKIPPED ? NULL : (struct region *)team;
    struct site *site = leaders ? leaders->site : (struct site *)(team & ~(uintptr_t)TEAM_SKIPPED);
    if (!leaders && openmp_skip(site))
        return;
    entered_tasks |= 1;
    *task = PHASE_WORK;
    openmp_enter(site);
    if (is_worker)
        openmp_join(leaders);
}

static void on_implicit_task(int scope, const uintptr_t *team, uintptr_t *task, unsigned threads,
                             unsigned index, int flags)
{
    (void)threads;
    if (flags & TASK_INITIAL)
        return;
    if (scope != SCOPE_BEGIN) {
        if (task_depth)
            end_implicit_task();
        else
            end_outermost_skipped();
        return;
    }
    uintptr_t data = team ? *team : 0;
    if (task_depth || outermost_skipped || !(data & TEAM_SKIPPED) ||
        !(outermost_skipped = openmp_skip_quickly((struct site *)(data - TEAM_SKIPPED))))
        begin_implicit_task(data, task, index);
}

/* A task's data is its phase, for when the thread comes back to it from another task. */
static void on_wait(int kind, int scope, const uintptr_t *team, uintptr_t *task, const void *place)
{
    (void)team, (void)place;
    if (!openmp_level || (kind >= WAIT_TASKWAIT && kind <= WAIT_REDUCTION))
        return;
    enum phase phase = scope == SCOPE_BEGIN ? PHASE_WAIT : PHASE_WORK;
    /* The last barrier ends with the implicit task, and has no team by then. */
    if (phase == PHASE_WORK && !team && (entered_tasks & 1))
        return;
    if (task && team)
        *task = phase;
    phases_switch(phase);
}

static void on_task_schedule(const uintptr_t *prior, int status, const uintptr_t *next)
{
    (void)prior, (void)status;
    if (openmp_level && next)
        phases_switch(*next == PHASE_WAIT ? PHASE_WAIT : PHASE_WORK);
}

static int initialize(void *(*lookup)(const char *name), int device, uintptr_t *tool_data)
{
    (void)device, (void)tool_data;
    int (*set_callback)(int event, void *callback) = lookup("ompt_set_callback");
    if (!set_callback)
        return 0;
    set_callback(ON_PARALLEL_BEGIN, on_parallel_begin);
    set_callback(ON_IMPLICIT_TASK, on_implicit_task);
    set_callback(ON_WAIT, on_wait);
    set_callback(ON_TASK_SCHEDULE, on_task_schedule);
    return 1;
}

static void finalize(uintptr_t *tool_data)
{
    (void)tool_data;
}

/* These are asked only if we decline: those in the variable, and under ThreadSanitizer, Archer. */
static bool runtime_has_other_tools(void)
{
    const char *libraries = environment_get(environ, "OMP_TOOL_LIBRARIES");
    return (libraries && libraries[0]) || dlsym(RTLD_DEFAULT, "__tsan_init");
}

HOOK(struct tool *, ompt_start_tool, unsigned version, const char *runtime)
{
    static struct tool ours;
    int saved_errno = errno;
    process_start();
    struct tool *(*next)(unsigned, const char *) = dlsym(RTLD_NEXT, "ompt_start_tool");
    struct tool *tool = next ? next(version, runtime) : NULL;
    if (!tool && run.settings.openmp && process.measured && !runtime_has_other_tools()) {
        ours.initialize = initialize;
        ours.finalize = finalize;
        tool = &ours;
    }
    dlerror();
    errno = saved_errno;
    return tool;
}
