#include "tools/diff/diff.h"

#include <stdio.h>

#include "base/array.h"
#include "tools/util/cli.h"

static const char help[] =
    "Usage: threadstat diff [OPTION...] OLD NEW\n"
    "\n"
    "Compare two records: their totals, their threads by role, and their regions. Where they were\n"
    "made with repeats, each change comes with its noise. To time commands that can still be run,\n"
    "use 'threadstat compare', which is not misled by a machine whose speed drifts.\n"
    "\n"
    "Options:\n" DIFF_RULE_HELP REQUEST_HELP "      --old-run ID, --new-run ID\n"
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

enum { OPTION_FAIL_IF = OPTION_FIRST_OWN, OPTION_OLD_RUN, OPTION_NEW_RUN };

experiment_printer *diff_check_request(const struct request *request,
                                       experiment_printer *print_page)
{
    static const char *const names[] = {"table", "json", "csv", "html"};
    experiment_printer *const printers[] = {diff_print_table, diff_print_json, diff_print_csv,
                                            print_page};
    enum grouping by = request->by;
    if (by == BY_THREAD || by == BY_PROCESS) {
        cli_usage_error("ids change from run to run, so there is no matching by %s; try --by %s",
                        grouping_names[by], by == BY_THREAD ? "name" : "program");
        return NULL;
    }
    int chosen = request_choose_format(request, names, ARRAY_LENGTH(names));
    return chosen >= 0 && request_check(request) ? printers[chosen] : NULL;
}

int diff_print(const struct experiment *experiment, experiment_printer *print)
{
    FILE *stream = request_open_output(&experiment->request);
    if (!stream)
        return EXIT_ERROR;
    print(experiment, stream);
    int status = 0;
    for (size_t i = 0; i < experiment->gate_count; i++) {
        if (!experiment->gates[i].failed)
            continue;
        status = EXIT_GATE_FAILED;
        if (stream != stdout || print != diff_print_table)
            cli_warn("FAIL %s", experiment->gates[i].verdict);
    }
    return request_close_output(&experiment->request, stream, status);
}

static bool read_options(int argc, char **argv, struct experiment *experiment, bool *wants_help)
{
    static const struct option options[] = {REQUEST_OPTIONS,
                                            {"fail-if", required_argument, NULL, OPTION_FAIL_IF},
                                            {"old-run", required_argument, NULL, OPTION_OLD_RUN},
                                            {"new-run", required_argument, NULL, OPTION_NEW_RUN},
                                            {0}};
    bool good = true;
    for (int option;
         good && (option = cli_next_option(argc, argv, REQUEST_SHORT_OPTIONS, options)) != -1;) {
        if (option == 'h')
            *wants_help = true;
        else if (option == OPTION_FAIL_IF)
            good = gate_rule_parse(APPEND(experiment->rules, experiment->rule_count), optarg);
        else if (option == OPTION_OLD_RUN || option == OPTION_NEW_RUN)
            experiment->sides[option == OPTION_OLD_RUN ? OLD : NEW].wanted_run = optarg;
        else
            good = request_take_option(&experiment->request, option, optarg);
    }
    return good;
}

static int diff(int argc, char **argv, struct experiment *experiment,
                experiment_printer *print_page)
{
    bool wants_help = false;
    if (!read_options(argc, argv, experiment, &wants_help))
        return EXIT_ERROR;
    if (wants_help) {
        fputs(help, stdout);
        return 0;
    }
    if (argc - optind != SIDES)
        return cli_usage_error("diff takes two records, OLD and NEW");
    for (size_t side = 0; side < SIDES; side++) {
        experiment->sides[side].name = side_names[side];
        experiment->sides[side].path = argv[optind + side];
    }
    experiment_printer *print = diff_check_request(&experiment->request, print_page);
    if (!print || experiment_build(experiment) != 0 || !experiment_judge(experiment))
        return EXIT_ERROR;
    return diff_print(experiment, print);
}

int command_diff(int argc, char **argv, experiment_printer *print_page)
{
    struct experiment experiment = {.subcommand = "diff",
                                    .request = REQUEST_DEFAULTS,
                                    .sides = must_allocate(SIDES, sizeof(struct side)),
                                    .side_count = SIDES};
    int status = diff(argc, argv, &experiment, print_page);
    experiment_release(&experiment);
    return status;
}
