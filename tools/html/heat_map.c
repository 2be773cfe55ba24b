/* How each rank of an MPI job differs from the mean, in each count. */
#include <math.h>
#include <stdlib.h>

#include "tools/html/labels.h"

enum { MOST_CELLS = 64, MOST_CELLS_WITH_FIGURES = 12, MOST_LABELS = 16 };

/* The deviations from the mean that get an arrow, and the strongest colour. */
static const double NOTABLE = 0.2, EXTREME = 1;

struct heat_map {
    FILE *page;
    const struct view *view;
    const struct row **ranks;
    size_t rank_count;
    size_t per_cell, cell_count;
};

static struct figure mean_of_ranks(const struct heat_map *map, const struct column *column)
{
    double sum = 0;
    double count = 0;
    unsigned marks = 0;
    for (size_t i = 0; i < map->rank_count; i++) {
        struct figure value = view_value(map->view, map->ranks[i], column);
        sum += value.present ? value.number : 0;
        count += value.present;
        marks |= value.present ? value.marks : MARK_PARTIAL;
    }
    return figure_real(sum / count, marks);
}

/* An average would hide the one slow rank that the map is there to show. */
static const struct row *oddest_in_cell(const struct heat_map *map, const struct column *column,
                                        size_t cell, double mean)
{
    const struct row *oddest = NULL;
    double farthest = -1;
    for (size_t i = cell * map->per_cell; i < (cell + 1) * map->per_cell && i < map->rank_count;
         i++) {
        struct figure value = view_value(map->view, map->ranks[i], column);
        double distance = value.present ? fabs(value.number - mean) : INFINITY;
        if (distance > farthest) {
            farthest = distance;
            oddest = map->ranks[i];
        }
    }
    return oddest;
}

static void print_cell(const struct heat_map *map, const struct column *column,
                       const struct row *rank, double mean)
{
    struct figure value = view_value(map->view, rank, column);
    double deviation = value.present && mean != 0 ? (value.number - mean) / fabs(mean) : 0;
    struct words figure = words_value(value, unit_of_column(column));
    const char *arrow = deviation > NOTABLE ? "▲" : deviation < -NOTABLE ? "▽" : "";
    html(map->page, "<td data-rank=%lld class=%s style=\"--heat:%.2f\" title=\"rank %s on %s: %s",
         (long long)rank->image->rank,
         !value.present  ? "absent"
         : deviation > 0 ? "above"
                         : "below",
         fmin(fabs(deviation) / EXTREME, 1), rank->label, rank->image->process->host, figure.text);
    if (value.present)
        html(map->page, ", %s from the mean",
             words_value(figure_real(deviation, 0), UNIT_CHANGE).text);
    bool has_room = map->cell_count <= MOST_CELLS_WITH_FIGURES;
    html(map->page, "\">%s%s", arrow, has_room || !value.present ? figure.text : "");
}

static void print_ruler(const struct heat_map *map)
{
    size_t span = (map->cell_count + MOST_LABELS - 1) / MOST_LABELS;
    html(map->page, "<colgroup><col class=name><col span=%zu><col class=mean><thead><tr><th>rank",
         map->cell_count);
    for (size_t cell = 0; cell < map->cell_count; cell += span)
        html(map->page, "<td colspan=%zu%s>%s",
             span < map->cell_count - cell ? span : map->cell_count - cell,
             span > 1 ? " class=first" : "", map->ranks[cell * map->per_cell]->label);
    html(map->page, "<td class=mean>mean<tbody>\n");
}

static void print_row(const struct heat_map *map, const struct column *column)
{
    struct figure mean = mean_of_ranks(map, column);
    html(map->page, "<tr data-of=\"%s\"><th>%s", column->heading, column->heading);
    for (size_t cell = 0; cell < map->cell_count; cell++)
        print_cell(map, column, oddest_in_cell(map, column, cell, mean.number), mean.number);
    html(map->page, "<td class=mean>");
    html_value(map->page, mean, unit_of_column(column));
    html(map->page, "\n");
}

void print_heat_map(const struct pictures *pictures)
{
    const struct view *view = pictures->report->ranks;
    struct heat_map map = {.page = pictures->page, .view = view};
    map.ranks = ranks_in_order(view, &map.rank_count);
    if (map.rank_count < 2) {
        free(map.ranks);
        return;
    }
    map.per_cell = (map.rank_count + MOST_CELLS - 1) / MOST_CELLS;
    map.cell_count = (map.rank_count + map.per_cell - 1) / map.per_cell;

    html(map.page,
         "<section id=ranks><h2>Ranks</h2><p class=caption>Each rank against the mean of "
         "all: ▲ is over %.0f%% more, ▽ over %.0f%% less.",
         100 * NOTABLE, 100 * NOTABLE);
    if (map.per_cell > 1)
        html(map.page, " A cell stands for %zu ranks, and shows the one farthest from the mean.",
             map.per_cell);
    html(map.page, "</p><div class=scroll><table class=\"heat%s\">",
         map.cell_count > MOST_CELLS_WITH_FIGURES ? " dense" : "");
    print_ruler(&map);
    for (size_t i = 0; i < pictures->column_count; i++)
        print_row(&map, pictures->columns[i]);
    const struct column *peak = view->model->columns.optional[OS_PEAK_RSS_BYTES];
    if (peak && view_value(view, &view->total, peak).present)
        print_row(&map, peak);
    html(map.page, "</table></div></section>\n");
    free(map.ranks);
}
