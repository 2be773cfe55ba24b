#include "tools/top/display.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/system.h"
#include "tools/util/cli.h"

enum { LINE_SIZE = 1024, TABLE_LINE = 3, ESCAPE = 27, QUIET_PERIODS = 3 };

static const char *const help[] = {
    "< > or Left, Right   Sort by the previous or next column",
    "r                    Reverse the order",
    "f                    Fold into roles, processes, programs, ranks or hosts",
    "/                    Filter by PATTERN or FIELD=PATTERN; Esc clears it",
    "t                    Totals since the start, or rates",
    "p or Space           Pause the view; the program goes on",
    "Up, Down, PgUp, PgDn, Home, End   Scroll",
    "q                    Leave the view; the program goes on",
    "",
    "Times are shares of one core.",
    "~ estimated;  * partial;  + there may be more;  - not counted",
};

static void draw_status(const struct display *display, const struct view *view)
{
    const struct follower *follower = display->follower;
    const struct model *model = follower->model;
    char buffer[LINE_SIZE];
    struct text text = TEXT_IN(buffer);
    int64_t now_ns = follower->now_ns;
    if (!follower->has_ended)
        now_ns -= now_ns % (int64_t)NS_PER_SECOND;
    TEXT_ADD(&text,
             display->paused       ? "PAUSED at "
             : follower->has_ended ? "ended after "
                                   : "at ",
             words_time((double)now_ns).text, ", ");
    int64_t threads = follower->has_ended ? activity_threads(view, &view->total)
                                          : activity_extra(view, &view->total, EXTRA_RUNNING);
    text_add(&text, words_count((size_t)threads, "thread").text);
    if (model->rank_count)
        TEXT_ADD(&text, ", ", words_count(model->rank_count, "rank").text);
    if (display->totals)
        text_add(&text, "; totals since the start");
    else if (follower->activity.period_ns)
        TEXT_ADD(&text, "; rates over ", words_time((double)display->span_ns).text);
    if (view->options.filter->count) {
        text_add(&text, "; only ");
        filter_describe(view->options.filter, &text);
    }
    screen_put_line(display->screen, 0, LOOK_BOLD, model->command ? model->command : "threadstat");
    screen_put_line(display->screen, 1, LOOK_PLAIN, buffer);
}

static bool lacks_samples(const struct follower *follower)
{
    const struct model *model = follower->model;
    return model->image_count && model->images[0]->interval_ns <= 0 && !follower->has_ended;
}

static bool was_cut_short(const struct follower *follower)
{
    const struct model *model = follower->model;
    for (size_t i = 0; i < model->image_count; i++) {
        enum ending_kind how = model->images[i]->outcome.how;
        if (how == ENDING_SANDBOX || (how == ENDING_UNKNOWN && follower->has_ended))
            return true;
    }
    return false;
}

/* The most pressing reason not to trust the table. */
static void describe_gap(const struct follower *follower, struct text *text)
{
    const struct model *model = follower->model;
    int64_t quiet_ns = follower->now_ns - model->end_ns;
    if (model->unmeasured.count) {
        TEXT_ADD(text, "! Not measured: ", model->unmeasured.items[0]);
    } else if (model->damaged_lines || model->lost_lines || model->lost_unseen) {
        text_add(text, "! Lines of the record are damaged or lost, so counts may be too low");
    } else if (was_cut_short(follower)) {
        text_add(text, "! A program was not counted to its end, so counts may be too low");
    } else if (lacks_samples(follower)) {
        text_add(text, "! Without --interval, a thread shows only once it has ended");
    } else if (follower->activity.period_ns &&
               quiet_ns > QUIET_PERIODS * follower->activity.period_ns) {
        TEXT_ADD(text, "! No line since ", words_time((double)model->end_ns).text,
                 ": the program is idle, stopped or was killed");
    }
    for (size_t i = 0; i < model->columns.count && !text->length; i++) {
        const struct column *column = model->columns.items[i];
        if (column->reason_count)
            TEXT_ADD(text, "! No count of ", column->name, ": ", column->reasons[0]);
    }
}

/* Returns the number of lines that it took. */
static size_t draw_footer(const struct display *display)
{
    struct screen *screen = display->screen;
    char buffer[LINE_SIZE];
    struct text text = TEXT_IN(buffer);
    if (display->editing)
        TEXT_ADD(&text, "Filter: ", display->filter, "_");
    else
        text_add(&text, "<> sort  r reverse  f fold  / filter  t totals  p pause  ? help  q leave");
    screen_put_line(screen, screen->rows - 1, LOOK_INVERSE, buffer);
    if (!display->last_output || !*display->last_output)
        return 1;
    text = TEXT_IN(buffer);
    TEXT_ADD(&text, "Output: ", display->last_output);
    screen_put_line(screen, screen->rows - 2, LOOK_DIM, buffer);
    return 2;
}

static void draw_body(struct display *display, const struct view *view)
{
    struct screen *screen = display->screen;
    size_t taken = TABLE_LINE + draw_footer(display);
    if (screen->rows <= taken + 1)
        return;
    size_t height = screen->rows - taken;
    if (display->helping) {
        for (size_t i = 0; i < ARRAY_LENGTH(help) && i < height; i++)
            screen_put_line(screen, TABLE_LINE + i, LOOK_PLAIN, help[i]);
    } else if (view->row_count) {
        display_draw_table(display, view, TABLE_LINE, height);
    } else {
        screen_put_line(screen, TABLE_LINE, LOOK_PLAIN,
                        view->options.filter->count    ? "No thread passes the filter."
                        : display->follower->has_ended ? "The run has no measured thread."
                                                       : "Waiting for samples...");
    }
}

