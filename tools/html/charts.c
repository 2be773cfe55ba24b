/* Each count and metric over time. */
#include <math.h>

#include "tools/html/plot.h"

enum { MAIN_HEIGHT = 132, HEIGHT = 48 };

static const char *rate_unit(const struct column *column)
{
    if (column->kind == COLUMN_METRIC)
        return "";
    if (!column->is_time)
        return "/s";
    bool is_waiting = column->index == OS_WALL_NS || column->index == OS_RUN_QUEUE_NS ||
                      os_column_find_optional(column->name) >= OS_BLOCKED_NS;
    return is_waiting ? " threads" : " cores";
}

static struct words rate_words(const struct column *column, struct figure rate)
{
    return words_value(rate, column->is_time ? UNIT_RATIO : unit_of_column(column));
}

/* The top layer is drawn first, and each lower one covers it. */
static void print_layers(const struct pictures *pictures, const struct column *column, double top,
                         int height)
{
    const struct timeline *timeline = &pictures->timeline;
    const struct curve *layers = timeline->counts[column->index].layers;
    double full = top / rate_for_people(column, 1) * axis_bin_ns(timeline->axis);
    for (size_t layer = LAYERS; layer-- > 0;) {
        double stacked[CURVE_BINS] = {0};
        for (size_t below = 0; below <= layer; below++) {
            for (size_t bin = 0; bin < CURVE_BINS; bin++)
                stacked[bin] += layers[below].amounts[bin];
        }
        if (curve_peak(&layers[layer]) > 0)
            plot_area(pictures->page, stacked, full, height, layer_class(layer));
    }
}

/* It breaks where the metric has no value. */
static void print_line(FILE *page, const struct figure *values, double bottom, double top)
{
    html(page, "<path class=line d=\"");
    for (int bin = 0; bin < CURVE_BINS; bin++) {
        if (!values[bin].present)
            continue;
        double y = 1 + (HEIGHT - 2) * (1 - (values[bin].number - bottom) / (top - bottom));
        if (bin && values[bin - 1].present)
            html(page, "V%.1fh%d", y, BIN_WIDTH);
        else
            html(page, "M%d %.1fh%d", bin * BIN_WIDTH, y, BIN_WIDTH);
    }
    html(page, "\"/>");
}

static void print_estimated_spans(FILE *page, const struct figure *values)
{
    for (size_t bin = 0; bin < CURVE_BINS; bin++) {
        size_t first = bin;
        while (bin < CURVE_BINS && values[bin].marks & MARK_ESTIMATED)
            bin++;
        if (bin > first)
            html(page, "<i class=guess style=\"left:%.1f%%;width:%.1f%%\"></i>",
                 100.0 * (double)first / CURVE_BINS, 100.0 * (double)(bin - first) / CURVE_BINS);
    }
}

/* A sampled program that is silent while others are sampled is taken to be asleep. */
static int64_t known_until(const struct model *model)
{
    int64_t known_ns = INT64_MAX;
    int64_t last_sampled_ns = -1;
    for (size_t i = 0; i < model->image_count; i++) {
        const struct image *image = model->images[i];
        if (image->outcome.how != ENDING_UNKNOWN)
            continue;
        /* A killed command lived until the kernel's word of its end, which brings no counts. */
        int64_t end_ns = image->end_ns;
        if (end_ns == model->command_end_ns)
            end_ns = image->interval_ns > 0 ? end_ns - image->interval_ns : image->start_ns;
        if (image->interval_ns > 0 && end_ns > last_sampled_ns)
            last_sampled_ns = end_ns;
        if (image->interval_ns <= 0 && end_ns < known_ns)
            known_ns = end_ns;
    }
    return last_sampled_ns >= 0 && last_sampled_ns < known_ns ? last_sampled_ns : known_ns;
}

static void print_gaps(const struct pictures *pictures)
{
    const struct model *model = pictures->report->model;
    struct axis axis = pictures->timeline.axis;
    if (model->delay_ns > axis.from_ns)
        plot_span(pictures->page, 0, axis_place(axis, model->delay_ns), "gap",
                  "not counted: the warm-up");
    int64_t known_ns = known_until(model);
    if (known_ns < axis.to_ns)
        plot_span(pictures->page, axis_place(axis, known_ns), 1, "gap",
                  "counts may be absent: a program left no last line");
}

