/* The `report` subcommand. */
#include "tools/report/report.h"

#include <stdlib.h>
#include <time.h>

#include "base/array.h"
#include "base/system.h"
#include "record/table.h"
#include "tools/output/words.h"
#include "tools/report/contents.h"
#include "tools/util/cli.h"

static const char help[] =
    "Usage: threadstat report [OPTION...] [DIR|FILE...]\n"
    "\n"
    "Show a record; by default, the newest run that was started in this directory.\n"
    "\n"
    "Options:\n"
    "  -b, --by WHAT          One row for each name (the default: threads fold into roles),\n"
    "                         thread, process, program, rank, host, region, mpi, function or\n"
    "                         library. A,B gives two levels, such as region,thread\n"
    "  -s, --sort WHAT        By a count or metric, largest first, or by name, threads, calls or\n"
    "                         start. Shares and min/mean/max are then of that count, not of "
    "cpu_ns\n"
    "  -r, --reverse          In the opposite order\n" REQUEST_HELP
    "  -f, --format FORMAT    table (the default), json, csv, html, or trace for Perfetto\n"
    "      --last T           Only the end of the run, or of what it has recorded so far\n"
    "      --run ID           A run, by its id or a part of it; a series; or 'all' as repeats\n"
    "      --list-runs        List the record's runs\n"
    "  -h, --help             Show this help\n"
    "\n"
    "Examples:\n"
    "  threadstat report --by thread --top 5              The five busiest threads\n"
    "  threadstat report --by process                     The process tree\n"
    "  threadstat report --by process --top 10            The costliest steps of a build\n"
    "  threadstat report --by region,thread               Which thread is late in each region\n"
    "  threadstat report --filter 'GC*' --sort faults     Which collector threads fault most\n"
    "  threadstat report -m 'busy = cpu_ns / wall_ns'     A metric, defined after the run\n"
    "  threadstat report --from 10s --to 20s              A window of a run that has samples\n"
    "  threadstat report --by rank -o ranks.csv\n"
    "  threadstat report -o run.html                      A page with charts\n";

struct arguments {
    struct request request;
    struct report report;
    const struct report_format *page;
    const char *run, *last;
    int64_t last_ns;
    bool list_runs, help;
};

static bool choose_format(struct report *report, const struct report_format *page)
{
    const struct report_format *formats[] = {&report_as_table, &report_as_json, &report_as_csv,
                                             page, &report_as_trace};
    const char *names[ARRAY_LENGTH(formats)];
    for (size_t i = 0; i < ARRAY_LENGTH(formats); i++)
        names[i] = formats[i]->name;
    int chosen = request_choose_format(report->request, names, ARRAY_LENGTH(formats));
    report->format = formats[chosen < 0 ? 0 : chosen];
    return chosen >= 0;
}

static bool take_last(struct arguments *arguments)
{
    if (!arguments->last)
        return true;
    if (arguments->request.window.set)
        return !cli_usage_error("--last cannot be used with --from or --to");
    if (!request_take_time("--last", arguments->last, &arguments->last_ns))
        return false;
    arguments->request.window.set = true;
    return arguments->last_ns > 0 || !cli_usage_error("--last must be longer than 0");
}

static bool read_arguments(int argc, char **argv, struct arguments *arguments)
{
    enum { OPTION_RUN = OPTION_FIRST_OWN, OPTION_LIST_RUNS, OPTION_LAST };
    static const struct option options[] = {REQUEST_OPTIONS,
                                            {"sort", required_argument, NULL, 's'},
                                            {"reverse", no_argument, NULL, 'r'},
                                            {"run", required_argument, NULL, OPTION_RUN},
                                            {"list-runs", no_argument, NULL, OPTION_LIST_RUNS},
                                            {"last", required_argument, NULL, OPTION_LAST},
                                            {0}};
    for (int option;
         (option = cli_next_option(argc, argv, REQUEST_SHORT_OPTIONS "s:r", options)) != -1;) {
        if (option == 'h')
            arguments->help = true;
        else if (option == 's')
            arguments->report.sort = optarg;
        else if (option == 'r')
            arguments->report.reverse = true;
        else if (option == OPTION_RUN)
            arguments->run = optarg;
        else if (option == OPTION_LIST_RUNS)
            arguments->list_runs = true;
        else if (option == OPTION_LAST)
            arguments->last = optarg;
        else if (!request_take_option(&arguments->request, option, optarg))
            return false;
    }
    return choose_format(&arguments->report, arguments->page) && take_last(arguments) &&
           request_check(&arguments->request);
}

