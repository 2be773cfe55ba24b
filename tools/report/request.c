#include "tools/report/request.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>

#include "config/settings.h"
#include "tools/util/cli.h"

static bool take_metric(struct request *request, const char *definition)
{
    const char *equals = strchr(definition, '=');
    if (!equals || definition + strspn(definition, " \t") == equals) {
        cli_usage_error("--metric takes NAME=FORMULA, not '%s'", definition);
        return false;
    }
    struct added_metric *metric = APPEND(request->metrics, request->metric_count);
    metric->name = trimmed_copy(definition, (size_t)(equals - definition));
    metric->formula = trimmed_copy(equals + 1, strlen(equals + 1));
    struct arena arena = {0};
    struct formula_error error;
    bool parsed = formula_parse(&arena, metric->formula, &error) != NULL;
    arena_release(&arena);
    if (!parsed)
        cli_warn("metric %s: %s, at position %zu of '%s'", metric->name, error.message,
                 error.position, metric->formula);
    return parsed;
}

static void complain(void *context, const char *message)
{
    (void)context;
    cli_warn("%s", message);
}

static bool take_config(struct request *request, const char *path)
{
    struct arena arena = {0};
    struct settings settings;
    /* With no events named, the default group would bring metrics of its own. */
    char events[] = "THREADSTAT_EVENTS=cpu_ns";
    char *variables[] = {events, NULL};
    struct settings_sources sources = {
        .environment = variables, .config_path = path, .complain = complain};
    bool loaded = settings_load(&settings, &arena, &sources) == 0;
    for (size_t i = 0; loaded && i < settings.metric_count; i++)
        *APPEND(request->metrics, request->metric_count) = (struct added_metric){
            must_copy(settings.metrics[i].name), must_copy(settings.metrics[i].text), true};
    arena_release(&arena);
    return loaded;
}

bool request_take_time(const char *option, const char *value, int64_t *time_ns)
{
    uint64_t ns = 0;
    if (duration_parse(value, &ns) != 0 || ns > INT64_MAX)
        return !cli_usage_error("%s takes a time such as 250ms or 1.5s, not '%s'", option, value);
    *time_ns = (int64_t)ns;
    return true;
}

static void take_columns(struct request *request, const char *list)
{
    static const char separators[] = ", \t";
    while (*(list += strspn(list, separators))) {
        size_t length = strcspn(list, separators);
        *APPEND(request->columns, request->column_count) = trimmed_copy(list, length);
        list += length;
    }
}

static bool take_top(struct request *request, const char *value)
{
    long top = 0;
    if (strcmp(value, "all") != 0 && !cli_parse_count("--top", value, INT_MAX, &top))
        return false;
    request->top = top ? (size_t)top : TOP_ALL;
    return true;
}

static bool take_grouping(const char *name, enum grouping *grouping)
{
    int chosen = cli_choose("--by", name, grouping_names, GROUPING_COUNT);
    *grouping = chosen < 0 ? BY_NAME : (enum grouping)chosen;
    return chosen >= 0;
}

static bool take_by(struct request *request, const char *value)
{
    const char *comma = request->takes_two_levels ? strchr(value, ',') : NULL;
    request->has_second = comma != NULL;
    if (!comma)
        return take_grouping(value, &request->by);
    if (strchr(comma + 1, ','))
        return !cli_usage_error("--by takes at most two levels, not '%s'", value);
    char *first = trimmed_copy(value, (size_t)(comma - value));
    char *second = trimmed_copy(comma + 1, strlen(comma + 1));
    bool taken = take_grouping(first, &request->by) && take_grouping(second, &request->second);
    free(first);
    free(second);
    return taken;
}

bool request_take_option(struct request *request, int option, const char *value)
{
    switch (option) {
    case 'b':
        return take_by(request, value);
    case 'n':
        return take_top(request, value);
    case 'c':
        take_columns(request, value);
        return true;
    case 'm':
        return take_metric(request, value);
    case 'f':
        request->format = value;
        return true;
    case 'o':
        request->output = value;
        return true;
    case OPTION_FILTER:
        filter_add(&request->filter, value);
        return true;
    case OPTION_FROM:
        request->window.set = true;
        return request_take_time("--from", value, &request->window.from_ns);
    case OPTION_TO:
        request->window.set = true;
        return request_take_time("--to", value, &request->window.to_ns);
    case OPTION_CONFIG:
        return take_config(request, value);
    default:
        return false;
    }
}

int request_choose_format(const struct request *request, const char *const *names, size_t count)
{
    if (request->format)
        return cli_choose("--format", request->format, names, count);
    const char *dot = request->output ? strrchr(request->output, '.') : NULL;
    for (size_t i = 0; dot && i < count; i++) {
        if (strcasecmp(dot + 1, names[i]) == 0)
            return (int)i;
    }
    return 0;
}

