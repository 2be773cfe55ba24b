/* The `doctor` subcommand. */
#include "tools/doctor/doctor.h"

#include <stdarg.h>
#include <stdlib.h>

#include "tools/commands.h"

enum { VERDICT_WIDTH = 7, SUBJECT_WIDTH = 20 };

static const char help[] =
    "Usage: threadstat doctor\n"
    "\n"
    "Check what this machine lets this user count, and name the remedy for each limit. Then\n"
    "measure work of a known size through each source of counts.\n"
    "\n"
    "Options:\n"
    "  -h, --help  Show this help\n"
    "\n"
    "The exit status is 1 if the self-test fails, and otherwise 0, even with limits.\n"
    "\n"
    "Examples:\n"
    "  threadstat doctor\n"
    "  srun -n 1 threadstat doctor    On a compute node\n";

void checkup_say(struct checkup *checkup, enum verdict verdict, const char *subject,
                 const char *format, ...)
{
    static const struct {
        const char *word;
        enum style style;
    } looks[VERDICT_COUNT] = {[VERDICT_OK] = {"ok", STYLE_PLAIN},
                              [VERDICT_NOTE] = {"note", STYLE_PLAIN},
                              [VERDICT_LIMIT] = {"limit", STYLE_WARNING},
                              [VERDICT_FAILED] = {"FAILED", STYLE_WORSE}};
    va_list list;
    va_start(list, format);
    char *finding = must_format_list(format, list);
    va_end(list);
    char *lead =
        must_format("%-*s%-*s ", VERDICT_WIDTH, looks[verdict].word, SUBJECT_WIDTH, subject);
    page_print_paragraph(&checkup->page, looks[verdict].style, lead, finding);
    free(lead);
    free(finding);
    checkup->verdicts[verdict]++;
}

void checkup_remedy(const struct checkup *checkup, const char *remedy)
{
    char *lead = must_format("%*s Remedy: ", VERDICT_WIDTH + SUBJECT_WIDTH, "");
    page_print_paragraph(&checkup->page, STYLE_PLAIN, lead, remedy);
    free(lead);
}

int command_doctor(int argc, char **argv)
{
    static const struct option options[] = {
        {"help", no_argument, NULL, 'h'}, {DOCTOR_WORKLOAD_OPTION, no_argument, NULL, 'w'}, {0}};
    int option = cli_next_option(argc, argv, ":h", options);
    if (option == 'w')
        return self_test_work();
    if (option == 'h')
        fputs(help, stdout);
    if (option != -1)
        return option == 'h' ? 0 : EXIT_ERROR;
    if (optind < argc)
        return cli_usage_error("doctor takes no arguments");

    struct checkup checkup = {.page = page_on(stdout)};
    page_print_line(&checkup.page, STYLE_BOLD, "This machine");
    checkup_machine(&checkup);
    putchar('\n');
    page_print_line(&checkup.page, STYLE_BOLD, "Self-test");
    checkup_self_test(&checkup);

    size_t limits = checkup.verdicts[VERDICT_LIMIT];
    if (checkup.verdicts[VERDICT_FAILED])
        puts("\nThe self-test failed: do not trust those counts on this machine.");
    else if (limits)
        printf("\nthreadstat works here, with %s.\n", words_count(limits, "limit").text);
    else
        puts("\nthreadstat works here.");
    return checkup.verdicts[VERDICT_FAILED] ? EXIT_FAILURE : 0;
}
