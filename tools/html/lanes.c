#include "tools/html/lanes.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "tools/html/plot.h"
#include "tools/util/ranking.h"

enum { MOST_INDENT = 6, IDENTITY_SIZE = 400 };

struct lane {
    const struct row *row;
    struct curve cpu, alive;
    bool is_estimated;
};

/* The same for a row and for the threads of a second reading, whose pointers differ. */
static void add_identity(struct text *text, enum grouping by, const struct thread *thread)
{
    const struct process *process = thread->image->process;
    int64_t numbers[] = {process->pid, process->start_ns, thread->tid, thread->start_ns};
    if (by != BY_NAME)
        text_add_bytes(text, (const char *)numbers, sizeof(numbers) / (by == BY_THREAD ? 1 : 2));
    text_add(text, by == BY_NAME ? thread->role : process->host);
}

static int compare_starts(const void *left, const void *right)
{
    const struct row *a = *(const struct row *const *)left;
    const struct row *b = *(const struct row *const *)right;
    int64_t starts[][2] = {{a->image->process->rank, b->image->process->rank},
                           {a->image->process->start_ns, b->image->process->start_ns},
                           {a->start_ns, b->start_ns},
                           {a->tid, b->tid}};
    size_t i = 0;
    while (i + 1 < ARRAY_LENGTH(starts) && starts[i][0] == starts[i][1])
        i++;
    return COMPARE(starts[i][0], starts[i][1]);
}

void lanes_choose(struct lanes *lanes, const struct view *view)
{
    enum { MOST_WITH_ANCESTORS = 3 * MOST_LANES };
    const struct row *rows[MOST_WITH_ANCESTORS];
    size_t count = 0;
    if (view->options.by == BY_PROCESS && !view->model->rank_count) {
        for (; count < view->shown_count && count < MOST_WITH_ANCESTORS; count++)
            rows[count] = view->rows[count];
    } else {
        count = view_largest(view, view->model->columns.items[OS_CPU_NS], rows, MOST_LANES);
        qsort(rows, count, sizeof(void *), compare_starts);
    }
    *lanes = (struct lanes){.view = view,
                            .axis = axis_of_model(view->model),
                            .items = must_allocate(count + 1, sizeof(*lanes->items)),
                            .count = count};
    for (size_t i = 0; i < count; i++) {
        const struct row *row = lanes->items[i].row = rows[i];
        char buffer[IDENTITY_SIZE];
        struct text identity = TEXT_IN(buffer);
        struct thread first = {
            .image = row->image, .tid = row->tid, .start_ns = row->start_ns, .role = row->key};
        add_identity(&identity, view->options.by, &first);
        *map_slot(&lanes->by_identity, buffer, identity.length) = &lanes->items[i];
    }
}

void lanes_add(struct lanes *lanes, const struct thread *thread, const struct gains *gains)
{
    if (gains->size <= OS_CPU_NS)
        return;
    char buffer[IDENTITY_SIZE];
    struct text identity = TEXT_IN(buffer);
    add_identity(&identity, lanes->view->options.by, thread);
    struct lane *lane = map_get(&lanes->by_identity, buffer, identity.length);
    if (!lane)
        lane = &lanes->items[lanes->count];
    curve_add(&lane->alive, lanes->axis, &gains->items[OS_WALL_NS]);
    curve_add(&lane->cpu, lanes->axis, &gains->items[OS_CPU_NS]);
    lane->is_estimated = lane->is_estimated || thread->image->interval_ns <= 0;
}

static int lane_height(const struct lanes *lanes)
{
    return lanes->count <= 12 ? 26 : 14;
}

/* Several threads, one after the other, leave holes. */
static void print_shared_life(FILE *page, const struct lanes *lanes, const struct lane *lane)
{
    double alive[CURVE_BINS];
    for (size_t bin = 0; bin < CURVE_BINS; bin++)
        alive[bin] = lane->alive.amounts[bin] > 0;
    plot_area(page, alive, 1, lane_height(lanes), "life");
}

static void print_life(FILE *page, const struct lanes *lanes, const struct row *row)
{
    struct figure cpu = sums_value(&row->sums, OS_CPU_NS);
    bool is_open =
        row->image->outcome.how == ENDING_UNKNOWN && (!cpu.present || cpu.marks & MARK_INCOMPLETE);
    char *title = must_format("from %s to %s%s", words_time((double)row->start_ns).text,
                              words_time((double)row->end_ns).text, is_open ? ", unfinished" : "");
    double end = axis_place(lanes->axis, row->end_ns);
    if (is_open)
        plot_span(page, end, 1, "gap", "it did not finish, and nothing more is known");
    plot_span(page, axis_place(lanes->axis, row->start_ns), end, "life", title);
    free(title);
}

static void print_lane_label(FILE *page, const struct view *view, const struct row *row)
{
    int depth = 0;
    for (const struct row *above = view->model->rank_count ? NULL : row->parent;
         above && depth < MOST_INDENT; above = above->parent)
        depth++;
    html(page, "<span title=\"%s\" style=\"--depth:%d\"><span>%s</span><small>%s</small></span>",
         view->options.by == BY_PROCESS ? image_command(view->model, row->image)->words
                                        : row->label,
         depth, row->label, row_detail(view, row).text);
}

static void print_lane(const struct lanes *lanes, const struct pictures *pictures,
                       const struct lane *lane, double full)
{
    FILE *page = pictures->page;
    const struct view *view = lanes->view;
    const struct row *row = lane->row;
    html(page, "<div class=\"row lane%s\">", lane->is_estimated ? " estimated" : "");
    if (row)
        print_lane_label(page, view, row);
    else
        html(page, "<span class=aside>%zu more</span>",
             view->shown_count + view->rest_count - lanes->count);
    html(page, "<div class=plot>");
    plot_begin(page, lane_height(lanes));
    if (row && (view->options.by != BY_NAME || row->threads == 1))
        print_life(page, lanes, row);
    else
        print_shared_life(page, lanes, lane);
    plot_area(page, lane->cpu.amounts, full, lane_height(lanes),
              row ? row_class(pictures, view, row) : layer_class(NAMED_LAYERS));
    html(page, "</svg></div><output>");
    if (row)
        html_value(page, sums_value(&row->sums, OS_CPU_NS), UNIT_TIME);
    html(page, "</output></div>\n");
}

void lanes_print(struct lanes *lanes, const struct pictures *pictures)
{
    double full = 1;
    for (size_t i = 0; i <= lanes->count; i++) {
        curve_finish(&lanes->items[i].cpu);
        curve_finish(&lanes->items[i].alive);
        if (i < lanes->count)
            full = fmax(full, curve_peak(&lanes->items[i].cpu));
    }
    const struct lane *others = &lanes->items[lanes->count];
    bool has_others = lanes->view->shown_count + lanes->view->rest_count > lanes->count;
    html(pictures->page,
         "<p class=caption>A band is a life, and its filling is CPU time: full at %s cores.%s</p>",
         words_value(figure_real(full / axis_bin_ns(lanes->axis), 0), UNIT_RATIO).text,
         has_others ? " The less busy share the last band, which has a scale of its own." : "");
    plot_begin_rows(pictures->page, lanes->axis);
    for (size_t i = 0; i < lanes->count; i++)
        print_lane(lanes, pictures, &lanes->items[i], full);
    if (has_others)
        print_lane(lanes, pictures, others, fmax(full, curve_peak(&others->cpu)));
    html(pictures->page, "</div>");
}

void lanes_release(struct lanes *lanes)
{
    map_clear(&lanes->by_identity, NULL);
    free(lanes->items);
}
