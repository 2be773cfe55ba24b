#include "tools/run/run.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/run/job.h"
#include "tools/run/progress.h"
#include "tools/run/ranks.h"
#include "tools/util/cli.h"

enum { MAX_REPEATS = 100000 };

struct series {
    struct job job;
    long repeats; /* 0 for a single run */
    bool wants_help;
    char **run_ids;
    size_t run_count;
    int wait_status; /* of the first failure */
};

static void print_help(void)
{
    fputs("Usage: threadstat run [OPTION...] [--] COMMAND [ARGUMENT...]\n"
          "\n"
          "Run a command, record the counts of each thread of it and of its children, and report.\n"
          "A flag beats the variable THREADSTAT_<KEY>, which beats the file. Defaults are in [].\n"
          "\n"
          "Options:\n",
          stdout);
    choices_print_help(stdout);
    fputs("  -r, --repeat N          Record N runs, one after the other\n"
          "  -h, --help              Show this help\n"
          "\n"
          "The exit status is the command's, or 2 for a bad setting or event name.\n"
          "\n"
          "Examples:\n"
          "  threadstat run -- xz -T4 -k big.file\n"
          "  threadstat run -e PAPI_TOT_INS,page-faults -g cache -- ./app\n"
          "  threadstat run --include 'cc1*' -- make -j8\n"
          "  threadstat run --repeat 10 --output old -- ./app\n"
          "  mpirun -n 64 threadstat run -- ./app\n",
          stdout);
}

static bool read_arguments(int argc, char **argv, struct series *series)
{
    struct option options[2 + CHOICES_OPTION_COUNT + 1] = {
        {"help", no_argument, NULL, 'h'}, {"repeat", required_argument, NULL, 'r'}};
    choices_add_options(options + 2);
    for (int option;
         (option = cli_next_option(argc, argv, "+:hr:" CHOICES_SHORT_OPTIONS, options)) != -1;) {
        if (option == 'h')
            series->wants_help = true;
        else if (option == 'r' ? !cli_parse_count("--repeat", optarg, MAX_REPEATS, &series->repeats)
                               : !choices_take_option(&series->job.choices, option, optarg))
            return false;
    }
    series->job.command = argv + optind;
    series->job.is_series = series->repeats > 0;
    if (series->wants_help)
        return true;
    if (optind == argc)
        return !cli_usage_error("name a command to run");
    if (series->repeats > 1 && ranks_launcher_allows_one_run())
        return !cli_error("--repeat cannot work under an MPI launcher, since a rank can call "
                          "MPI_Init only once in a launch. On one host, put the launcher inside: "
                          "'threadstat run --repeat %ld -- mpirun ...'. On several, launch "
                          "'mpirun threadstat run --output DIR ...' %ld times, and read the runs "
                          "with 'threadstat report DIR --run all'",
                          series->repeats, series->repeats);
    return true;
}

static int run_once(struct series *series)
{
    struct job *job = &series->job;
    int status = job_run(job);
    if (status != 0)
        return status;
    *APPEND(series->run_ids, series->run_count) = must_copy(job->run_id);
    if (!series->wait_status || WIFSIGNALED(job->child.wait_status))
        series->wait_status = job->child.wait_status;
    return 0;
}

static int run_repeats(struct series *series)
{
    struct progress progress = progress_start(series->repeats);
    off_t input_start = lseek(STDIN_FILENO, 0, SEEK_CUR);
    int status = 0;
    while (status == 0 && (long)series->run_count < series->repeats &&
           !WIFSIGNALED(series->wait_status)) {
        signals_sleep(0);
        if (signals_request_to_end()) {
            series->wait_status = W_EXITCODE(0, signals_request_to_end());
            break;
        }
        progress_show_next(&progress, "");
        /* Each run must have the same work to do. */
        if (input_start >= 0)
            lseek(STDIN_FILENO, input_start, SEEK_SET);
        status = run_once(series);
    }
    progress_clear(&progress);
    if (series->run_count && (long)series->run_count < series->repeats)
        cli_warn("stopped after %zu of %ld runs", series->run_count, series->repeats);
    return status;
}

int command_run(int argc, char **argv)
{
    struct series series = {0};
    int status = read_arguments(argc, argv, &series) ? 0 : EXIT_ERROR;
    if (status == 0 && series.wants_help)
        print_help();
    else if (status == 0 && (status = job_prepare(&series.job)) == 0)
        status = series.repeats ? run_repeats(&series) : run_once(&series);
    if (series.run_count)
        job_print_summary(&series.job, (const char *const *)series.run_ids, series.run_count);

    for (size_t i = 0; i < series.run_count; i++)
        free(series.run_ids[i]);
    free(series.run_ids);
    job_release(&series.job);
    return status ? status : child_imitate(series.wait_status);
}
