#include "tools/timeline/timeline.h"

#include <math.h>
#include <stdlib.h>

#include "base/system.h"
#include "tools/util/cli.h"

/* A bin is marked if more than this part of it is an estimate. */
static const double NOTABLE_SHARE = 0.05;

enum { LEAST_INTERVALS = 4 };

struct replay {
    struct timeline *timeline;
    struct gain_observer observer;
    struct model *model;
    struct gain_meter meter;
};

double rate_for_people(const struct column *column, double per_ns)
{
    double rate = column->is_time ? per_ns : per_ns * (double)NS_PER_SECOND;
    /* Eight digits, or the errors of rounding would make 50 into 49.999999999999. */
    double scale = pow(10, 7 - floor(log10(fabs(rate))));
    return isfinite(scale) ? round(rate * scale) / scale : rate;
}

size_t timeline_layer_of_role(const struct timeline *timeline, const char *role)
{
    for (size_t layer = 0; layer < timeline->role_count; layer++) {
        if (strcmp(timeline->roles[layer]->key, role) == 0)
            return layer;
    }
    return NAMED_LAYERS;
}

/* The record has no times for the parts of a thread, so a filter on them leaves nothing to draw. */
static bool is_chosen(const struct timeline *timeline, const struct thread *thread)
{
    const struct filter *filter = timeline->view->options.filter;
    return !filter_breakdown(filter) && filter_accepts(filter, thread, NULL);
}

static void take_reading(void *context, const struct thread *thread)
{
    struct replay *replay = context;
    struct timeline *timeline = replay->timeline;
    const struct gains *gains = gain_meter_read(&replay->meter, replay->model, thread);
    if (!is_chosen(timeline, thread))
        return;
    size_t layer = timeline_layer_of_role(timeline, thread->role);
    for (size_t i = 0; i < gains->size && i < timeline->view->model->columns.count; i++) {
        const struct gain *gain = &gains->items[i];
        curve_add(&timeline->counts[i].layers[layer], timeline->axis, gain);
        /* A span shorter than a bin can hide nothing that would be drawn. */
        bool is_scaled = counts_get(&thread->counts, i).marks & MARK_ESTIMATED;
        bool is_wide = (double)(gain->to_ns - gain->from_ns) > axis_bin_ns(timeline->axis);
        bool is_spread =
            gain->marks & MARK_ESTIMATED || (!timeline->resolution_ns && i != OS_WALL_NS);
        if (is_scaled || (is_wide && is_spread))
            curve_add(&timeline->counts[i].estimated, timeline->axis, gain);
    }
    if (replay->observer.on_gains)
        replay->observer.on_gains(replay->observer.context, thread, gains);
}

static void take_thread(void *context, const struct thread *thread)
{
    const struct replay *replay = context;
    if (replay->observer.on_thread && is_chosen(replay->timeline, thread))
        replay->observer.on_thread(replay->observer.context, thread);
}

static void read_again(struct timeline *timeline, const struct run_entry *run,
                       struct gain_observer observer)
{
    struct model *first = timeline->view->model;
    struct replay replay = {timeline, observer, model_new(), {{0}, {0}}};
    struct model *model = replay.model;
    model->window = first->window;
    model->quiet = true;
    model->symbols = first->symbols;
    for (size_t i = 0; i < first->columns.count; i++)
        columns_add(&model->columns, first->columns.items[i]->name);
    model_observe(model, (struct observer){.context = &replay,
                                           .on_reading = take_reading,
                                           .on_thread = take_thread});
    if (model_load(model, run) != 0)
        exit(EXIT_ERROR);
    first->symbols = model->symbols;
    model->symbols = (struct symbols){0};
    gain_meter_release(&replay.meter);
    model_free(model);
}

/* Samples give only averages, so a finer curve would show false peaks at short threads. */
static void finish_curve(const struct timeline *timeline, size_t column, struct curve *curve)
{
    curve_finish(curve);
    if (timeline->resolution_ns && column != OS_WALL_NS)
        curve_coarsen(curve, timeline->axis, timeline->resolution_ns);
}

/* Where in an interval a wait fell is unknown, but no more threads can be queued than are alive. */
static void limit_queued_threads(struct timeline *timeline)
{
    for (size_t layer = 0; layer < LAYERS; layer++) {
        const struct curve *alive = &timeline->counts[OS_WALL_NS].layers[layer];
        if (curve_peak(alive) > 0)
            curve_limit(&timeline->counts[OS_RUN_QUEUE_NS].layers[layer], alive);
    }
}

void timeline_read(struct timeline *timeline, const struct run_entry *run, const struct view *roles,
                   const struct column *focus, struct gain_observer observer)
{
    const struct columns *columns = &roles->model->columns;
    *timeline = (struct timeline){
        .view = roles,
        .axis = axis_of_model(roles->model),
        .counts = must_allocate(columns->count, sizeof(*timeline->counts)),
    };
    timeline->role_count = view_largest(roles, focus, timeline->roles, NAMED_LAYERS);
    int64_t interval_ns = roles->model->image_count ? roles->model->images[0]->interval_ns : 0;
    if (interval_ns > 0 &&
        interval_ns <= (timeline->axis.to_ns - timeline->axis.from_ns) / LEAST_INTERVALS)
        timeline->resolution_ns = interval_ns;
    read_again(timeline, run, observer);
    for (size_t i = 0; i < columns->count; i++) {
        for (size_t layer = 0; layer < LAYERS; layer++)
            finish_curve(timeline, i, &timeline->counts[i].layers[layer]);
        finish_curve(timeline, i, &timeline->counts[i].estimated);
    }
    limit_queued_threads(timeline);
}

void timeline_release(struct timeline *timeline)
{
    free(timeline->counts);
}

static struct figure amount_in_bin(const struct timeline *timeline, const struct column *column,
                                   size_t bin)
{
    const struct layered_count *count = &timeline->counts[column->index];
    struct figure total = sums_value(&timeline->view->total.sums, column->index);
    double amount = 0;
    for (size_t layer = 0; layer < LAYERS; layer++)
        amount += count->layers[layer].amounts[bin];
    unsigned marks = total.marks & MARK_PARTIAL;
    if (count->estimated.amounts[bin] > NOTABLE_SHARE * amount)
        marks |= MARK_ESTIMATED;
    return total.present ? figure_real(amount, marks) : total;
}

static struct figure metric_in_bin(const struct timeline *timeline, const struct column *metric,
                                   size_t bin)
{
    double inputs[FORMULA_MAX_INPUTS];
    struct figure result = figure_real(0, 0);
    for (size_t i = 0; i < formula_input_count(metric->formula); i++) {
        const struct column *input = columns_input(&timeline->view->model->columns, metric, i);
        struct figure value = input ? amount_in_bin(timeline, input, bin) : (struct figure){0};
        inputs[i] = value.present ? value.number : NAN;
        result.marks |= value.marks;
    }
    return formula_evaluate(metric->formula, inputs, &result.number) ? result : (struct figure){0};
}

struct figure timeline_value(const struct timeline *timeline, const struct column *column,
                             size_t bin)
{
    if (column->kind == COLUMN_METRIC)
        return metric_in_bin(timeline, column, bin);
    struct figure value = amount_in_bin(timeline, column, bin);
    value.number = rate_for_people(column, value.number / axis_bin_ns(timeline->axis));
    return value;
}
