/* Ordering a view's rows, and reading values from them. */
#include "tools/model/view_state.h"

#include <math.h>
#include <stdlib.h>

#include "base/spelling.h"
#include "base/system.h"
#include "tools/cli.h"

enum order { ORDER_NAME, ORDER_THREADS, ORDER_CALLS, ORDER_START, ORDER_COLUMN };

static enum order order_named(const char *sort)
{
    static const char *const words[ORDER_COLUMN] = {"name", "threads", "calls", "start"};
    enum order order = ORDER_NAME;
    while (order < ORDER_COLUMN && !(sort && spelling_same(sort, words[order])))
        order++;
    return order;
}

bool view_sorts_by_word(const char *sort)
{
    return order_named(sort) != ORDER_COLUMN;
}

bool view_is_of_whole_run(const struct view *view)
{
    const struct filter *filter = view->options.filter;
    return !view->model->window.set && !(filter && filter->count);
}

struct figure view_value(const struct view *view, const struct row *row,
                         const struct column *column)
{
    return columns_value(&view->model->columns, column, &row->sums);
}

struct figure view_recorded_cpu(const struct view *view)
{
    struct figure threads = sums_value(&view->total.sums, OS_CPU_NS);
    double cpu_ns = threads.number;
    for (size_t i = 0; i < ACCOUNT_COUNT; i++)
        cpu_ns += sums_value(&view->model->accounts[i], OS_CPU_NS).number;
    return threads.present ? figure_real(cpu_ns, threads.marks) : threads;
}

double view_unrecorded_share(const struct view *view)
{
    struct figure whole = sums_value(&view->model->kernel_totals, OS_CPU_NS);
    if (!whole.present || !view_is_of_whole_run(view))
        return 0;
    double rest = whole.number - view_recorded_cpu(view).number;
    return rest > 20.0 * NS_PER_MS && rest > whole.number / 10 ? rest / whole.number : 0;
}

struct figure view_share(const struct view *view, const struct row *row,
                         const struct column *column)
{
    if (!column_is_summed(column))
        return (struct figure){0};
    return figure_ratio(view_value(view, row, column), view_value(view, &view->total, column));
}

/* Lower keys come first, and NAN last. */
static long double sort_key(const struct view *view, const struct row *row, enum order order,
                            const struct column *column)
{
    if (order == ORDER_NAME)
        return 0;
    if (order == ORDER_THREADS)
        return -(long double)row->threads;
    if (order == ORDER_CALLS)
        return row->region ? -(long double)row->region->calls : 0;
    if (order == ORDER_START)
        return row->start_ns;
    struct figure value = column ? view_value(view, row, column) : (struct figure){0};
    if (!value.present)
        return NAN;
    return value.whole ? -(long double)value.integer : -value.number;
}

static int compare_numbers(long double a, long double b)
{
    return (a > b) - (a < b);
}

static int compare_rows(const void *left, const void *right, void *reverse)
{
    const struct row *a = *(struct row *const *)left;
    const struct row *b = *(struct row *const *)right;
    int order = (a->sort_key != a->sort_key) - (b->sort_key != b->sort_key);
    if (order)
        return order;
    order = compare_numbers(a->sort_key, b->sort_key);
    if (!order)
        order = strverscmp(a->label, b->label);
    if (!order)
        order = compare_numbers(a->image->index, b->image->index);
    if (!order)
        order = compare_numbers(a->tid, b->tid);
    return *(bool *)reverse ? -order : order;
}

static int compare_packed(const void *left, const void *right, void *context)
{
    struct view *view = context;
    const struct packed_thread *threads[] = {left, right};
    if (islessgreater(threads[0]->sort_key, threads[1]->sort_key))
        return (threads[0]->sort_key < threads[1]->sort_key) != view->options.reverse ? -1 : 1;
    struct row rows[2];
    const struct row *pointers[] = {&rows[0], &rows[1]};
    for (size_t i = 0; i < 2; i++) {
        struct thread thread = packed_thread_identity(threads[i], view->model);
        rows[i].sort_key = threads[i]->sort_key;
        rows[i].label = (char *)thread.name;
        rows[i].image = thread.image;
        rows[i].tid = thread.tid;
    }
    return compare_rows(&pointers[0], &pointers[1], &view->options.reverse);
}

