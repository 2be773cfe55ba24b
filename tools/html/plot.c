#include "tools/html/plot.h"

#include <math.h>

#include "base/array.h"

enum { MOST_TICKS = 9 };

double round_up_nicely(double number)
{
    double power = pow(10, floor(log10(number)));
    double digits = number / power;
    return power * (digits <= 1 ? 1 : digits <= 2 ? 2 : digits <= 5 ? 5 : 10);
}

void plot_define_textures(FILE *page)
{
    static const char *const strokes[LAYERS] = {
        "", "M-1 1l2-2M0 6l6-6M5 7l2-2", "M2 3h2", "M-1 5l2 2M0 0l6 6M5-1l2 2", "M0 3h6", "M3 0v6",
        ""};
    html(page, "<svg class=textures aria-hidden=true><defs>");
    for (size_t layer = 0; layer < LAYERS; layer++)
        html(page,
             "<pattern id=%s width=6 height=6 patternUnits=userSpaceOnUse class=%s>"
             "<rect width=6 height=6 /><path d=\"%s\"/></pattern>",
             layer_class(layer), layer_class(layer), strokes[layer]);
    html(page, "<pattern id=gap width=6 height=6 patternUnits=userSpaceOnUse>"
               "<path d=\"M0 0l6 6M0 6l6-6\"/></pattern></defs></svg>\n");
}

struct time_unit {
    const char *suffix;
    double ns;
};

static struct time_unit unit_for(double step_ns, double end_ns)
{
    static const struct time_unit units[] = {{"ns", 1},  {"us", 1e3},   {"ms", 1e6},
                                             {"s", 1e9}, {"min", 60e9}, {"h", 3600e9}};
    size_t chosen = 0;
    while (chosen + 1 < ARRAY_LENGTH(units) && end_ns >= units[chosen + 1].ns &&
           (units[chosen + 1].ns <= 1e9 || step_ns > units[chosen + 1].ns / 2))
        chosen++;
    return units[chosen];
}

void plot_begin_rows(FILE *page, struct axis axis)
{
    double from = (double)axis.from_ns;
    double length = (double)(axis.to_ns - axis.from_ns);
    struct time_unit unit = unit_for(length / MOST_TICKS, (double)axis.to_ns);
    double step = round_up_nicely(length / MOST_TICKS / unit.ns);
    double first = ceil(from / unit.ns / step) * step;
    html(page,
         "<div class=rows data-from=%lld data-to=%lld>"
         "<div class=\"row ruler\"><span></span><div class=plot>",
         (long long)axis.from_ns, (long long)axis.to_ns);
    for (int tick = 0; tick <= MOST_TICKS; tick++) {
        double time = first + tick * step;
        double place = (time * unit.ns - from) / length;
        if (place <= 1)
            fprintf(page, "<span style=\"left:%.2f%%\">%.12g%s</span>", 100 * place, time,
                    time > 0 ? unit.suffix : "");
    }
    html(page, "</div><output></output></div>\n");
}

void plot_begin(FILE *page, int height)
{
    html(page, "<svg viewBox=\"0 0 %d %d\" height=%d preserveAspectRatio=none>", PLOT_WIDTH, height,
         height);
}

void plot_area(FILE *page, const double *amounts, double full, int height, const char *style)
{
    html(page, "<path class=\"%s\" d=\"M0 %d", style, height);
    double level = height;
    for (int bin = 0; bin < CURVE_BINS; bin++) {
        double y = round(2 * height * (1 - fmin(amounts[bin] / full, 1))) / 2;
        if (y != level)
            fprintf(page, "H%dV%g", bin * BIN_WIDTH, y);
        level = y;
    }
    html(page, "H%dV%dz\"/>", PLOT_WIDTH, height);
}

void plot_span(FILE *page, double from, double to, const char *style, const char *title)
{
    double width = fmax((to - from) * PLOT_WIDTH, 1);
    html(page, "<rect class=\"%s\" x=%.1f width=%.1f height=100%%><title>%s</title></rect>", style,
         fmin(from * PLOT_WIDTH, PLOT_WIDTH - width), width, title);
}
