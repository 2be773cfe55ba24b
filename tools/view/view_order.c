/* Ordering a view's rows. */
#include "tools/view/view_state.h"

#include <stdlib.h>

#include "base/spelling.h"
#include "tools/util/cli.h"
#include "tools/util/ranking.h"
#include "tools/view/mpi.h"

enum order { ORDER_NAME, ORDER_THREADS, ORDER_CALLS, ORDER_START, ORDER_COLUMN, ORDER_COMPUTE };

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

static uint64_t sort_key(const struct view *view, const struct row *row, enum order order,
                         const struct column *column)
{
    struct figure value = figure_whole(0, 0);
    if (order == ORDER_THREADS)
        value.integer = row->threads;
    else if (order == ORDER_CALLS && row->part)
        value.integer = row->part->calls;
    else if (order == ORDER_START)
        value.integer = row->start_ns;
    else if (order == ORDER_COMPUTE)
        value = rank_time(row).compute_ns;
    else if (order == ORDER_COLUMN)
        value = column ? view_value(view, row, column) : (struct figure){0};
    return ranking_key(value, (order != ORDER_START) != view->options.reverse);
}

static int compare_rows(const void *left, const void *right, void *view)
{
    const struct row *a = left;
    const struct row *b = right;
    int order = strverscmp(a->label, b->label);
    if (!order)
        order = COMPARE(a->image->index, b->image->index);
    if (!order)
        order = COMPARE(a->tid, b->tid);
    return ((const struct view *)view)->options.reverse ? -order : order;
}

static int compare_listed(const void *left, const void *right, void *view)
{
    struct row a = listed_identity(left);
    struct row b = listed_identity(right);
    return compare_rows(&a, &b, view);
}

void view_sort(struct view *view)
{
    const char *sort = view->options.sort;
    enum order order = order_named(sort);
    const struct columns *columns = &view->model->columns;
    const struct column *column = sort ? columns_find(columns, sort) : view_usual_column(view);
    /* An event that was only sampled has no count for whole threads. */
    if (!sort && !view_is_of_parts(view) && !sums_value(&view->total.sums, column->index).present)
        column = columns->items[OS_CPU_NS];
    /* Ranks that wait in MPI spin, so their CPU time would put them in no useful order. */
    if (!sort && view->options.by == BY_RANK && column->index == OS_CPU_NS &&
        mpi_balance(view).rank_count)
        order = ORDER_COMPUTE;
    struct ranked *ranked = must_allocate(view->row_count, sizeof(*ranked));
    for (size_t i = 0; i < view->row_count; i++)
        ranked[i] = (struct ranked){sort_key(view, view->rows[i], order, column), view->rows[i]};
    ranking_sort(ranked, view->row_count, view->options.top, compare_rows, view);
    for (size_t i = 0; i < view->row_count; i++)
        view->rows[i] = (struct row *)ranked[i].item;
    free(ranked);

    struct view_state *state = view->state;
    for (size_t i = 0; i < state->list_count; i++)
        state->list[i].key = sort_key(view, view_row(view, i), order, column);
    ranking_sort(state->list, state->list_count, 0, compare_listed, view);
}

void view_sum_rest(struct view *view)
{
    enum grouping by = view->options.by;
    row_release(&view->rest);
    view->rest_count = view->state->dropped_count + view->row_count - view->shown_count;
    if (!grouping_adds_up(by))
        return;
    row_merge(&view->rest, &view->state->dropped);
    for (size_t i = view->shown_count; i < view->row_count; i++)
        row_merge(&view->rest, view->rows[i]);
    for (size_t i = view->shown_count; by == BY_RANK && i < view->row_count; i++)
        row_merge_peers(&view->rest, view->rows[i]);
    if (by != BY_THREAD || !view->rest_count)
        return;
    /* Rows of threads were dropped before it was known which of them went on by exec. */
    view->rest.threads = view->total.threads;
    for (size_t i = 0; i < view->shown_count; i++)
        view->rest.threads -= view->rows[i]->threads;
}

/* Sets `family_size` to 1 in the shown rows and their ancestors, and returns how many they are. */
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

static int compare_older_first(const void *left, const void *right)
{
    return COMPARE((*(struct row *const *)left)->image->process->index,
                   (*(struct row *const *)right)->image->process->index);
}

/* Without recursion, since a chain of processes can be very long. */
void view_show_tree(struct view *view)
{
    size_t count = view->shown_count = choose_with_ancestors(view);
    struct row **by_age = must_allocate(view->row_count, sizeof(struct row *));
    for (size_t i = 0; i < view->row_count; i++)
        by_age[i] = view->rows[i];
    qsort(by_age, view->row_count, sizeof(struct row *), compare_older_first);
    /* From the youngest up, each subtree takes the last free places behind its parent. */
    uint32_t roots_size = 0;
    for (size_t i = view->row_count; i-- > 0;) {
        struct row *row = by_age[i];
        if (!row->family_size)
            continue;
        uint32_t *taken = row->parent ? &row->parent->family_size : &roots_size;
        row->is_last_child = row->parent && *taken == 1;
        *taken += row->family_size;
        row->position = *taken;
    }
    for (size_t i = 0, hidden = count; i < view->row_count; i++) {
        struct row *row = by_age[i];
        const struct row *parent = row->parent;
        size_t end = parent ? parent->position + parent->family_size + 1 : count;
        row->position = (uint32_t)(row->family_size ? end - row->position : hidden++);
        view->rows[row->position] = row;
    }
    free(by_age);
    view_sum_rest(view);
}

static int compare_busier_first(const void *left, const void *right, void *view)
{
    int64_t a = sums_column(&((const struct row *)left)->sums, OS_CPU_NS).sum;
    int64_t b = sums_column(&((const struct row *)right)->sums, OS_CPU_NS).sum;
    return a != b ? COMPARE(b, a) : compare_rows(left, right, view);
}

size_t view_largest(const struct view *view, const struct column *column, const struct row **rows,
                    size_t most)
{
    struct ranked *ranked = must_allocate(view->row_count, sizeof(*ranked));
    size_t count = 0;
    for (size_t i = 0; i < view->row_count; i++) {
        struct figure value = view_value(view, view->rows[i], column);
        if (value.present)
            ranked[count++] = (struct ranked){ranking_key(value, true), view->rows[i]};
    }
    ranking_sort(ranked, count, most, compare_busier_first, (void *)view);
    count = count < most ? count : most;
    for (size_t i = 0; i < count; i++)
        rows[i] = ranked[i].item;
    free(ranked);
    return count;
}
