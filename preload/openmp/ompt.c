#include "preload/openmp/ompt.h"

#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

#include "base/array.h"
#include "base/environment.h"
#include "preload/guard/real.h"
#include "preload/lifecycle/start.h"
#include "preload/openmp/parallel.h"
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

/* What a task's data holds. A team's holds its `struct team`, or 0 if we do not follow it. */
enum { TASK_WAITS = 1, TASK_LEADS = 2 };

THREAD_LOCAL struct site *ompt_next_site;

static void on_parallel_begin(const uintptr_t *task, const void *frame, uintptr_t *team,
                              unsigned threads, int flags, const char *return_address)
{
    (void)task, (void)frame, (void)threads;
    struct site *site = ompt_next_site;
    ompt_next_site = NULL;
    if (!site && return_address && !(flags & PARALLEL_LEAGUE))
        site = site_find(return_address - 1, SITE_REGION);
    *team = site ? (uintptr_t)team_begin(site) : 0;
}

static void on_implicit_task(int scope, const uintptr_t *team, uintptr_t *task, unsigned threads,
                             unsigned index, int flags)
{
    if ((flags & TASK_INITIAL) || !task)
        return;
    if (scope != SCOPE_BEGIN) {
        if (*task & TASK_LEADS)
            parallel_end();
        *task = 0;
        return;
    }
    const struct team *ours = team ? (const struct team *)*team : NULL;
    bool leads = ours && ours == this_team && index == 0;
    *task = leads ? TASK_LEADS : 0;
    if (leads)
        parallel_lead(threads);
    else if (ours)
        parallel_join(ours);
}

/* A task remembers that it waits, for when the thread comes back to it from another task. */
static void on_wait(int kind, int scope, const uintptr_t *team, uintptr_t *task, const void *place)
{
    (void)place;
    /* The last barrier has no team by its end. It lasts until the leader ends the call. */
    if ((kind >= WAIT_TASKWAIT && kind <= WAIT_REDUCTION) || (scope != SCOPE_BEGIN && !team))
        return;
    if (task)
        *task = scope == SCOPE_BEGIN ? *task | TASK_WAITS : *task & ~(uintptr_t)TASK_WAITS;
    parallel_switch(scope == SCOPE_BEGIN ? PHASE_WAIT : PHASE_WORK);
}

static void on_task_schedule(const uintptr_t *prior, int status, const uintptr_t *next)
{
    (void)prior, (void)status;
    if (next)
        parallel_switch(*next & TASK_WAITS ? PHASE_WAIT : PHASE_WORK);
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
