#include "tools/compare/compare.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/compare/arguments.h"
#include "tools/diff/diff.h"
#include "tools/util/cli.h"

struct contest {
    struct compare_arguments arguments;
    struct candidate *candidates; /* in the order of the experiment's sides */
    size_t count;
};

static char *make_name(const struct compare_arguments *arguments, size_t command, const char *value)
{
    const char *variable = arguments->experiment.variable.name;
    const char *text = arguments->commands[command];
    if (variable && arguments->command_count == 1)
        return must_format("%s=%s", variable, value);
    bool has_twin = false;
    for (size_t i = 0; i < arguments->command_count; i++)
        has_twin = has_twin || (i != command && strcmp(arguments->commands[i], text) == 0);
    char quote = strchr(text, '\'') ? '"' : '\'';
    char *name = has_twin ? must_format("command %zu", command + 1)
                          : must_format("%c%s%c", quote, text, quote);
    if (!variable)
        return name;
    char *with_value = must_format("%s at %s=%s", name, variable, value);
    free(name);
    return with_value;
}

static void list_candidates(struct contest *contest)
{
    const struct compare_arguments *arguments = &contest->arguments;
    const struct variable *variable = &arguments->experiment.variable;
    for (size_t command = 0; command < arguments->command_count; command++) {
        for (size_t i = 0; i < (variable->name ? variable->value_count : 1); i++) {
            const char *value = variable->name ? variable->values[i] : NULL;
            *APPEND(contest->candidates, contest->count) =
                (struct candidate){.command = arguments->commands[command],
                                   .variable = variable->name,
                                   .value = value,
                                   .name = make_name(arguments, command, value)};
        }
    }
}

/* `output` is the setting. In a directory that it names, each candidate gets one of its own. */
static bool prepare_candidates(struct contest *contest, const char *output)
{
    struct setup setup = {.choices = &contest->arguments.choices,
                          .environment = environment_save(),
                          .warms_up = contest->arguments.rounds.warm_ups > 0};
    /* A shell on one side only would be timed as a difference. */
    for (size_t i = 0; i < contest->count && !setup.through_shell; i++)
        setup.through_shell = candidate_needs_shell(&contest->candidates[i], &setup);
    bool is_directory = output && strcmp(output, "none") != 0;
    bool good = true;
    for (size_t i = 0; i < contest->count && good; i++) {
        char *own = is_directory ? must_format("%s/%zu", output, i + 1) : NULL;
        good = candidate_prepare(&contest->candidates[i], &setup, own ? own : output);
        free(own);
    }
    environment_release(&setup.environment);
    return good;
}

static bool prepare(struct contest *contest)
{
    struct arena arena = {0};
    struct settings settings;
    list_candidates(contest);
    bool good = choices_load(&contest->arguments.choices, &settings, &arena) &&
                prepare_candidates(contest, settings.output);
    arena_release(&arena);
    return good;
}

/* Before the runs, which may take hours. A file that is there keeps its contents until the end. */
static bool can_write_result(const char *path)
{
    if (!path)
        return true;
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file >= 0) {
        close(file);
        unlink(path);
        return true;
    }
    if (errno == EEXIST && access(path, W_OK) == 0)
        return true;
    return !cli_error("cannot write %s: %s", path, strerror(errno));
}

static size_t whole_rounds(const struct contest *contest)
{
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < contest->count; i++)
        least = contest->candidates[i].run_count < least ? contest->candidates[i].run_count : least;
    return least;
}

static struct side side_of(const struct candidate *candidate, size_t runs)
{
    const struct job *job = &candidate->series.job;
    return (struct side){.name = candidate->name,
                         .path = job->directory_as_given,
                         .wanted_run = "all",
                         .run_ids = (const char *const *)candidate->run_ids,
                         .run_id_count = runs,
                         .typed_command = candidate->command,
                         .value = candidate->value,
                         .is_temporary = job->temporary,
                         .stores_symbols = !job->temporary};
}

/* Only a record tells which counts there are, so a mistyped name shows after the first round. */
static bool check_names(void *context)
{
    const struct contest *contest = context;
    const struct experiment *experiment = &contest->arguments.experiment;
    const struct request *request = &experiment->request;
    struct side sides[SIDES] = {side_of(&contest->candidates[0], 1),
                                side_of(&contest->candidates[1], 1)};
    struct comparison comparison = {0};
    bool good = side_load(&sides[OLD], request) == 0 && side_load(&sides[NEW], request) == 0 &&
                comparison_build(&comparison, request, &sides[OLD], &sides[NEW]) == 0;
    for (size_t i = 0; i < experiment->rule_count && good; i++)
        good = comparison_require(&comparison, experiment->rules[i].quantity_name, "--fail-if");
    comparison_release(&comparison);
    side_release(&sides[OLD]);
    side_release(&sides[NEW]);
    return good;
}

static int conclude(struct contest *contest, size_t rounds, experiment_printer *print)
{
    struct experiment *experiment = &contest->arguments.experiment;
    for (size_t i = 0; i < contest->count; i++)
        *APPEND(experiment->sides, experiment->side_count) =
            side_of(&contest->candidates[i], rounds);
    if (experiment_build(experiment) != 0)
        return EXIT_ERROR;
    /* The runs took long, so their result is shown even if a rule cannot be judged. */
    bool judged = experiment_judge(experiment);
    int status = diff_print(experiment, print);
    return judged ? status : EXIT_ERROR;
}

static int compare(struct contest *contest, experiment_printer *print_page)
{
    struct compare_arguments *arguments = &contest->arguments;
    const struct request *request = &arguments->experiment.request;
    if (arguments->experiment.rule_count || request->column_count || request->metric_count) {
        arguments->rounds.check = check_names;
        arguments->rounds.context = contest;
    }
    experiment_printer *print = diff_check_request(request, print_page);
    if (!print || !can_write_result(request->output) || !prepare(contest) ||
        !rounds_run(&arguments->rounds, contest->candidates, contest->count))
        return EXIT_ERROR;
    size_t rounds = whole_rounds(contest);
    if (rounds < (size_t)arguments->rounds.repeats)
        cli_warn("stopped after %zu of %ld runs of each command", rounds,
                 arguments->rounds.repeats);
    return rounds ? conclude(contest, rounds, print) : EXIT_ERROR;
}

int command_compare(int argc, char **argv, experiment_printer *print_page)
{
    struct contest contest = {0};
    int status = compare_arguments_read(&contest.arguments, argc, argv) ? 0 : EXIT_ERROR;
    if (status == 0 && contest.arguments.wants_help)
        compare_print_help();
    else if (status == 0)
        status = compare(&contest, print_page);
    for (size_t i = 0; i < contest.count; i++)
        candidate_release(&contest.candidates[i]);
    free(contest.candidates);
    compare_arguments_release(&contest.arguments);
    int signal = signals_request_to_end();
    return signal ? child_imitate(W_EXITCODE(0, signal)) : status;
}
