#include "tools/run/event_check.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "counters/perf_names.h"
#include "counters/plan.h"
#include "counters/resolve.h"
#include "tools/util/cli.h"

/* From PAPI's header, since loading PAPI to ask would double the cost of starting. */
static const char *const presets[] = {PAPI_PRESET_NAMES};

static bool is_surely_known(const struct event_request *event)
{
    for (size_t i = 0; event->group && i < settings_group_count(); i++) {
        if (strcmp(event->group, settings_group(i)->name) == 0)
            return true;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(presets); i++) {
        if (strcmp(event->name, presets[i]) == 0)
            return true;
    }
    struct event_recipe recipe;
    return perf_names_find(event->name, &recipe) || perf_names_equivalent(event->name);
}

static bool resolve(const struct settings *settings, bool explain)
{
    struct arena arena = {0};
    struct plan plan;
    if (plan_resolve(&plan, &arena, settings, PLAN_TO_INSPECT) != 0)
        _exit(cli_error("out of memory"));
    bool all_known = true;
    for (size_t i = 0; i < plan.event_count; i++) {
        const struct plan_event *event = &plan.events[i];
        if (event->unknown || (explain && event->source == SOURCE_NONE))
            cli_warn("%s: %s", event->name, event->missing);
        all_known &= !event->unknown;
    }
    if (plan.note && all_known)
        cli_warn("the kernel counts in PAPI's place: %s", plan.note);
    return all_known;
}

bool event_check(const struct settings *settings, bool explain)
{
    bool needed = settings->event_count && (explain || settings->engine == ENGINE_PAPI);
    for (size_t i = 0; i < settings->event_count; i++)
        needed |= !is_surely_known(&settings->events[i]);
    if (!needed)
        return true;

    /* In a child, so that the command inherits nothing that PAPI's components opened or set. */
    pid_t checker = fork();
    if (checker == 0)
        _exit(resolve(settings, explain) ? 0 : EXIT_ERROR);
    int status = 0;
    if (checker < 0 || waitpid(checker, &status, 0) < 0 || !WIFEXITED(status))
        cli_warn("the events could not be checked beforehand");
    return !WIFEXITED(status) || WEXITSTATUS(status) != EXIT_ERROR;
}
