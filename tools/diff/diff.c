#include "tools/diff/diff.h"

#include <stdio.h>

#include "base/array.h"
#include "tools/diff/comparison.h"
#include "tools/util/cli.h"

static const struct diff_format {
    const char *name;
    void (*print)(const struct comparison *comparison, FILE *stream);
} formats[] = {{"table", diff_print_table},
               {"json", diff_print_json},
               {"csv", diff_print_csv},
               {"html", diff_print_html}};

static const char help[] =
    "Usage: threadstat diff [OPTION...] OLD NEW\n"
    "\n"
    "Compare two records: their totals, their threads by role, and their regions. Where they were\n"
    "made with 'threadstat run --repeat N', each change comes with its noise.\n"
    "\n"
    "Options:\n"
    "      --fail-if RULE     Exit 1 if a change passes a limit, and the noise: COUNT>LIMIT% for\n"
    "                         the total, COUNT@ROLE>LIMIT% for a row or region, <-LIMIT% for a "
    "fall\n"
    "  -b, --by WHAT          Match by name (the default), program, rank, host or "
    "region\n" REQUEST_HELP "  -f, --format FORMAT    table (the default), json, csv or html\n"
    "      --old-run ID, --new-run ID\n"
    "                         A run, by its id or a part of it; a series; or 'all' as repeats\n"
    "  -h, --help             Show this help\n"
    "\n"
    "Exit status: 0, or 1 if a rule failed, or 2 for an error, such as a count that a side lacks.\n"
    "\n"
    "Examples:\n"
    "  threadstat diff old new\n"
    "  threadstat diff old new --fail-if 'PAPI_TOT_INS>2%'\n"
    "  threadstat diff old new --fail-if 'cpu_ns>5%'         Without a PMU; use repeats\n"
    "  threadstat diff old new --fail-if 'cpu_ns@GC Thread>10%' --fail-if 'ipc<-5%'\n";

struct arguments {
    struct request request;
    struct comparison comparison;
    const struct diff_format *format;
    const char *runs[SIDES];
    bool help;
};

enum { OPTION_FAIL_IF = OPTION_FIRST_OWN, OPTION_OLD_RUN, OPTION_NEW_RUN };

static bool choose_format(struct arguments *arguments)
{
    const char *names[ARRAY_LENGTH(formats)];
    for (size_t i = 0; i < ARRAY_LENGTH(formats); i++)
        names[i] = formats[i].name;
    int chosen = request_choose_format(&arguments->request, names, ARRAY_LENGTH(formats));
    arguments->format = &formats[chosen < 0 ? 0 : chosen];
    return chosen >= 0;
}

static bool take_option(struct arguments *arguments, int option)
{
    struct comparison *comparison = &arguments->comparison;
    switch (option) {
    case 'h':
        arguments->help = true;
        return true;
    case OPTION_FAIL_IF:
        return gate_parse(APPEND(comparison->gates, comparison->gate_count), optarg);
    case OPTION_OLD_RUN:
    case OPTION_NEW_RUN:
        arguments->runs[option == OPTION_OLD_RUN ? OLD : NEW] = optarg;
        return true;
    default:
        return request_take_option(&arguments->request, option, optarg);
    }
}

static bool read_arguments(int argc, char **argv, struct arguments *arguments)
{
    static const struct option options[] = {REQUEST_OPTIONS,
                                            {"fail-if", required_argument, NULL, OPTION_FAIL_IF},
                                            {"old-run", required_argument, NULL, OPTION_OLD_RUN},
                                            {"new-run", required_argument, NULL, OPTION_NEW_RUN},
                                            {0}};
    for (int option;
         (option = cli_next_option(argc, argv, REQUEST_SHORT_OPTIONS, options)) != -1;) {
        if (!take_option(arguments, option))
            return false;
    }
    enum grouping by = arguments->request.by;
    if (by == BY_THREAD || by == BY_PROCESS)
        return !cli_usage_error("ids change from run to run, so there is no matching by %s; try "
                                "--by %s",
                                grouping_names[by], by == BY_THREAD ? "name" : "program");
    if (!arguments->help && argc - optind != SIDES)
        return !cli_usage_error("diff takes two records, OLD and NEW");
    return choose_format(arguments) && request_check(&arguments->request);
}

static int compare(struct arguments *arguments, const char *const paths[SIDES])
{
    struct comparison *comparison = &arguments->comparison;
    if (comparison_build(comparison, paths, arguments->runs) != 0)
        return EXIT_ERROR;
    bool judged = true;
    for (size_t i = 0; i < comparison->gate_count; i++)
        judged = gate_judge(&comparison->gates[i], comparison) && judged;
    FILE *stream = judged ? request_open_output(&arguments->request) : NULL;
    if (!stream)
        return EXIT_ERROR;
    arguments->format->print(comparison, stream);
    int status = 0;
    for (size_t i = 0; i < comparison->gate_count; i++) {
        if (!comparison->gates[i].failed)
            continue;
        status = EXIT_GATE_FAILED;
        if (stream != stdout || arguments->format != &formats[0])
            cli_warn("FAIL %s", comparison->gates[i].verdict);
    }
    return request_close_output(&arguments->request, stream, status);
}

int command_diff(int argc, char **argv)
{
    struct arguments arguments = {.request = REQUEST_DEFAULTS, .format = &formats[0]};
    arguments.comparison.request = &arguments.request;
    int status = read_arguments(argc, argv, &arguments) ? 0 : EXIT_ERROR;
    if (status == 0 && arguments.help)
        fputs(help, stdout);
    else if (status == 0)
        status = compare(&arguments, (const char *const *)argv + optind);
    comparison_release(&arguments.comparison);
    request_release(&arguments.request);
    return status;
}
