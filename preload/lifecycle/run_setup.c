#include "preload/lifecycle/run_setup.h"

#include <unistd.h>

#include "base/array.h"
#include "base/environment.h"
#include "base/system.h"
#include "counters/machine.h"
#include "counters/resolve.h"
#include "preload/state/run.h"
#include "record/place.h"

/* The kernel refuses to exec with a longer variable. */
enum { LONGEST_ENTRY = 128 * 1024 };

static bool on_first_host; /* where the plan in the environment was made */

static void pack_run(struct packer *packer)
{
    const char *version = pack_string(packer, THREADSTAT_VERSION);
    packer->failed |= !version || strcmp(version, THREADSTAT_VERSION) != 0;
    packer->failed |= !PACK_STRING(packer, run.id);
    packer->failed |= !PACK_STRING(packer, run.host);
    PACK(packer, run.origin_ns);
    PACK(packer, run.origin_unix_ns);
    PACK_STRING(packer, run.directory);
    PACK(packer, run.started_by_command);
    settings_pack(&run.settings, packer);
}

static void pack_plan(struct packer *packer)
{
    plan_pack(&run.plan, &run.settings, packer);
}

/* Returns the entry that it read, or NULL. */
static char *read_variable(const char *name, void (*pack)(struct packer *))
{
    const char *value = environment_get(environ, name);
    struct packer packer = {.input = value, .arena = &run_memory};
    if (value)
        pack(&packer);
    /* A copy, since programs overwrite their environment to set their title. */
    return value && !packer.failed ? arena_strdup(&run_memory, value - strlen(name) - 1) : NULL;
}

static char *write_variable(const char *name, void (*pack)(struct packer *), struct text scratch)
{
    struct text text = text_in(scratch.data, LONGEST_ENTRY);
    TEXT_ADD(&text, name, "=");
    pack(&(struct packer){.output = &text});
    return arena_strndup(&run_memory, text.data, text.length);
}

static void start_clock(void)
{
    run.origin_ns = clock_ns(CLOCK_MONOTONIC);
    run.origin_unix_ns = clock_ns(CLOCK_REALTIME);
}

static void start_clock_here(const char *host)
{
    run.host = arena_strdup(&run_memory, host);
    run.run_entry = NULL;
    start_clock();
}

static bool clock_is_the_runs(void)
{
    uint64_t boot_ns = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC);
    uint64_t drift_ns = boot_ns - (run.origin_unix_ns - run.origin_ns) + NS_PER_SECOND;
    return drift_ns < 2 * NS_PER_SECOND;
}

bool run_follow_clock(void)
{
    bool same = clock_is_the_runs();
    if (!same)
        start_clock();
    return same;
}

bool run_join(void)
{
    run.run_entry = read_variable(RUN_VARIABLE, pack_run);
    if (!run.run_entry)
        return false;
    /* Two hosts can share a name, but hardly the moment at which they booted. */
    char host[HOST_NAME_SIZE];
    record_host_name(host);
    on_first_host = strcmp(host, run.host) == 0 && clock_is_the_runs();
    if (!on_first_host)
        start_clock_here(host);
    return run.host;
}

bool run_create(const char *program, void (*complain)(void *context, const char *message))
{
    char id[RUN_ID_SIZE];
    char host[HOST_NAME_SIZE];
    const char *given_id = environment_get(environ, "THREADSTAT_RUN_ID");
    run = (struct run){.started_by_command = given_id && given_id[0]};
    if (!run.started_by_command)
        launcher_name_run(environ, id);
    run.id = arena_strdup(&run_memory, run.started_by_command ? given_id : id);
    record_host_name(host);
    start_clock_here(host);

    struct settings *settings = &run.settings;
    struct settings_sources sources = {.environment = environ, .complain = complain};
    if (!run.id || !run.host || settings_load(settings, &run_memory, &sources) < 0)
        return false;
    run.directory = record_directory(&run_memory, settings->output, program, run.id);
    if (strcmp(settings->summary, "stderr") != 0 && strcmp(settings->summary, "none") != 0)
        settings->summary = record_absolute_path(&run_memory, settings->summary);
    return settings->summary;
}

/*
 * Go takes its environment from the initial stack, which has no room for more. So the run takes the
 * place there of a setting, which it holds anyway, or else of the shell's `_`.
 */
static void publish_on_stack(char **initial, char *run_entry)
{
    char **place = NULL;
    for (char **entry = initial; entry && *entry; entry++) {
        if (environment_entry_value(*entry, RUN_VARIABLE))
            return;
        if (strncmp(*entry, "THREADSTAT_", strlen("THREADSTAT_")) == 0 ||
            (!place && environment_entry_value(*entry, "_")))
            place = entry;
    }
    if (place && run_entry)
        *place = run_entry;
}

/* setenv would allocate, and bash replaces it with one that does not reach `environ`. */
static bool publish(void)
{
    static const char *const ours[] = {RUN_VARIABLE, PLAN_VARIABLE, PROCESS_VARIABLE};
    size_t count = environment_count(environ);
    char **entries = arena_alloc(&run_memory, (count + 3) * sizeof(*entries));
    if (!entries || !run.run_entry || !run.plan_entry)
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        size_t variable = 0;
        while (variable < ARRAY_LENGTH(ours) &&
               !environment_entry_value(environ[i], ours[variable]))
            variable++;
        if (variable == ARRAY_LENGTH(ours))
            entries[kept++] = environ[i];
    }
    /* Copies again: the program may change these, and exec may have to put ours back. */
    entries[kept] = arena_strdup(&run_memory, run.run_entry);
    entries[kept + 1] = arena_strdup(&run_memory, run.plan_entry);
    publish_on_stack(environ, entries[kept]);
    environ = entries;
    return true;
}

bool run_make_plan(bool first_process, struct text scratch)
{
    run.plan_entry = on_first_host ? read_variable(PLAN_VARIABLE, pack_plan) : NULL;
    bool wants_own_papi = first_process || run.settings.engine == ENGINE_PAPI;
    if (!run.plan_entry || (run.plan.uses_papi && wants_own_papi) ||
        (run.plan.group_count && run.plan.seccomp_filters != machine_seccomp_filters())) {
        enum plan_purpose purpose = first_process ? PLAN_FOR_FIRST_PROCESS : PLAN_FOR_CHILD;
        if (plan_resolve(&run.plan, &run_memory, &run.settings, purpose) < 0)
            return false;
        run.plan_entry = write_variable(PLAN_VARIABLE, pack_plan, scratch);
    }
    if (!run.run_entry)
        run.run_entry = write_variable(RUN_VARIABLE, pack_run, scratch);
    return publish();
}
