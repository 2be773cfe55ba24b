/* The threadstat command: finds the subcommand and runs it. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "base/spelling.h"
#include "tools/attach/attach.h"
#include "tools/clean/clean.h"
#include "tools/compare/compare.h"
#include "tools/diff/diff.h"
#include "tools/doctor/doctor.h"
#include "tools/html/pages.h"
#include "tools/list/list.h"
#include "tools/report/report.h"
#include "tools/run/run.h"
#include "tools/top/top.h"
#include "tools/util/cli.h"

/* The pages are built on these three subcommands, which therefore cannot name them themselves. */
static int report(int argc, char **argv)
{
    return report_command(argc, argv, &report_as_html);
}

static int diff(int argc, char **argv)
{
    return command_diff(argc, argv, diff_print_html);
}

static int compare(int argc, char **argv)
{
    return command_compare(argc, argv, diff_print_html);
}

/* Each gets its own name as argv[0], and returns the exit status. */
static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"run", command_run, "Measure a command and its children, and report"},
    {"attach", command_attach, "Measure processes that are already running, and report"},
    {"report", report, "Show a record by thread, role, process, rank, region or function"},
    {"compare", compare, "Time commands against each other, or over the values of a variable"},
    {"diff", diff, "Compare two records, and fail on a regression"},
    {"top", command_top, "Watch the threads of a running program"},
    {"list", command_list, "Show the events and groups that can be counted here"},
    {"doctor", command_doctor, "Check this machine, with remedies and a self-test"},
    {"clean", command_clean, "Remove old records from the default place"},
};

static void print_help(FILE *stream)
{
    fputs("Usage: threadstat SUBCOMMAND [OPTION...]\n"
          "\n"
          "Per-thread performance counters for unmodified Linux programs.\n"
          "\n"
          "Subcommands:\n",
          stream);
    for (size_t i = 0; i < ARRAY_LENGTH(commands); i++)
        fprintf(stream, "  %-8s %s\n", commands[i].name, commands[i].summary);
    fputs("\n"
          "Options:\n"
          "  -h, --help     Show this help; after a subcommand, show its own\n"
          "  -V, --version  Show the version\n"
          "\n"
          "Examples:\n"
          "  threadstat run -- xz -T4 -k big.file     Measure a command and report on it\n"
          "  threadstat attach 4242 --for 10s         Measure a running server\n"
          "  threadstat report --by thread --top 10   The busiest threads of the newest record\n"
          "  threadstat compare ./old ./new           Which is faster, and in which threads\n",
          stream);
}

static int run_subcommand(int argc, char **argv)
{
    struct spelling spelling = {.typed = argv[0]};
    for (size_t i = 0; i < ARRAY_LENGTH(commands); i++) {
        if (strcmp(argv[0], commands[i].name) == 0) {
            cli_set_subcommand(commands[i].name);
            return commands[i].run(argc, argv);
        }
        spelling_offer(&spelling, commands[i].name);
    }
    if (*spelling.nearest)
        return cli_usage_error("unknown subcommand '%s'; did you mean '%s'?", argv[0],
                               spelling.nearest);
    return cli_usage_error("unknown subcommand '%s'; to measure a program, use "
                           "'threadstat run -- PROGRAM'",
                           argv[0]);
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EXIT_ERROR;
    }
    const char *word = argv[1];
    if (strcmp(word, "help") == 0 && argc > 2) {
        char help[] = "--help";
        return run_subcommand(2, (char *[]){argv[2], help, NULL});
    }
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0) {
        print_help(stdout);
        return 0;
    }
    if (strcmp(word, "--version") == 0 || strcmp(word, "-V") == 0) {
        puts("threadstat " THREADSTAT_VERSION);
        return 0;
    }
    return run_subcommand(argc - 1, argv + 1);
}

int main(int argc, char **argv)
{
    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        return cli_error("cannot write the output: %s", strerror(errno));
    return status;
}
