#include "tools/html/lanes.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "tools/html/plot.h"
#include "tools/util/ranking.h"

enum { MOST_INDENT = 6, IDENTITY_SIZE = 400 };
/* So few processes are all shown, also those that only wait for their children. */
enum { FEW_PROCESSES = 12 };
/* Such a wrapper has at most this share of its family's CPU time. */
static const double WRAPPER_SHARE = 0.2;

struct lane {
    const struct row *row;
    struct curve cpu, alive;
    bool is_estimated;
    int depth; /* the ancestors that have a lane */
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

static double cpu_of(const struct row *row)
{
    return sums_value(&row->sums, OS_CPU_NS).number;
}

static int compare_first_in_tree(const void *left, const void *right, void *context)
{
    (void)context;
    return COMPARE(((const struct row *)left)->position, ((const struct row *)right)->position);
}

static int compare_places(const void *left, const void *right)
{
    return compare_first_in_tree(*(const void *const *)left, *(const void *const *)right, NULL);
}

/* The busiest processes of a whole tree and its first, in its order, but no wrappers. */
static size_t choose_processes(const struct view *tree, const struct row **rows, size_t *wrappers)
{
    double *family_ns = must_allocate(tree->row_count, sizeof(*family_ns));
    struct ranked *ranked = must_allocate(tree->row_count, sizeof(*ranked));
    size_t count = 0;
    /* Children follow their parent, so a family is summed when its head is reached. */
    for (size_t i = tree->row_count; i-- > 0;) {
        const struct row *row = tree->rows[i];
        family_ns[i] += cpu_of(row);
        if (row->parent)
            family_ns[row->parent->position] += family_ns[i];
        if (i && tree->row_count > FEW_PROCESSES && cpu_of(row) < WRAPPER_SHARE * family_ns[i])
            ++*wrappers;
        else
            ranked[count++] =
                (struct ranked){i ? ranking_key(figure_real(cpu_of(row), 0), true) : 0, row};
    }
    ranking_sort(ranked, count, MOST_LANES, compare_first_in_tree, NULL);
    count = count < MOST_LANES ? count : MOST_LANES;
    for (size_t i = 0; i < count; i++)
        rows[i] = ranked[i].item;
    qsort(rows, count, sizeof(void *), compare_places);
    free(ranked);
    free(family_ns);
    return count;
}

/* In the order of a tree, a row's family fills the places behind it. */
static int depth_among(const struct row *const *earlier, size_t count, const struct row *row)
{
    int depth = 0;
    for (size_t i = 0; i < count; i++)
        depth += row->position < earlier[i]->position + earlier[i]->family_size;
    return depth < MOST_INDENT ? depth : MOST_INDENT;
}

void lanes_choose(struct lanes *lanes, const struct view *view)
{
    const struct row *rows[MOST_LANES];
    size_t count = 0;
    size_t wrappers = 0;
    bool is_tree = view->options.by == BY_PROCESS && !view->model->rank_count;
    if (is_tree) {
        count = choose_processes(view, rows, &wrappers);
    } else {
        count = view_largest(view, view->model->columns.items[OS_CPU_NS], rows, MOST_LANES);
        qsort(rows, count, sizeof(void *), compare_starts);
    }
    *lanes = (struct lanes){.view = view,
                            .axis = axis_of_model(view->model),
                            .items = must_allocate(count + 1, sizeof(*lanes->items)),
                            .count = count,
                            .wrapper_count = wrappers};
    for (size_t i = 0; i < count; i++) {
        const struct row *row = lanes->items[i].row = rows[i];
        lanes->items[i].depth = is_tree ? depth_among(rows, i, row) : 0;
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

static void print_lane_label(FILE *page, const struct view *view, const struct lane *lane)
{
    html(page, "<span style=\"--depth:%d\"", lane->depth);
    if (view->options.by == BY_PROCESS)
        html(page, " title=\"%s\"", image_command(view->model, lane->row->image)->words);
    html(page, ">");
    label_print(page, view, lane->row);
    html(page, "</span>");
}

static void print_lane(const struct lanes *lanes, const struct pictures *pictures,
                       const struct lane *lane, double full)
{
    FILE *page = pictures->page;
    const struct view *view = lanes->view;
    const struct row *row = lane->row;
    html(page, "<div class=\"row lane%s\">", lane->is_estimated ? " estimated" : "");
    if (row)
        print_lane_label(page, view, lane);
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
         "<p class=caption>A band is a life, and its filling is CPU time: full at %s cores.%s",
         words_value(figure_real(full / axis_bin_ns(lanes->axis), 0), UNIT_RATIO).text,
         has_others ? " The less busy share the last band, which has a scale of its own." : "");
    if (lanes->wrapper_count)
        html(pictures->page, " It also holds %s that did little but wait for children.",
             words_count(lanes->wrapper_count, "process").text);
    html(pictures->page, "</p>");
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
