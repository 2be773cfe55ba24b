#include "tools/compare/arguments.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "tools/diff/diff.h"
#include "tools/run/ranks.h"
#include "tools/util/cli.h"

enum { DEFAULT_REPEATS = 10, MAX_REPEATS = 100000, MAX_CANDIDATES = 256 };
enum {
    OPTION_FAIL_IF = OPTION_FIRST_OWN,
    OPTION_VARY,
    OPTION_COLUMNS,
    OPTION_SHOW_OUTPUT,
};

void compare_print_help(void)
{
    fputs(
        "Usage: threadstat compare [OPTION...] 'COMMAND' 'COMMAND'...\n"
        "   or: threadstat compare [OPTION...] --vary NAME=A,B,... 'COMMAND'...\n"
        "\n"
        "Run the commands in turn, many times and in a shuffled order, and compare each with the\n"
        "first. The records are kept.\n"
        "\n"
        "Options:\n"
        "  -r, --repeat N         Time each command N times [10]\n"
        "  -w, --warmup N         First run each command N times without timing it [1]\n"
        "      --vary NAME=A,B,...\n"
        "                         Run with each of these values of an environment variable, and\n"
        "                         show speedup and efficiency, overall and by region\n"
        "  -i, --ignore-failure   Also time commands that fail\n"
        "      --show-output      Pass the commands' output on, to standard error\n" DIFF_RULE_HELP
        "  -n, --top N|all        How many rows to show\n"
        "      --columns LIST     The counts and metrics to show\n"
        "      --filter PATTERN   Only threads or regions that match, as in diff\n"
        "  -m, --metric NAME=FORMULA\n"
        "                         Add a metric\n"
        "  -h, --help             Show this help\n"
        "\n"
        "Settings:\n",
        stdout);
    choices_print_help_without(stdout, "summary");
    fputs(
        "\n"
        "An --output whose name ends in .html, .json or .csv is the file for the result. Any "
        "other\n"
        "is the directory for the records, which go into DIR/1, DIR/2 and so on.\n"
        "\n"
        "Exit status: 0, or 1 if a rule failed, or 2 for an error, such as a command that fails.\n"
        "\n"
        "Examples:\n"
        "  threadstat compare 'xz -6 -c big.file' 'xz -1 -c big.file'\n"
        "  threadstat compare --fail-if 'cpu_ns>5%' ./app-old ./app-new\n"
        "  threadstat compare --vary OMP_NUM_THREADS=1,2,4 ./solver\n"
        "  threadstat compare --vary N=1,2,4 'make -B -j$N' -o scaling.html\n",
        stdout);
}