static int list_runs(const struct catalog *catalog)
{
    struct table table = {0};
    table_add_column(&table, "run", TABLE_TEXT, 0);
    table_add_column(&table, "started", TABLE_TEXT, 0);
    table_add_column(&table, "series", TABLE_TEXT, 0);
    table_add_column(&table, "program", TABLE_REMARK, 0);
    for (size_t i = 0; i < catalog->run_count; i++) {
        const struct run_entry *run = catalog->runs[i];
        time_t seconds = (time_t)(run->start_unix_ns / (int64_t)NS_PER_SECOND);
        struct tm local;
        char started[64] = "";
        if (localtime_r(&seconds, &local))
            strftime(started, sizeof(started), "%Y-%m-%d %H:%M:%S", &local);
        table_add_row(&table, STYLE_PLAIN);
        table_add_text(&table, run->id);
        table_add_text(&table, started);
        table_add_text(&table, run->series ? run->series : "");
        table_add_text(&table, run->program ? run->program : "");
    }
    struct page page = page_on(stdout);
    page_print_line(&page, STYLE_BOLD, catalog->place);
    table_print(&table, &page);
    return 0;
}

/* Threads are cut to the window as they are read, so the run's end has to be found first. */
static int place_last_window(struct arguments *arguments, const struct run_entry *run)
{
    struct model *model = model_new();
    model->quiet = true;
    int result = model_load(model, run);
    if (model->end_ns > arguments->last_ns)
        arguments->request.window.from_ns = model->end_ns - arguments->last_ns;
    model_free(model);
    return result;
}

static int print_report(struct arguments *arguments, struct catalog *catalog)
{
    struct report *report = &arguments->report;
    report->names_run = arguments->run != NULL;
    if (catalog_choose(catalog, arguments->run) != 0)
        return EXIT_ERROR;
    const struct run_entry *newest = catalog->chosen[catalog->chosen_count - 1];
    if ((arguments->last && place_last_window(arguments, newest) != 0) ||
        report_build(report, catalog) != 0)
        return EXIT_ERROR;
    FILE *stream = request_open_output(&arguments->request);
    if (!stream)
        return EXIT_ERROR;
    report->format->print(report, stream);
    return request_close_output(&arguments->request, stream, 0);
}

int report_command(int argc, char **argv, const struct report_format *page)
{
    struct arguments arguments = {.request = REQUEST_DEFAULTS, .page = page};
    arguments.request.takes_two_levels = true;
    arguments.report = (struct report){.request = &arguments.request, .format = &report_as_table};
    struct catalog catalog = {0};
    int status = read_arguments(argc, argv, &arguments) ? 0 : EXIT_ERROR;
    if (status == 0 && arguments.help)
        fputs(help, stdout);
    else if (status != 0 || catalog_scan(&catalog, (const char *const *)argv + optind,
                                         (size_t)(argc - optind), NULL, 0) != 0)
        status = EXIT_ERROR;
    else
        status = arguments.list_runs ? list_runs(&catalog) : print_report(&arguments, &catalog);
    report_release(&arguments.report);
    catalog_release(&catalog);
    request_release(&arguments.request);
    return status;
}

/* In one write, since the stream may be unbuffered, and shared with processes that still run. */
static void print_at_once(const struct report *report, FILE *stream)
{
    char *text = NULL;
    size_t length = 0;
    struct page page = page_on(stream);
    page.stream = must_exist(open_memstream(&text, &length));
    report_print_page(report, &page);
    fclose(page.stream);
    fwrite(text, 1, length, stream);
    free(text);
}

int report_print_runs(FILE *stream, const char *directory, const char *const *run_ids,
                      size_t run_count, bool kept)
{
    struct request request = REQUEST_DEFAULTS;
    struct report report = {
        .request = &request, .format = &report_as_table, .names_run = true, .keeps_symbols = kept};
    struct catalog catalog = {0};
    bool built = catalog_scan(&catalog, &directory, 1, run_ids, run_count) == 0 &&
                 catalog_choose(&catalog, "all") == 0 && report_build(&report, &catalog) == 0;
    if (!kept)
        report.catalog = NULL;
    if (built)
        print_at_once(&report, stream);
    report_release(&report);
    catalog_release(&catalog);
    return built ? 0 : EXIT_ERROR;
}
