#include "tools/top/top.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/system.h"
#include "tools/attach/attach.h"
#include "tools/top/display.h"
#include "tools/top/held_output.h"
#include "tools/util/cli.h"

enum { KEY_WAIT_MS = 50, READ_PERIOD_MS = 200 };

#define DEFAULT_INTERVAL "250ms"

struct top {
    struct request request;
    const char *run;
    bool wants_help, has_settings;
    struct job job; /* without a command if we only watch a record */
    struct targets targets;
    bool command_ended;
    struct held_output held;
    struct screen screen;
    struct follower follower;
    struct display display;
    int64_t bytes_drawn; /* of the record */
    uint64_t drawn_ns;
};

static void print_help(void)
{
    fputs(
        "Usage: threadstat top [OPTION...] [DIR]\n"
        "       threadstat top [OPTION...] [SETTING...] -- COMMAND [ARGUMENT...]\n"
        "       threadstat top [OPTION...] [SETTING...] --pid PID\n"
        "\n"
        "Watch the threads of a record that is being written with an interval; by default, the\n"
        "newest here. Or watch a command, or a process that is running already, with an interval\n"
        "of " DEFAULT_INTERVAL " unless one is set. In the view, ? lists the keys.\n"
        "\n"
        "Options:\n"
        "  -b, --by WHAT           One row for each thread (the default), name, process, program,\n"
        "                          rank or host\n"
        "  -s, --sort WHAT         By a count or metric, largest first, or by name\n"
        "      --filter PATTERN    Only threads that match, as for 'report'\n"
        "  -m, --metric NAME=FORMULA\n"
        "                          Add a metric\n"
        "  -p, --pid PID           Attach to this process and its children; may be repeated\n"
        "      --run ID            A run of the record, by its id or a part of it\n"
        "  -h, --help              Show this help\n"
        "\n"
        "Settings, as for 'run':\n",
        stdout);
    choices_print_help(stdout);
    fputs("\n"
          "Examples:\n"
          "  threadstat top -- make -j8\n"
          "  threadstat top -g waits --pid $(pgrep -o java)\n"
          "  threadstat run --interval 1s --output server -- ./server &  threadstat top server\n",
          stdout);
}

enum { OPTION_RUN = OPTION_FIRST_OWN };

static bool take_option(struct top *top, int option)
{
    if (option == 'h')
        top->wants_help = true;
    else if (option == 's')
        top->display.sort = optarg;
    else if (option == 'p')
        return targets_add(&top->targets, optarg);
    else if (option == OPTION_RUN)
        top->run = optarg;
    else if (option == OPTION_FILTER && (*top->display.filter || strlen(optarg) >= FILTER_SIZE))
        return !cli_usage_error("top takes one --filter, of less than %d bytes", FILTER_SIZE);
    else if (option == OPTION_FILTER)
        memcpy(top->display.filter, optarg, strlen(optarg));
    else if (option == 'b' || option == 'm')
        return request_take_option(&top->request, option, optarg);
    else
        return top->has_settings = choices_take_option(&top->job.choices, option, optarg);
    return true;
}

static bool read_arguments(int argc, char **argv, struct top *top)
{
    enum { OWN_OPTIONS = 7 };
    struct option options[OWN_OPTIONS + CHOICES_OPTION_COUNT + 1] = {
        {"help", no_argument, NULL, 'h'},
        {"by", required_argument, NULL, 'b'},
        {"sort", required_argument, NULL, 's'},
        {"metric", required_argument, NULL, 'm'},
        {"filter", required_argument, NULL, OPTION_FILTER},
        {"pid", required_argument, NULL, 'p'},
        {"run", required_argument, NULL, OPTION_RUN}};
    choices_add_options(options + OWN_OPTIONS);
    int own = 1;
    while (own < argc && strcmp(argv[own], "--") != 0)
        own++;
    top->job.command = own < argc ? argv + own + 1 : NULL;
    for (int option; (option = cli_next_option(own, argv, ":hb:s:m:p:" CHOICES_SHORT_OPTIONS,
                                               options)) != -1;) {
        if (!take_option(top, option))
            return false;
    }
    if (top->wants_help)
        return true;
    if (grouping_breakdown(top->request.by) != BREAKDOWN_NONE)
        return !cli_usage_error("top shows whole threads; use 'report --by %s'",
                                grouping_names[top->request.by]);
    if (top->targets.count && (top->job.command || optind < own || top->run))
        return !cli_usage_error("top takes a record, a command or --pid, but only one of them");
    if (top->targets.count)
        targets_give_to(&top->targets, &top->job);
    if (top->job.command && !*top->job.command)
        return !cli_usage_error("name a command to run");
    if (top->job.command && (optind < own || top->run))
        return !cli_usage_error("top takes a record or a command, not both");
    if (!top->job.command && (own - optind > 1 || top->has_settings))
        return !cli_usage_error("to run a command, put -- before it");
    return true;
}

static bool must_stop(struct top *top)
{
    if (top->job.command)
        return top->command_ended = job_wait(&top->job, NS_PER_MS);
    signals_sleep(0);
    return signals_request_to_end();
}

/* Returns whether there is something new to draw, or -1 if the record cannot be read. */
static int catch_up(struct top *top)
{
    struct follower *follower = &top->follower;
    int64_t period = follower_period(follower);
    bool had_ended = follower->has_ended;
    if (follower_read(follower) != 0)
        return -1;
    if (top->display.last_output)
        held_output_peek(&top->held);
    if (follower->has_ended != had_ended)
        top->display.totals = follower->has_ended;
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    bool has_grown = follower->reader.bytes_read > top->bytes_drawn;
    if (follower_period(follower) <= period && period >= 0 &&
        !(has_grown && now_ns >= top->drawn_ns + NS_PER_SECOND))
        return false;
    top->bytes_drawn = follower->reader.bytes_read;
    top->drawn_ns = now_ns;
    return true;
}

