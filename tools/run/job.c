#include "tools/run/job.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/output.h"
#include "base/system.h"
#include "base/text.h"
#include "tools/report/report.h"
#include "tools/run/directory.h"
#include "tools/run/event_check.h"
#include "tools/run/job_record.h"
#include "tools/run/ranks.h"
#include "tools/run/shim.h"
#include "tools/run/stragglers.h"
#include "tools/util/cli.h"
#include "tools/watcher/watcher.h"

/* For the command's children to end in. A daemon costs each run this long. */
#define GRACE_NS (500 * NS_PER_MS)

static void set_id(char id[RUN_ID_SIZE], const char *stem, const char *mark, long number)
{
    struct text text = text_in(id, RUN_ID_SIZE);
    text_add(&text, stem);
    if (number) {
        text_add(&text, mark);
        text_add_signed(&text, number);
    }
}

static void name_next_run(struct job *job)
{
    set_id(job->run_id, job->id, "-r", job->is_series ? job->runs_started + 1 : 0);
}

static bool id_is_spent(const struct job *job)
{
    char first_repeat[RUN_ID_SIZE];
    set_id(first_repeat, job->id, "-r", 1);
    return ranks_has_ended(job, job->id) || ranks_has_ended(job, first_repeat);
}

/* Returns 0 or an errno. */
static int make_lasting_directory(struct job *job)
{
    char stem[RUN_ID_SIZE];
    set_id(stem, job->id, "", 0);
    job_record_place(job, job->settings.output);
    /* A script under a launcher may run several commands, and each is a run of its own. */
    for (long next = 2; job->is_rank && id_is_spent(job); next++) {
        set_id(job->id, stem, "-n", next);
        job_record_place(job, job->settings.output);
    }
    name_next_run(job);
    return job_record_create(job);
}

static bool claim_for_launch(struct job *job, const char *parent)
{
    job_record_place(job,
                     must_exist(arena_printf(&job->arena, "%s/.threadstat.%s", parent, job->id)));
    return directory_claim(job->directory, 0700) == 0;
}

/* The directory of a script's previous command lasts until rank 0 has reported on it. */
static bool join_launch(struct job *job, const char *parent)
{
    /* Of all places, the starting directory is the likeliest to be shared between hosts. */
    if (!claim_for_launch(job, ".") && !claim_for_launch(job, parent))
        return false;
    if (id_is_spent(job) && job_leads(job))
        directory_remove(job->directory);
    else if (!job_leads(job) && !ranks_wait_while(id_is_spent, job))
        return false;
    return directory_claim(job->directory, 0700) == 0;
}

/* Returns 0 or an errno. */
static int make_temporary_directory(struct job *job)
{
    const char *parent = directory_for_temporaries();
    if (job->is_rank && job->launch.size != 1 && join_launch(job, parent)) {
        job->temporary = true;
        job->removes_directory = job_leads(job);
        return 0;
    }
    char *path = must_exist(arena_printf(&job->arena, "%s/threadstat.XXXXXX", parent));
    int error = mkdtemp(path) ? 0 : errno;
    job_record_place(job, path);
    job->temporary = job->removes_directory = !error;
    return error;
}

static int make_directory(struct job *job)
{
    const char *output = job->settings.output;
    bool keeps = !output || strcmp(output, "none") != 0;
    int error = keeps ? make_lasting_directory(job) : 0;
    if (error && !output && job_leads(job))
        cli_warn("no record is kept: cannot make %s: %s; choose a place with --output",
                 job->directory_as_given, strerror(error));
    if (!keeps || (error && !output))
        error = make_temporary_directory(job);
    return error ? cli_error("cannot write the record to %s: %s", job->directory_as_given,
                             strerror(error))
                 : 0;
}

/* Before the command starts, so that a long run does not end with nowhere to report. */
static int open_summary(struct job *job)
{
    const char *path = job->settings.summary;
    if (strcmp(path, "none") == 0 || !job_leads(job) || job->is_trial)
        return 0;
    if (strcmp(path, "stderr") == 0) {
        job->summary = stderr;
        return 0;
    }
    int file = (int)output_open(AT_FDCWD, path, O_WRONLY | O_CREAT | O_APPEND);
    if (file < 0)
        return cli_error("cannot write the summary to %s: %s", path, strerror(-file));
    fcntl(file, F_SETFL, O_APPEND); /* it was opened without blocking */
    job->summary = must_exist(fdopen(file, "a"));
    return 0;
}

/* Returns 0, or an exit status after a message. */
static int choose_collector(struct job *job, bool must_explain)
{
    struct program *program = &job->program;
    enum collector collector = job->settings.collector;
    if (job->pid_count) {
        job->is_outside = true;
        return collector == COLLECTOR_INSIDE
                   ? cli_error("the shim cannot enter a running program; drop `collector = inside`")
                   : 0;
    }
    int status = program_find(program, job->command[0]);
    if (status != 0)
        return status;
    job->is_outside =
        collector == COLLECTOR_OUTSIDE || (collector == COLLECTOR_AUTO && program->unmeasured);
    if (job->is_outside) {
        free(program->unmeasured);
        program->unmeasured = NULL;
    }
    if (must_explain && program->unmeasured)
        cli_warn("not measured: %s", program->unmeasured);
    bool preloads = !job->is_outside && !executable_refuses_shim(program->kind);
    return shim_prepare_environment(preloads) ? 0 : EXIT_ERROR;
}

