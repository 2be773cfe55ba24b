#include "tools/run/event_check.h"

#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "config/columns.h"
#include "config/scan.h"
#include "counters/papi_library.h"
#include "counters/perf_names.h"
#include "counters/plan.h"
#include "counters/resolve.h"
#include "record/notes.h"
#include "tools/util/cli.h"

/* From PAPI's header, since loading PAPI to ask would double the cost of starting. */
static const char *const presets[] = {PAPI_PRESET_NAMES};

static bool is_surely_known(const struct event_request *event)
{
    if (event->definition_count)
        return event->defined_by_us;
    if (settings_find_group(event->group) || os_column_find_optional(event->name) >= 0)
        return true;
    for (size_t i = 0; i < ARRAY_LENGTH(presets); i++) {
        if (strcmp(event->name, presets[i]) == 0)
            return true;
    }
    const char *twin = skip_prefix(event->name, PAPI_PERF_PREFIX);
    struct event_recipe recipe;
    return perf_names_find(twin ? twin : event->name, &recipe) ||
           perf_names_equivalent(event->name);
}

static struct plan must_resolve(const struct settings *settings, struct arena *arena)
{
    struct plan plan;
    if (plan_resolve(&plan, arena, settings, PLAN_TO_CHECK) != 0)
        _exit(cli_error("out of memory"));
    return plan;
}

static bool check_names(const struct plan *plan)
{
    bool all_known = true;
    for (size_t i = 0; i < plan->event_count; i++) {
        if (plan->events[i].unknown)
            cli_warn("%s: %s", plan->events[i].name, plan->events[i].missing);
        all_known &= !plan->events[i].unknown;
    }
    return all_known;
}

static bool is_default(const struct settings *settings)
{
    for (size_t i = 0; i < settings->event_count; i++) {
        if (!settings->events[i].group || strcmp(settings->events[i].group, "default") != 0)
            return false;
    }
    return true;
}

/* `profile` is a request for the event to sample on, or has no name. */
static bool resolve(const struct settings *settings, struct event_request *profile, bool explain)
{
    struct arena arena = {0};
    if (profile->name) {
        /* PAPI starts once, and must then have what both plans need. */
        papi_library_load(NULL);
        struct plan sampled =
            must_resolve(&(struct settings){.events = profile, .event_count = 1}, &arena);
        if (!check_names(&sampled))
            return false;
    }
    struct plan plan = must_resolve(settings, &arena);
    if (!check_names(&plan))
        return false;
    if (explain) {
        char buffer[16384];
        struct text notes = TEXT_IN(buffer);
        notes_add_uncounted(&notes, "threadstat: ", &plan, NOTES_NAMED_EVENTS | NOTES_GROUP_EVENTS);
        fputs(buffer, stderr);
        if (plan.note)
            cli_warn("the kernel counts in PAPI's place: %s", plan.note);
    }
    return true;
}

bool event_check(const struct settings *settings, bool explain)
{
    struct event_request profile = {.name = settings->profile};
    if (profile.name && (strcmp(profile.name, "cpu") == 0 || is_surely_known(&profile)))
        profile.name = NULL;
    explain &= !is_default(settings);
    bool needed = explain || profile.name;
    for (size_t i = 0; i < settings->event_count; i++)
        needed |= !is_surely_known(&settings->events[i]);
    if (!needed)
        return true;

    /* In a child, so that the command inherits nothing that PAPI's components opened or set. */
    pid_t checker = fork();
    if (checker == 0)
        _exit(resolve(settings, &profile, explain) ? 0 : EXIT_ERROR);
    int status = 0;
    if (checker < 0 || waitpid(checker, &status, 0) < 0 || !WIFEXITED(status))
        cli_warn("the events could not be checked beforehand");
    return !WIFEXITED(status) || WEXITSTATUS(status) != EXIT_ERROR;
}