static bool check_breakdowns(const struct request *request)
{
    enum grouping by = request->by;
    enum grouping second = request->has_second ? request->second : by;
    const char *parts = grouping_names[grouping_breakdown(by) ? by : second];
    enum breakdown breakdown = grouping_breakdown(grouping_breakdown(by) ? by : second);
    if (request->has_second &&
        (by == second || (grouping_breakdown(second) && grouping_breakdown(second) != breakdown)))
        return !cli_usage_error("--by %s,%s: the record does not divide a %s by %s",
                                grouping_names[by], grouping_names[second], grouping_heading(by),
                                grouping_heading(second));
    if (breakdown && !filter_fits(&request->filter, breakdown))
        return !cli_usage_error("--by %s cannot be filtered by other parts of a thread", parts);
    if (!filter_fits(&request->filter, filter_breakdown(&request->filter)))
        return !cli_usage_error("--filter takes only one of region, mpi, and function or library");
    if (request->window.set && (breakdown || filter_breakdown(&request->filter)))
        return !cli_usage_error("regions and functions are summed over the whole run, so --from, "
                                "--to and --last cannot be used with %s%s",
                                breakdown ? "--by " : "a filter on them", breakdown ? parts : "");
    return true;
}

bool request_check(const struct request *request)
{
    if (request->window.from_ns >= request->window.to_ns)
        return !cli_usage_error("--to must be later than --from");
    if (!check_breakdowns(request))
        return false;
    if (request->output && fnmatch("*.jsonl", request->output, 0) == 0)
        return !cli_usage_error("--output %s: that is the name of a record file", request->output);
    return true;
}

struct model *request_new_model(const struct request *request)
{
    struct model *model = model_new();
    model->window = request->window;
    /* A name keeps its first definition: flags go before files, and both before the record. */
    for (size_t pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < request->metric_count; i++) {
            const struct added_metric *metric = &request->metrics[i];
            struct formula_error error;
            if (metric->from_file == (pass == 1))
                columns_add_metric(&model->columns, metric->name, metric->formula, &error);
        }
    }
    return model;
}

static bool check_metric(const struct added_metric *metric, const struct columns *columns)
{
    const struct column *column = columns_find(columns, metric->name);
    if (!column || column->kind != COLUMN_METRIC || column->hides_count)
        return !cli_error("metric %s: a count has that name", metric->name);
    bool good = true;
    char *place = must_format("metric %s", metric->name);
    for (size_t i = 0; good && i < formula_input_count(column->formula); i++) {
        const struct column *input =
            columns_require(columns, formula_input_name(column->formula, i), place);
        if (input && !column_is_count(input))
            cli_warn("%s: %s is not a count of each thread", place, input->name);
        good = input && column_is_count(input);
    }
    free(place);
    /* One file may serve many records, so its metrics may lack inputs without being an error. */
    return good || metric->from_file;
}

bool request_check_metrics(const struct request *request, const struct model *model)
{
    for (size_t i = 0; i < request->metric_count; i++) {
        if (!check_metric(&request->metrics[i], &model->columns))
            return false;
    }
    return true;
}

void request_describe_selection(const struct request *request, struct text *text)
{
    if (!request->filter.count && !request->window.set)
        return;
    text_add(text, "Only");
    if (request->filter.count) {
        text_add(text, " what matches ");
        filter_describe(&request->filter, text);
    }
    if (request->window.set)
        TEXT_ADD(text, " from ", words_time((double)request->window.from_ns).text, " to ",
                 request->window.to_ns == INT64_MAX
                     ? "the end"
                     : words_time((double)request->window.to_ns).text);
}

void request_print_selection(const struct request *request, const struct page *page)
{
    char buffer[1024];
    struct text text = TEXT_IN(buffer);
    request_describe_selection(request, &text);
    if (text.length)
        page_print_paragraph(page, STYLE_PLAIN, "", buffer);
}

FILE *request_open_output(const struct request *request)
{
    FILE *stream = request->output ? fopen(request->output, "we") : stdout;
    if (!stream)
        cli_warn("cannot write %s: %s", request->output, strerror(errno));
    return stream;
}

int request_close_output(const struct request *request, FILE *stream, int status)
{
    if (stream == stdout)
        return status;
    bool failed = ferror(stream);
    if (fclose(stream) != 0 || failed)
        return cli_error("cannot write %s: %s", request->output, strerror(errno));
    return status;
}

void request_release(struct request *request)
{
    for (size_t i = 0; i < request->column_count; i++)
        free(request->columns[i]);
    for (size_t i = 0; i < request->metric_count; i++) {
        free(request->metrics[i].name);
        free(request->metrics[i].formula);
    }
    free(request->columns);
    free(request->metrics);
    filter_release(&request->filter);
}
