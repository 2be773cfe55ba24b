#include "tools/compare/candidate.h"

#include <stdlib.h>

#include "tools/compare/command_words.h"
#include "tools/run/shim.h"
#include "tools/util/cli.h"

static void enter_environment(const struct candidate *candidate, const struct setup *setup)
{
    environment_restore(&setup->environment);
    if (candidate->variable)
        must_set_variable(candidate->variable, candidate->value);
}

bool candidate_needs_shell(const struct candidate *candidate, const struct setup *setup)
{
    enter_environment(candidate, setup);
    return command_needs_shell(candidate->command);
}

static bool prepare_job(const struct candidate *candidate, const struct setup *setup,
                        struct prepared_job *prepared, const char *output)
{
    struct job *job = &prepared->job;
    *job = (struct job){
        .command = candidate->words, .choices = choices_copy(setup->choices), .is_series = true};
    /* No job prints a summary, so none may open a file for one. */
    choices_set(&job->choices, "summary", "stderr");
    if (output)
        choices_set(&job->choices, "output", output);
    enter_environment(candidate, setup);
    bool is_ready = job_prepare(job) == 0;
    prepared->environment = environment_save();
    return is_ready;
}

bool candidate_prepare(struct candidate *candidate, const struct setup *setup, const char *output)
{
    enter_environment(candidate, setup);
    candidate->words = command_words(candidate->command, setup->through_shell);
    return prepare_job(candidate, setup, &candidate->series, output) &&
           (!setup->warms_up || prepare_job(candidate, setup, &candidate->warm_up, "none"));
}

int candidate_run(struct candidate *candidate, bool is_warm_up, const struct streams *streams)
{
    struct prepared_job *prepared = is_warm_up ? &candidate->warm_up : &candidate->series;
    struct job *job = &prepared->job;
    environment_restore(&prepared->environment);
    streams_hand_over(streams);
    int status = job_start(job);
    streams_take_back(streams);
    if (status != 0) {
        streams_show_errors(streams);
        return -1;
    }
    job_wait(job, CHILD_WAIT_FOREVER);
    job_finish(job);
    /* A run that Ctrl-C cut short would pass for a fast one. */
    if (!is_warm_up && !signals_request_to_end())
        *APPEND(candidate->run_ids, candidate->run_count) = must_copy(job->run_id);
    return job->child.wait_status;
}

static void release_job(struct prepared_job *prepared)
{
    job_release(&prepared->job);
    environment_release(&prepared->environment);
}

void candidate_release(struct candidate *candidate)
{
    release_job(&candidate->warm_up);
    release_job(&candidate->series);
    for (size_t i = 0; i < candidate->run_count; i++)
        free(candidate->run_ids[i]);
    free(candidate->run_ids);
    command_words_free(candidate->words);
    free(candidate->name);
}