static void print_levels(FILE *page, const struct column *column, double top)
{
    double step = round_up_nicely(top / 4);
    for (int i = 1; i * step <= top; i++) {
        double place = 100 * (1 - i * step / top);
        char words[32];
        snprintf(words, sizeof(words), "%g", i * step);
        html(page, "<i class=level style=\"top:%.1f%%\"></i><small style=\"top:%.1f%%\">%s</small>",
             place, place,
             column->is_time ? words : rate_words(column, figure_real(i * step, 0)).text);
    }
}

static void print_chart(const struct pictures *pictures, const struct column *column)
{
    FILE *page = pictures->page;
    struct figure values[CURVE_BINS];
    double least = 0;
    struct figure most = figure_real(0, 0);
    for (size_t bin = 0; bin < CURVE_BINS; bin++) {
        values[bin] = timeline_value(&pictures->timeline, column, bin);
        least = fmin(least, values[bin].number);
        most = values[bin].number > most.number ? values[bin] : most;
    }
    double top = most.number > 0 ? most.number : 1;
    bool is_main = column == pictures->report->focus;
    bool is_alive = column->index == OS_WALL_NS;
    html(page,
         "<div class=\"row chart\" data-column=\"%s\" data-of=\"%s\"><span><b>%s</b> "
         "<small>peak %s%s</small></span><div class=plot>",
         column->name, column->heading, is_alive ? "threads alive" : column->heading,
         rate_words(column, most).text, rate_unit(column));
    plot_begin(page, is_main ? MAIN_HEIGHT : HEIGHT);
    print_gaps(pictures);
    if (column->kind == COLUMN_METRIC)
        print_line(page, values, least, top);
    else
        print_layers(pictures, column, top, is_main ? MAIN_HEIGHT : HEIGHT);
    html(page, "</svg>");
    if (is_main)
        print_levels(page, column, top);
    print_estimated_spans(page, values);
    html(page, "</div><output data-unit=\"%s\" data-bins=\"", rate_unit(column));
    for (size_t bin = 0; bin < CURVE_BINS; bin++)
        html(page, "%s ", rate_words(column, values[bin]).text);
    html(page, "\">");
    const struct view *roles = pictures->report->roles;
    if (!is_alive)
        html_value(page, view_value(roles, &roles->total, column), unit_of_column(column));
    html(page, "</output></div>\n");
}

static void print_legend_entry(FILE *page, size_t layer, const char *label)
{
    html(page, "<li><svg width=18 height=12><rect class=%s width=18 height=12 /></svg>%s",
         layer_class(layer), label);
}

void print_charts(const struct pictures *pictures)
{
    FILE *page = pictures->page;
    const struct timeline *timeline = &pictures->timeline;
    const struct report *report = pictures->report;
    html(page, "<section id=time><h2>Over time</h2>\n");
    if (!report->model->sample_count)
        html(page, "<p class=caption>The run has no samples, so each thread's counts are spread "
                   "evenly over its life. To see its phases, run it with "
                   "<code>--interval 100ms</code>.</p>");
    html(page, "<ul class=legend>");
    for (size_t layer = 0; layer < timeline->role_count; layer++)
        print_legend_entry(page, layer, timeline->roles[layer]->label);
    if (report->roles->row_count > timeline->role_count)
        print_legend_entry(
            page, NAMED_LAYERS,
            words_count(report->roles->row_count - timeline->role_count, "other role").text);
    html(page, "<li><i class=guess></i>estimated");
    if (report->model->delay_ns || report->model->unfinished_images)
        html(page, "<li><svg width=18 height=12><rect class=gap width=18 height=12 /></svg>gap");
    html(page, "</ul>\n");
    plot_begin_rows(page, timeline->axis);
    for (size_t i = 0; i < pictures->column_count; i++) {
        const struct column *column = pictures->columns[i];
        /* The kernel only guesses it, from clock ticks, which is too coarse for short spans. */
        if (column->index != OS_SYSTEM_NS || column->named || column == report->focus ||
            report->request->column_count)
            print_chart(pictures, column);
    }
    html(page, "</div></section>\n");
}