/* Returns 0, or EXIT_ERROR after a message. */
static int watch(struct top *top)
{
    struct display *display = &top->display;
    display->screen = &top->screen;
    display->follower = &top->follower;
    display->by = top->request.by;
    display->totals = top->follower.has_ended;
    uint64_t read_due_ns = 0;
    for (int news = 1; !must_stop(top);) {
        if (!display->paused && clock_ns(CLOCK_MONOTONIC) >= read_due_ns) {
            news |= catch_up(top);
            read_due_ns = clock_ns(CLOCK_MONOTONIC) + READ_PERIOD_MS * NS_PER_MS;
        }
        if (news < 0) {
            screen_close(&top->screen);
            return cli_error("the record can no longer be read");
        }
        if (news)
            display_draw(display);
        int key = screen_wait_for_key(&top->screen, KEY_WAIT_MS);
        news = key != SCREEN_NO_KEY;
        if (key == SCREEN_GONE || (news && !display_take_key(display, key)))
            break;
    }
    screen_close(&top->screen);
    return 0;
}

static bool names_are_known(const struct top *top)
{
    const struct model *model = top->follower.model;
    const char *sort = top->display.sort;
    return request_check_metrics(&top->request, model) &&
           (!sort || view_sorts_by_word(sort) || columns_require(&model->columns, sort, "--sort"));
}

static int watch_record(struct top *top, const char *path)
{
    struct catalog catalog = {0};
    int status = EXIT_ERROR;
    if (catalog_scan(&catalog, &path, path != NULL, NULL, 0) == 0 &&
        catalog_choose(&catalog, top->run) == 0) {
        const struct run_entry *run = catalog.chosen[catalog.chosen_count - 1];
        struct stat place;
        bool is_directory = stat(catalog.place, &place) == 0 && S_ISDIR(place.st_mode);
        follower_start(&top->follower, &top->request, run->id, is_directory ? catalog.place : NULL);
        top->follower.reader.show_progress = true;
        if (follower_adopt(&top->follower, run) == 0 && follower_read(&top->follower) == 0 &&
            names_are_known(top)) {
            top->follower.reader.show_progress = false;
            signals_hold();
            status = screen_open(&top->screen) ? watch(top) : EXIT_ERROR;
        }
    }
    catalog_release(&catalog);
    return status || !signals_request_to_end()
               ? status
               : child_imitate(W_EXITCODE(0, signals_request_to_end()));
}

/* So that a wrong name is refused before the command starts. */
static void expect_columns(struct columns *columns, const struct settings *settings)
{
    for (size_t i = 0; i < settings->event_count; i++)
        columns_add(columns, settings->events[i].name);
    for (size_t i = 0; i < settings->metric_count; i++) {
        struct formula_error error;
        columns_add_metric(columns, settings->metrics[i].name, settings->metrics[i].text, &error);
    }
}

static void see_command_out(struct top *top)
{
    struct job *job = &top->job;
    held_output_show(&top->held);
    if (!top->command_ended)
        cli_warn("the command goes on; Ctrl-C ends it");
    while (!top->command_ended) {
        top->command_ended = job_wait(job, READ_PERIOD_MS * NS_PER_MS);
        held_output_show(&top->held);
    }
    job_finish(job);
    const char *run = job->run_id;
    job_print_summary(job, &run, 1);
}

/* Leaving the view ends the attachment. */
static int watch_attached(struct top *top)
{
    const char *run = top->job.run_id;
    job_start(&top->job);
    int status = watch(top);
    job_finish(&top->job);
    job_print_summary(&top->job, &run, 1);
    return status;
}

static int watch_command(struct top *top)
{
    struct job *job = &top->job;
    int status = job_prepare(job);
    if (status != 0)
        return status;
    job->is_live = true;
    if (!job->settings.interval_ns) {
        setenv("THREADSTAT_INTERVAL", DEFAULT_INTERVAL, 1);
        duration_parse(DEFAULT_INTERVAL, &job->settings.interval_ns);
    }
    follower_start(&top->follower, &top->request, job->run_id, job->directory);
    expect_columns(&top->follower.model->columns, &job->settings);
    if (job->program.unmeasured)
        top->follower.model->unmeasured = (struct messages){{job->program.unmeasured}, 1, false};
    if (!names_are_known(top) || !screen_open(&top->screen))
        return EXIT_ERROR;
    if (job->pid_count)
        return watch_attached(top);
    status = held_output_start_job(&top->held, job);
    if (status != 0) {
        screen_close(&top->screen);
        held_output_show(&top->held);
        return status;
    }
    top->display.last_output = top->held.last_line;
    watch(top);
    see_command_out(top);
    return 0;
}

int command_top(int argc, char **argv)
{
    struct top top = {.request = REQUEST_DEFAULTS};
    top.request.by = BY_THREAD;
    int status = read_arguments(argc, argv, &top) ? 0 : EXIT_ERROR;
    if (status == 0 && top.wants_help)
        print_help();
    else if (status == 0)
        status = top.job.command ? watch_command(&top) : watch_record(&top, argv[optind]);
    follower_release(&top.follower);
    request_release(&top.request);
    job_release(&top.job);
    targets_release(&top.targets);
    return status ? status : child_imitate(top.job.child.wait_status);
}
