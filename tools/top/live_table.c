/* The table of the live view. */
#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "record/table.h"
#include "tools/output/words.h"
#include "tools/timeline/timeline.h"
#include "tools/top/display.h"
#include "tools/util/cli.h"

/* Headings are padded to this, so that columns do not jump as their numbers change. */
enum { LEAST_NUMBER_WIDTH = 7 };

struct table_builder {
    const struct display *display;
    const struct view *view;
    const struct column **columns;
    size_t column_count;
    double history_peak; /* what a full block stands for in a row */
    struct table table;
};

const struct column **display_columns(const struct display *display, size_t *count)
{
    static const enum os_column usual[] = {OS_RUN_QUEUE_NS,       OS_MINOR_FAULTS,
                                           OS_VOLUNTARY_SWITCHES, OS_INVOLUNTARY_SWITCHES,
                                           OS_SYSTEM_NS,          OS_MAJOR_FAULTS};
    const struct columns *all = &display->follower->model->columns;
    const struct column **columns = must_allocate(all->count, sizeof(void *));
    *count = 0;
    columns[(*count)++] = all->items[OS_CPU_NS];
    for (size_t pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < all->count; i++) {
            if (all->items[i]->kind == (pass ? COLUMN_EVENT : COLUMN_METRIC))
                columns[(*count)++] = all->items[i];
        }
    }
    for (size_t i = 0; i < ARRAY_LENGTH(usual); i++)
        columns[(*count)++] = all->items[usual[i]];
    const struct column *sorted = display_sort_column(display);
    if (all->items[OS_USER_NS]->named || sorted == all->items[OS_USER_NS])
        columns[(*count)++] = all->items[OS_USER_NS];
    if (all->items[OS_WALL_NS]->named || sorted == all->items[OS_WALL_NS])
        columns[(*count)++] = all->items[OS_WALL_NS];
    return columns;
}

const struct column *display_sort_column(const struct display *display)
{
    const struct columns *columns = &display->follower->model->columns;
    return display->sort ? columns_find(columns, display->sort) : columns->items[OS_CPU_NS];
}

const struct column *display_history_column(const struct display *display)
{
    const struct column *column = display_sort_column(display);
    return column && column_is_summed(column) ? column
                                              : display->follower->model->columns.items[OS_CPU_NS];
}

static const char *order_mark(const struct display *display, bool is_sorted, bool is_text)
{
    bool ascends = display->reverse != is_text;
    if (!is_sorted)
        return "";
    if (display->screen->has_unicode)
        return ascends ? "▲" : "▼";
    return ascends ? "^" : "v";
}

static void add_number_heading(struct table_builder *builder, const struct column *column,
                               unsigned spare)
{
    const struct display *display = builder->display;
    bool is_sorted = column == display_sort_column(display);
    bool is_rate = !display->totals && !column->is_time && column->kind != COLUMN_METRIC;
    char *name = must_format("%s%s%s", order_mark(display, is_sorted, false), column->heading,
                             is_rate ? "/s" : "");
    int padding = LEAST_NUMBER_WIDTH - (int)text_columns(name);
    char *heading = must_format("%*s%s", padding > 0 ? padding : 0, "", name);
    table_add_column(&builder->table, heading, is_sorted ? TABLE_NAMED : TABLE_NUMBER,
                     is_sorted ? 0 : spare);
    free(heading);
    free(name);
}

static bool shows_functions(const struct table_builder *builder)
{
    return builder->view->model->profile_event && builder->display->by == BY_THREAD &&
           !builder->display->totals;
}

static void add_headings(struct table_builder *builder)
{
    enum { ID = 1, CPU, HISTORY, OTHERS };
    const struct display *display = builder->display;
    struct table *table = &builder->table;
    enum grouping by = display->by;
    bool by_name = display->sort && strcmp(display->sort, "name") == 0;
    char *heading = must_format("%s%s", grouping_heading(by), order_mark(display, by_name, true));
    table_add_column(table, heading, TABLE_TEXT, 0);
    free(heading);
    table_add_column(table, "rank", TABLE_NUMBER, ID);
    table_add_column(table, by == BY_THREAD ? "tid" : "pid", TABLE_NUMBER, ID);
    table_add_column(table, "threads", TABLE_NUMBER, ID);
    for (size_t i = 0; i < builder->column_count; i++)
        add_number_heading(builder, builder->columns[i], i ? OTHERS + (unsigned)i : CPU);
    heading = must_format(
        "%s, last %s", display_history_column(display)->heading,
        words_time((double)display->follower->activity.period_ns * HISTORY_PERIODS).text);
    char *padded = must_format("%-*s", HISTORY_PERIODS, heading);
    table_add_column(table, padded, TABLE_TEXT, HISTORY);
    free(padded);
    free(heading);
    if (shows_functions(builder))
        table_add_column(table, "hottest function", TABLE_REMARK, CPU);
}

static double history_peak(const struct view *view, const struct row *row)
{
    double peak = 0;
    for (size_t i = 0; i < HISTORY_PERIODS; i++)
        peak = fmax(peak, (double)activity_extra(view, row, EXTRA_HISTORY + i));
    return peak;
}

static double history_peak_of_rows(const struct view *view)
{
    double peak = 0;
    for (size_t i = 0; i < view->row_count; i++)
        peak = fmax(peak, history_peak(view, view->rows[i]));
    /* Threads far down the list have no row, but the total knows its largest member. */
    for (size_t i = 0; i < HISTORY_PERIODS; i++)
        peak = fmax(peak, (double)activity_extra_sum(view, &view->total, EXTRA_HISTORY + i).max);
    return peak;
}