void display_draw(struct display *display)
{
    const struct follower *follower = display->follower;
    struct filter filter = {0};
    if (*display->filter)
        filter_add(&filter, display->filter);
    screen_clear(display->screen); /* first, since it finds the size */
    struct view *view = view_new(
        follower->model, (struct view_options){.by = display->by,
                                               .filter = &filter,
                                               .sort = display->sort,
                                               .reverse = display->reverse,
                                               .top = display->first_row + display->screen->rows});
    struct activity_query query = {.period = follower_period(follower),
                                   .span_ns = follower->activity.period_ns,
                                   .totals = display->totals,
                                   .history_column = display_history_column(display)->index,
                                   .run_has_ended = follower->has_ended};
    /* The run's last period is not a whole one. */
    query.period -= follower->has_ended && !query.totals && query.period > 0;
    if (query.period < 0 && follower_first_span_ns(follower)) {
        query.period = 0;
        query.span_ns = follower_first_span_ns(follower);
    }
    display->span_ns = query.span_ns;
    if (query.period >= 0 || query.totals)
        activity_fill(&follower->activity, query, view);
    view_finish(view);
    if (lacks_samples(follower) || was_cut_short(follower))
        view->total.sums.marks |= MARK_INCOMPLETE;

    char buffer[LINE_SIZE];
    struct text gap = TEXT_IN(buffer);
    describe_gap(follower, &gap);
    draw_status(display, view);
    screen_put_line(display->screen, 2, LOOK_DIM, buffer);
    draw_body(display, view);
    screen_show(display->screen);
    view_free(view);
    filter_release(&filter);
}

static bool is_counted(const struct columns *columns, const struct column *column)
{
    if (column->kind != COLUMN_METRIC)
        return column->kind == COLUMN_OS || column->source || !column->reason_count;
    for (size_t i = 0; i < formula_input_count(column->formula); i++) {
        const struct column *input = columns_input(columns, column, i);
        if (!input || (input->kind == COLUMN_EVENT && !input->source && input->reason_count))
            return false;
    }
    return true;
}

/* The name comes before the first column and after the last. */
static void move_sort(struct display *display, bool forward)
{
    size_t count = 0;
    const struct column **columns = display_columns(display, &count);
    size_t place = 0;
    while (place < count && columns[place] != display_sort_column(display))
        place++;
    do
        place = (place + (forward ? 1 : count)) % (count + 1);
    while (place < count && !is_counted(&display->follower->model->columns, columns[place]));
    struct text text = TEXT_IN(display->chosen_sort);
    text_add(&text, place < count ? columns[place]->name : "name");
    display->sort = display->chosen_sort;
    free(columns);
}

static void fold(struct display *display)
{
    const struct model *model = display->follower->model;
    const bool helps[BY_REGION] = {[BY_THREAD] = true,
                                   [BY_NAME] = true,
                                   [BY_PROCESS] = model->process_count > 1,
                                   [BY_PROGRAM] = model->image_count > 1 && !model->rank_count,
                                   [BY_RANK] = model->rank_count > 1,
                                   [BY_HOST] = model->host_count > 1};
    do
        display->by = (display->by + 1) % BY_REGION;
    while (!helps[display->by]);
    display->first_row = 0;
}

static void edit_filter(struct display *display, int key)
{
    char *filter = display->filter;
    size_t length = strlen(filter);
    if (key == SCREEN_BACKSPACE) {
        while (length && (filter[--length] & 0xc0) == 0x80)
            ;
    } else if (key == ESCAPE) {
        length = 0;
    } else if (key >= ' ' && length + 1 < FILTER_SIZE) {
        filter[length++] = (char)key;
    }
    filter[length] = '\0';
    display->editing = key != '\n' && key != ESCAPE;
    display->first_row = 0;
}

/* Drawing brings it back within the table. */
static void scroll(struct display *display, int key)
{
    enum { OTHER_LINES = TABLE_LINE + 4 };
    size_t page = display->screen->rows > OTHER_LINES ? display->screen->rows - OTHER_LINES : 1;
    size_t step = key == SCREEN_UP || key == SCREEN_DOWN    ? 1
                  : key == SCREEN_HOME || key == SCREEN_END ? INT32_MAX
                                                            : page;
    if (key == SCREEN_DOWN || key == SCREEN_PAGE_DOWN || key == SCREEN_END)
        display->first_row += step;
    if (key == SCREEN_UP || key == SCREEN_PAGE_UP || key == SCREEN_HOME)
        display->first_row -= step < display->first_row ? step : display->first_row;
}

bool display_take_key(struct display *display, int key)
{
    if (key == SCREEN_RESIZED)
        return true;
    if (display->helping)
        display->helping = false;
    else if (display->editing || key == ESCAPE)
        edit_filter(display, key);
    else if (key == '>' || key == SCREEN_RIGHT || key == '<' || key == SCREEN_LEFT)
        move_sort(display, key == '>' || key == SCREEN_RIGHT);
    else if (key == 'r')
        display->reverse = !display->reverse;
    else if (key == 'f')
        fold(display);
    else if (key == '/')
        display->editing = true;
    else if (key == 't')
        display->totals = !display->totals;
    else if (key == 'p' || key == ' ')
        display->paused = !display->paused;
    else if (key == '?' || key == 'h')
        display->helping = true;
    else if (key == 'q')
        return false;
    else
        scroll(display, key);
    return true;
}
