#include "tools/doctor/doctor.h"

#include <stdlib.h>

#include "tools/doctor/checks.h"
#include "tools/doctor/self_test.h"
#include "tools/doctor/watching.h"

static const char help[] =
    "Usage: threadstat doctor\n"
    "\n"
    "Check what this machine lets this user count, and name the remedy for each limit. Then\n"
    "measure work of a known size through each source of counts, from inside and outside.\n"
    "\n"
    "Options:\n"
    "  -h, --help  Show this help\n"
    "\n"
    "The exit status is 1 if the self-test fails, and otherwise 0, even with limits.\n"
    "\n"
    "Examples:\n"
    "  threadstat doctor\n"
    "  srun -n 1 threadstat doctor    On a compute node\n";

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
    page_print_line(&checkup.page, STYLE_BOLD, "Watching from outside");
    checkup_watching(&checkup);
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