static bool take_variable(struct variable *variable, const char *text)
{
    static const char name_characters[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
    size_t length = strspn(text, name_characters);
    if (variable->name)
        return !cli_usage_error("--vary can be given only once");
    if (!length || text[length] != '=' || !strchr(text, ','))
        return !cli_usage_error("--vary takes a variable and two or more values, such as "
                                "OMP_NUM_THREADS=1,2,4, not '%s'",
                                text);
    variable->name = trimmed_copy(text, length);
    do {
        text += length + 1;
        length = strcspn(text, ",");
        *APPEND(variable->values, variable->value_count) = trimmed_copy(text, length);
    } while (text[length]);
    return true;
}

static bool names_result_file(const char *path)
{
    const char *suffix = strrchr(path, '.');
    return suffix && (strcasecmp(suffix, ".html") == 0 || strcasecmp(suffix, ".json") == 0 ||
                      strcasecmp(suffix, ".csv") == 0);
}

static bool take_option(struct compare_arguments *arguments, int option, const char *value)
{
    struct experiment *experiment = &arguments->experiment;
    struct rounds *rounds = &arguments->rounds;
    switch (option) {
    case 'h':
        arguments->wants_help = true;
        return true;
    case 'i':
        rounds->ignores_failure = true;
        return true;
    case OPTION_SHOW_OUTPUT:
        rounds->shows_output = true;
        return true;
    case 'r':
        return cli_parse_count("--repeat", value, MAX_REPEATS, &rounds->repeats);
    case 'w':
        rounds->warm_ups = 0;
        return strcmp(value, "0") == 0 ||
               cli_parse_count("--warmup", value, MAX_REPEATS, &rounds->warm_ups);
    case OPTION_VARY:
        return take_variable(&experiment->variable, value);
    case OPTION_FAIL_IF:
        return gate_rule_parse(APPEND(experiment->rules, experiment->rule_count), value);
    /* `run` and `diff` give -c and -o different meanings. */
    case OPTION_COLUMNS:
        return request_take_option(&experiment->request, 'c', value);
    case 'o':
        if (names_result_file(value))
            return request_take_option(&experiment->request, option, value);
        return choices_take_option(&arguments->choices, option, value);
    default:
        return choices_take_option(&arguments->choices, option, value) ||
               request_take_option(&experiment->request, option, value);
    }
}

static bool read_options(struct compare_arguments *arguments, int argc, char **argv)
{
    static const struct option own[] = {{"help", no_argument, NULL, 'h'},
                                        {"repeat", required_argument, NULL, 'r'},
                                        {"warmup", required_argument, NULL, 'w'},
                                        {"vary", required_argument, NULL, OPTION_VARY},
                                        {"ignore-failure", no_argument, NULL, 'i'},
                                        {"show-output", no_argument, NULL, OPTION_SHOW_OUTPUT},
                                        {"fail-if", required_argument, NULL, OPTION_FAIL_IF},
                                        {"by", required_argument, NULL, 'b'},
                                        {"format", required_argument, NULL, 'f'},
                                        {"top", required_argument, NULL, 'n'},
                                        {"columns", required_argument, NULL, OPTION_COLUMNS},
                                        {"filter", required_argument, NULL, OPTION_FILTER},
                                        {"metric", required_argument, NULL, 'm'}};
    struct option options[ARRAY_LENGTH(own) + CHOICES_OPTION_COUNT + 1] = {0};
    memcpy(options, own, sizeof(own));
    choices_add_options(options + ARRAY_LENGTH(own));
    for (int option; (option = cli_next_option(argc, argv, ":hr:w:ib:f:n:m:" CHOICES_SHORT_OPTIONS,
                                               options)) != -1;) {
        if (option == '?' && optind > 2)
            fputs("Put each command in quotes, with its arguments.\n", stderr);
        if (!take_option(arguments, option, optarg))
            return false;
    }
    return true;
}

static bool check(const struct compare_arguments *arguments)
{
    const struct variable *variable = &arguments->experiment.variable;
    size_t candidates = arguments->command_count * (variable->name ? variable->value_count : 1);
    if (candidates < 2)
        return !cli_usage_error("name two commands, each in quotes, or one and --vary");
    if (candidates > MAX_CANDIDATES)
        return !cli_usage_error("that makes %zu series of runs, and the most is %d", candidates,
                                MAX_CANDIDATES);
    for (size_t i = 0; i < arguments->command_count; i++) {
        const char *command = arguments->commands[i];
        if (!command[strspn(command, " \t\n")])
            return !cli_usage_error("command %zu is empty", i + 1);
    }
    if (arguments->choices.flags[key_find("summary")])
        return !cli_usage_error("compare prints to standard output, and takes no --summary");
    if (ranks_launcher_allows_one_run())
        return !cli_error("compare cannot work under an MPI launcher, since a rank can call "
                          "MPI_Init only once in a launch. Put the launcher inside: "
                          "threadstat compare 'mpirun ./a' 'mpirun ./b'");
    return true;
}

bool compare_arguments_read(struct compare_arguments *arguments, int argc, char **argv)
{
    *arguments = (struct compare_arguments){
        .experiment = {.subcommand = "compare", .request = REQUEST_DEFAULTS},
        .rounds = {.warm_ups = 1, .repeats = DEFAULT_REPEATS}};
    if (!read_options(arguments, argc, argv))
        return false;
    arguments->commands = argv + optind;
    arguments->command_count = (size_t)(argc - optind);
    return arguments->wants_help || check(arguments);
}

void compare_arguments_release(struct compare_arguments *arguments)
{
    experiment_release(&arguments->experiment);
    choices_release(&arguments->choices);
}
