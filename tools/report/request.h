/* The options that `report` and `diff` share. */
#ifndef THREADSTAT_REQUEST_H
#define THREADSTAT_REQUEST_H

#include "tools/output/words.h"
#include "tools/view/view.h"

#define TOP_ALL SIZE_MAX

struct added_metric {
    char *name, *formula;
    bool from_file;
};

/* Start from REQUEST_DEFAULTS. */
struct request {
    bool takes_two_levels; /* whether --by may be A,B */
    enum grouping by;
    bool has_second;
    enum grouping second;
    struct filter filter;
    size_t top; /* 0 leaves it to the format */
    char **columns;
    size_t column_count;
    struct added_metric *metrics;
    size_t metric_count;
    struct window window;
    const char *output, *format; /* or NULL */
};

#define REQUEST_DEFAULTS                         \
    {                                            \
        .by = BY_NAME, .window.to_ns = INT64_MAX \
    }

enum { OPTION_FILTER = 256, OPTION_FROM, OPTION_TO, OPTION_CONFIG, OPTION_FIRST_OWN };

#define REQUEST_SHORT_OPTIONS ":b:n:c:m:o:f:h"
/* clang-format off */
#define REQUEST_OPTIONS                                   \
    {"by", required_argument, NULL, 'b'},                 \
    {"top", required_argument, NULL, 'n'},                \
    {"columns", required_argument, NULL, 'c'},            \
    {"metric", required_argument, NULL, 'm'},             \
    {"output", required_argument, NULL, 'o'},             \
    {"format", required_argument, NULL, 'f'},             \
    {"filter", required_argument, NULL, OPTION_FILTER},   \
    {"from", required_argument, NULL, OPTION_FROM},       \
    {"to", required_argument, NULL, OPTION_TO},           \
    {"config", required_argument, NULL, OPTION_CONFIG},   \
    {"help", no_argument, NULL, 'h'}
/* clang-format on */

#define REQUEST_HELP                                                                              \
    "      --filter PATTERN   Only threads or regions whose name holds or matches PATTERN; or\n"  \
    "                         FIELD=PATTERN, for name, program, pid, tid, rank, host, region,\n"  \
    "                         mpi, function or library\n"                                         \
    "  -n, --top N|all        How many rows to show\n"                                            \
    "  -c, --columns LIST     The counts and metrics to show\n"                                   \
    "  -m, --metric NAME=FORMULA\n"                                                               \
    "                         Add a metric\n"                                                     \
    "      --config FILE      Add the [metrics] of an INI file\n"                                 \
    "      --from T, --to T   Only this part of the run, in time since its start, such as 1.5s\n" \
    "  -o, --output FILE      Write there, in the format that its suffix names\n"

/* Takes any of REQUEST_OPTIONS but --help. Returns false after a message. */
bool request_take_option(struct request *request, int option, const char *value);
/* Returns false after a message. */
bool request_take_time(const char *option, const char *value, int64_t *time_ns);
/* By --format, else by the suffix of --output, else the first. Returns -1 after a message. */
int request_choose_format(const struct request *request, const char *const *names, size_t count);
/* Whether the options fit together. Returns false after a message. */
bool request_check(const struct request *request);

/* A model with the window and the metrics. */
struct model *request_new_model(const struct request *request);
/* Whether a loaded model has what the added metrics need. Returns false after a message. */
bool request_check_metrics(const struct request *request, const struct model *model);

/* Says what the filter and the window leave, if there are any. */
void request_describe_selection(const struct request *request, struct text *text);
void request_print_selection(const struct request *request, const struct page *page);

/* Returns NULL after a message. */
FILE *request_open_output(const struct request *request);
/* Returns `status`, or EXIT_ERROR after a message. */
int request_close_output(const struct request *request, FILE *stream, int status);
void request_release(struct request *request);

#endif