int job_prepare(struct job *job)
{
    if (!choices_load(&job->choices, &job->settings, &job->arena))
        return EXIT_ERROR;
    job->is_rank = !job->is_trial && !job->pid_count && launcher_find_rank(environ, &job->launch);
    bool must_explain = job_leads(job) && strcmp(job->settings.summary, "none") == 0;
    if (!job->is_trial && !event_check(&job->settings, must_explain))
        return EXIT_ERROR;
    int status = choose_collector(job, must_explain);
    if (status != 0)
        return status;

    signals_hold();
    launcher_name_run(job->is_rank ? environ : NULL, job->id);
    if (make_directory(job) != 0 || open_summary(job) != 0)
        return EXIT_ERROR;
    choices_export(&job->choices);
    must_set_variable("THREADSTAT_OUTPUT", job->directory);
    must_set_variable("THREADSTAT_SUMMARY", "none");
    /* A program that is linked with the shim loads it anyway, and must be told not to count. */
    if (job->is_outside)
        must_set_variable("THREADSTAT_COLLECTOR", "outside");
    return 0;
}

static int start_command(struct job *job, const struct watch_options *options)
{
    must_set_variable("THREADSTAT_RUN_ID", job->run_id);
    if (job->settings.collector != COLLECTOR_INSIDE)
        job->watcher = watcher_prepare(options, job->is_outside);
    if (job->watcher && *watcher_name(job->watcher))
        must_set_variable(WATCHER_VARIABLE, watcher_name(job->watcher));
    else
        unsetenv(WATCHER_VARIABLE);
    struct child_hook hook = {0};
    if (job->watcher && watcher_must_meet_command(job->watcher))
        hook = (struct child_hook){watcher_meet_command, job->watcher};
    int error = child_start(&job->child, job->program.path, job->command, hook);
    if (job->watcher && error)
        watcher_finish(job->watcher, 0);
    else if (job->watcher)
        watcher_follow(job->watcher, job->child.pid, job->command, job->child.start_ns);
    return error ? program_explain_failure(job->program.path, error) : 0;
}

int job_start(struct job *job)
{
    name_next_run(job);
    struct watch_options options = {
        .settings = &job->settings,
        .directory = job->directory,
        .run_id = job->run_id,
        .launch = job->is_rank ? job->launch : (struct launch){-1, -1, -1},
        .is_live = job->is_live || job->pid_count,
    };
    int status = 0;
    job->watcher = NULL;
    if (job->pid_count) {
        job->watcher = watcher_attach(&options, job->pids, job->pid_count);
        job->child.start_ns = clock_ns(CLOCK_MONOTONIC);
    } else {
        status = start_command(job, &options);
    }
    job->runs_started += status == 0;
    return status;
}

static bool wait_while_attached(struct job *job, uint64_t timeout_ns)
{
    uint64_t began_ns = clock_ns(CLOCK_MONOTONIC);
    while (watcher_has_processes(job->watcher) && !signals_request_to_end()) {
        uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        uint64_t attached_ns = now_ns - job->child.start_ns;
        if (job->duration_ns && attached_ns >= job->duration_ns)
            break;
        if (now_ns - began_ns >= timeout_ns)
            return false;
        uint64_t sleep_ns = timeout_ns - (now_ns - began_ns);
        if (job->duration_ns && job->duration_ns - attached_ns < sleep_ns)
            sleep_ns = job->duration_ns - attached_ns;
        signals_sleep(sleep_ns);
    }
    return true;
}

bool job_wait(struct job *job, uint64_t timeout_ns)
{
    return job->pid_count ? wait_while_attached(job, timeout_ns)
                          : child_wait(&job->child, timeout_ns);
}

void job_finish(struct job *job)
{
    if (job->pid_count) {
        watcher_finish(job->watcher, 0);
        return;
    }
    uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + GRACE_NS;
    if (job->watcher)
        watcher_see_command_end(job->watcher, job->child.wait_status, &job->child.usage);
    child_reap(&job->child);
    if (!job->is_outside)
        stragglers_wait(job);
    if (job->watcher)
        job->throttled_ns =
            watcher_finish(job->watcher, signals_request_to_end() ? 0 : deadline_ns);
    /* Rank 0 may have given up on us, and removed it. */
    if (job->temporary && access(job->directory, F_OK) != 0)
        return;
    int error = job_record_add_command(job);
    if (error)
        cli_warn("cannot add the command's totals to %s: %s", job->directory_as_given,
                 strerror(error));
}

int job_run(struct job *job)
{
    int status = job_start(job);
    if (status != 0)
        return status;
    job_wait(job, CHILD_WAIT_FOREVER);
    job_finish(job);
    return 0;
}

void job_print_summary(const struct job *job, const char *const *run_ids, size_t run_count)
{
    if (job->is_rank && job_leads(job) && (job->summary || job->temporary))
        ranks_wait_for_others(job);
    if (!job->summary)
        return;
    report_print_runs(job->summary, job->directory_as_given, run_ids, run_count, !job->temporary);
    if (job->summary != stderr && (fflush(job->summary) != 0 || ferror(job->summary)))
        cli_warn("cannot write the summary to %s: %s", job->settings.summary, strerror(errno));
}

void job_release(struct job *job)
{
    if (job->summary && job->summary != stderr)
        fclose(job->summary);
    if (job->removes_directory)
        directory_remove(job->directory);
    else if (job->directory && !job->runs_started && !job->is_rank)
        job_record_discard(job);
    program_release(&job->program);
    choices_release(&job->choices);
    arena_release(&job->arena);
}
