/* Reading values from a view. */
#include "tools/view/view.h"

enum breakdown view_breakdown(const struct view *view)
{
    const struct view_options *options = &view->options;
    if (grouping_breakdown(options->by))
        return grouping_breakdown(options->by);
    if (options->has_second && grouping_breakdown(options->second))
        return grouping_breakdown(options->second);
    return view->outer ? view_breakdown(view->outer) : filter_breakdown(options->filter);
}

bool view_is_of_parts(const struct view *view)
{
    return grouping_breakdown(view->options.by) || filter_breakdown(view->options.filter) ||
           (view->outer && view_is_of_parts(view->outer));
}

bool view_is_of_whole_run(const struct view *view)
{
    const struct filter *filter = view->options.filter;
    return !view->model->window.set && !(filter && filter->count);
}

static bool uses_real_time(const struct columns *columns, const struct column *column)
{
    for (size_t i = 0; column->formula && i < formula_input_count(column->formula); i++) {
        if (columns_input(columns, column, i) == columns->items[OS_WALL_NS])
            return true;
    }
    return false;
}

struct figure view_value(const struct view *view, const struct row *row,
                         const struct column *column)
{
    const struct columns *columns = &view->model->columns;
    bool of_peers = row->group && uses_real_time(columns, column);
    return columns_value_with_peak(columns, column, of_peers ? row_peers(row) : &row->sums,
                                   row->peak_rss);
}

struct spread view_spread(const struct row *row, const struct column *column)
{
    if (!row->has_summed_threads)
        return sums_spread(row_peers(row), column->index);
    struct figure sum = sums_value(&row->sums, column->index);
    return (struct spread){.mean = sum.present ? figure_real(sum.number / row->threads, sum.marks)
                                               : sum};
}

const struct column *view_usual_column(const struct view *view)
{
    const struct model *model = view->model;
    enum breakdown breakdown = view_breakdown(view);
    if (breakdown == BREAKDOWN_PROFILE && model->profile_column)
        return model->profile_column;
    if (breakdown == BREAKDOWN_MPI && model->columns.optional[OS_MPI_NS])
        return model->columns.optional[OS_MPI_NS];
    return model->columns.items[OS_CPU_NS];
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
    return view_is_of_whole_run(view) ? view->model->losses.share : 0;
}

struct figure view_share(const struct view *view, const struct row *row,
                         const struct column *column)
{
    if (!column_is_summed(column))
        return (struct figure){0};
    return figure_ratio(view_value(view, row, column), view_value(view, &view->total, column));
}

struct contrast view_contrast(const struct view *view, const struct column *column)
{
    struct contrast contrast = {0};
    struct sums across = {0};
    for (size_t i = 0; i < view->row_count; i++) {
        const struct row *row = view->rows[i];
        if (view->options.by == BY_RANK && row->image->rank == NO_RANK)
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
