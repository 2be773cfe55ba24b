#include "tools/report/report.h"

#include "tools/cli.h"
#include "tools/commands.h"

int report_print_runs(FILE *stream, const char *directory, const char *const *run_ids,
                      size_t run_count)
{
    (void)run_ids;
    fprintf(stream, "%zu runs recorded in %s\n", run_count, directory);
    return 0;
}

int command_report(int argc, char **argv)
{
    (void)argc;
    return cli_error("%s is not written yet", argv[0]);
}