static void add_history(struct table_builder *builder, const struct row *row)
{
    static const char *const blocks[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const ascii[] = {" ", "_", ".", ":", "-", "=", "+", "*", "#"};
    const struct view *view = builder->view;
    double peak = row == &view->total ? history_peak(view, row) : builder->history_peak;
    char buffer[HISTORY_PERIODS * sizeof("█")];
    struct text text = TEXT_IN(buffer);
    for (size_t i = 0; i < HISTORY_PERIODS; i++) {
        double amount = (double)activity_extra(view, row, EXTRA_HISTORY + i);
        size_t level = amount > 0 ? (size_t)fmax(1, round(8 * amount / peak)) : 0;
        text_add(&text, (builder->display->screen->has_unicode ? blocks : ascii)[level]);
    }
    table_add_text(&builder->table, buffer);
}

static void add_id(struct table *table, bool applies, int64_t id)
{
    char buffer[24];
    struct text text = TEXT_IN(buffer);
    if (applies)
        text_add_signed(&text, id);
    table_add_text(table, buffer);
}

static void add_number(struct table_builder *builder, const struct row *row,
                       const struct column *column)
{
    struct figure value = view_value(builder->view, row, column);
    enum unit unit = unit_of_column(column);
    if (value.present && !builder->display->totals && column->kind != COLUMN_METRIC) {
        double per_ns = value.number / (double)builder->display->span_ns;
        double rate = rate_for_people(column, per_ns);
        value = figure_real(column->is_time || rate < 1 ? rate : round(rate), value.marks);
        unit = column->is_time ? UNIT_PERCENT : UNIT_COUNT;
    }
    table_add_value(&builder->table, value, unit);
}

static void add_row(struct table_builder *builder, const struct row *row)
{
    const struct view *view = builder->view;
    struct table *table = &builder->table;
    enum grouping by = view->options.by;
    bool is_total = row == &view->total;
    int64_t threads = activity_threads(view, row);
    int64_t running = activity_extra(view, row, EXTRA_RUNNING);
    bool has_id = !is_total && (by == BY_PROCESS || (by == BY_THREAD && threads == 1));
    const struct process *process = has_id ? row->image->process : NULL;
    table_add_row(table, STYLE_PLAIN);
    bool is_marked = !is_total && !running && !builder->display->follower->has_ended;
    char *label = must_format("%s%s", is_total ? "total" : row->label, is_marked ? " (ended)" : "");
    table_add_text(table, label);
    free(label);
    add_id(table, has_id && process->rank != NO_RANK, has_id ? process->rank : 0);
    add_id(table, has_id, by == BY_THREAD || !has_id ? row->tid : process->pid);
    add_id(table, by != BY_THREAD || (!is_total && threads > 1),
           builder->display->totals ? threads : running);
    for (size_t i = 0; i < builder->column_count; i++)
        add_number(builder, row, builder->columns[i]);
    add_history(builder, row);
    if (!shows_functions(builder))
        return;
    bool has_run = process && view_value(view, row, builder->columns[0]).number > 0;
    const struct recent_work *work =
        has_run ? recent_find(&builder->display->follower->activity.recent, process, row->tid)
                : NULL;
    table_add_text(table, work && work->function ? work->function : "");
}

/* There are nine kinds of wait, and most programs know only a few. */
static void drop_unseen_waits(struct table_builder *builder)
{
    size_t kept = 0;
    for (size_t i = 0; i < builder->column_count; i++) {
        const struct column *column = builder->columns[i];
        if (!os_column_is_wait(os_column_find_optional(column->name)) ||
            column == display_sort_column(builder->display) ||
            view_value(builder->view, &builder->view->total, column).number > 0)
            builder->columns[kept++] = column;
    }
    builder->column_count = kept;
}

/* Of a table that needs several blocks on a narrow screen, only the first is shown. */
static void put_table(struct table_builder *builder, size_t line)
{
    const struct display *display = builder->display;
    const struct view *view = builder->view;
    char *text = NULL;
    size_t length = 0;
    struct page page = {.stream = must_exist(open_memstream(&text, &length)),
                        .width = display->screen->columns < 40 ? 40 : display->screen->columns};
    size_t lines = builder->table.row_count + 1;
    table_print(&builder->table, &page);
    fclose(page.stream);
    char *rest = text + 1;
    for (size_t i = 0; i < lines && rest; i++) {
        const struct row *row = i < 2 ? NULL : view->rows[display->first_row + i - 2];
        bool is_dim = row && !activity_extra(view, row, EXTRA_RUNNING) && !display->totals;
        screen_put_line(display->screen, line + i,
                        i == 0   ? LOOK_INVERSE
                        : i == 1 ? LOOK_BOLD
                        : is_dim ? LOOK_DIM
                                 : LOOK_PLAIN,
                        strsep(&rest, "\n"));
    }
    free(text);
}

void display_draw_table(struct display *display, const struct view *view, size_t line,
                        size_t height)
{
    size_t room = height > 2 ? height - 2 : 0;
    size_t count = view->shown_count + view->rest_count;
    size_t last_start = count > room ? count - room : 0;
    if (display->first_row > last_start)
        display->first_row = last_start;
    size_t end = count > room ? display->first_row + room : count;

    struct table_builder builder = {.display = display, .view = view};
    builder.columns = display_columns(display, &builder.column_count);
    drop_unseen_waits(&builder);
    builder.history_peak = history_peak_of_rows(view);
    add_headings(&builder);
    add_row(&builder, &view->total);
    for (size_t i = display->first_row; i < end; i++)
        add_row(&builder, view->rows[i]);
    put_table(&builder, line);
    free(builder.columns);
}