void view_sort(struct view *view)
{
    const char *sort = view->options.sort;
    enum order order = order_named(sort);
    const struct columns *columns = &view->model->columns;
    const struct column *column = sort ? columns_find(columns, sort) : columns->items[OS_CPU_NS];
    for (size_t i = 0; i < view->row_count; i++)
        view->rows[i]->sort_key = sort_key(view, view->rows[i], order, column);
    if (view->row_count)
        qsort_r(view->rows, view->row_count, sizeof(struct row *), compare_rows,
                &view->options.reverse);
    struct packed_threads *packed = &view->state->packed;
    for (size_t i = 0; i < packed->count; i++)
        packed->items[i].sort_key = (double)sort_key(view, view_row(view, i), order, column);
    if (packed->count)
        qsort_r(packed->items, packed->count, sizeof(*packed->items), compare_packed, view);
}

void view_sum_rest(struct view *view)
{
    row_release(&view->rest);
    view->rest_count = view->state->dropped_count + view->row_count - view->shown_count;
    if (view->options.by == BY_REGION)
        return;
    row_merge(&view->rest, &view->state->dropped);
    for (size_t i = view->shown_count; i < view->row_count; i++)
        row_merge(&view->rest, view->rows[i]);
}

static int compare_shown_by_age(const void *left, const void *right)
{
    const struct row *a = *(struct row *const *)left;
    const struct row *b = *(struct row *const *)right;
    if (a->family_size != b->family_size)
        return a->family_size ? -1 : 1;
    return compare_numbers(a->image->process->index, b->image->process->index);
}

static int compare_positions(const void *left, const void *right)
{
    return compare_numbers((*(struct row *const *)left)->position,
                           (*(struct row *const *)right)->position);
}

/* Gives each row that is to be shown a family of one, and returns their number. */
static size_t choose_with_ancestors(struct view *view)
{
    size_t count = 0;
    for (size_t i = 0; i < view->shown_count; i++) {
        for (struct row *row = view->rows[i]; row && !row->family_size; row = row->parent) {
            const struct process *parent = row->image->process->parent;
            if (parent)
                row->parent =
                    map_get(&view->state->rows_by_key, &parent->index, sizeof(parent->index));
            row->family_size = 1;
            count++;
        }
    }
    return count;
}

/* Without recursion, since a chain of processes can be very long. */
void view_show_tree(struct view *view)
{
    size_t count = view->shown_count = choose_with_ancestors(view);
    if (!count)
        return;
    struct row **rows = view->rows;
    qsort(rows, view->row_count, sizeof(struct row *), compare_shown_by_age);
    /* Youngest first, each family takes the last free places behind its parent. */
    size_t roots_size = 0;
    for (size_t i = count; i-- > 0;) {
        size_t *taken = rows[i]->parent ? &rows[i]->parent->family_size : &roots_size;
        rows[i]->is_last_child = rows[i]->parent && *taken == 1;
        *taken += rows[i]->family_size;
        rows[i]->position = *taken;
    }
    for (size_t i = 0; i < count; i++) {
        const struct row *parent = rows[i]->parent;
        rows[i]->position =
            (parent ? parent->position + parent->family_size + 1 : count) - rows[i]->position;
    }
    qsort(rows, count, sizeof(struct row *), compare_positions);
    view_sum_rest(view);
}

size_t view_largest(const struct view *view, const struct column *column, const struct row **rows,
                    size_t most)
{
    size_t count = 0;
    for (size_t i = 0; i < view->row_count; i++) {
        long double key = sort_key(view, view->rows[i], ORDER_COLUMN, column);
        size_t place = count;
        for (; place && key < sort_key(view, rows[place - 1], ORDER_COLUMN, column); place--) {
            if (place < most)
                rows[place] = rows[place - 1];
        }
        if (place < most && !isnan(key)) {
            rows[place] = view->rows[i];
            count += count < most;
        }
    }
    return count;
}

struct contrast view_contrast(const struct view *view, const struct column *column)
{
    struct contrast contrast = {0};
    struct sums across = {0};
    for (size_t i = 0; i < view->row_count; i++) {
        const struct row *row = view->rows[i];
        if (view->options.by == BY_RANK && row->image->process->rank == NO_RANK)
            continue;
        struct figure value = sums_value(&row->sums, column->index);
        struct count count = {value.integer, 0, (uint8_t)value.marks, value.present};
        sums_add(&across, &(struct counts){&count, 1});
        if (value.present && value.integer == sums_column(&across, 0).min)
            contrast.least = row;
        if (value.present && value.integer == sums_column(&across, 0).max)
            contrast.most = row;
    }
    contrast.row_count = across.members;
    contrast.spread = sums_spread(&across, 0);
    sums_release(&across);
    return contrast;
}
