/* Each rank's real time, divided into computing and MPI calls. */
#include <math.h>
#include <stdlib.h>

#include "tools/html/plot.h"
#include "tools/util/ranking.h"
#include "tools/view/mpi.h"

enum { MOST_BARS = 32, MOST_BLOCKS = 150, EXTREME_BARS = 4, CHART_HEIGHT = 132, MOST_TICKS = 8 };

struct ranks {
    FILE *page;
    const struct row **rows; /* of those whose calls were timed */
    size_t count;
    double longest_ns;
    bool shows_hosts;
};

/* Neighbouring ranks that share a column of the chart. */
struct block {
    const struct row *first, *last, *latest;
    struct figure least, most; /* of compute time */
    double longest_ns;
};

static double whole_time(struct rank_time time)
{
    return time.compute_ns.number + time.mpi_ns.number;
}

static void print_bar(const struct ranks *ranks, const struct row *rank)
{
    FILE *page = ranks->page;
    struct rank_time time = rank_time(rank);
    html(page, "<tr><th><div>rank %s", rank->label);
    if (ranks->shows_hosts)
        html(page, " <small>%s</small>", rank->image->process->host);
    html(page,
         "</div><td class=track><div class=stack><i class=compute style=\"width:%.2f%%\"></i>"
         "<i class=in-mpi style=\"width:%.2f%%\"></i></div><td>",
         100 * time.compute_ns.number / ranks->longest_ns,
         100 * time.mpi_ns.number / ranks->longest_ns);
    html_value(page, time.compute_ns, UNIT_TIME);
    html(page, "<td>");
    html_value(page, time.mpi_ns, UNIT_TIME);
    html(page, "<td class=aside>");
    html_value(page, time.mpi_share, UNIT_PERCENT);
    html(page, "\n");
}

static int compare_numbers(const void *left, const void *right, void *context)
{
    (void)context;
    return COMPARE(((const struct row *)left)->image->rank,
                   ((const struct row *)right)->image->rank);
}

/* Only the ranks that computed the longest and the shortest. */
static void print_extreme_bars(const struct ranks *ranks)
{
    struct ranked *ranked = must_allocate(ranks->count, sizeof(*ranked));
    for (size_t i = 0; i < ranks->count; i++)
        ranked[i] = (struct ranked){ranking_key(rank_time(ranks->rows[i]).compute_ns, true),
                                    ranks->rows[i]};
    ranking_sort(ranked, ranks->count, 0, compare_numbers, NULL);
    size_t between = ranks->count - 2 * (size_t)EXTREME_BARS;
    for (size_t i = 0; i < EXTREME_BARS; i++)
        print_bar(ranks, ranked[i].item);
    html(ranks->page, "<tr class=aside><th>%zu between", between);
    for (size_t i = EXTREME_BARS + between; i < ranks->count; i++)
        print_bar(ranks, ranked[i].item);
    free(ranked);
}

static void print_bars_of_ranks(const struct ranks *ranks)
{
    html(ranks->page, "<table class=\"bars ranks\"><thead><tr><th><td class=track><td>compute"
                      "<td>MPI<td>in MPI<tbody>\n");
    if (ranks->count > MOST_BARS)
        print_extreme_bars(ranks);
    for (size_t i = 0; ranks->count <= MOST_BARS && i < ranks->count; i++)
        print_bar(ranks, ranks->rows[i]);
    html(ranks->page, "</table>");
}

static struct block sum_up_block(const struct row *const *rows, size_t count)
{
    struct block block = {.first = rows[0], .last = rows[count - 1], .latest = rows[0]};
    for (size_t i = 0; i < count; i++) {
        struct rank_time time = rank_time(rows[i]);
        if (!i || time.compute_ns.number < block.least.number)
            block.least = time.compute_ns;
        if (!i || time.compute_ns.number > block.most.number) {
            block.most = time.compute_ns;
            block.latest = rows[i];
        }
        block.longest_ns = fmax(block.longest_ns, whole_time(time));
    }
    return block;
}

static void print_column(const struct ranks *ranks, size_t place, double ns, const char *style)
{
    double height = CHART_HEIGHT * ns / ranks->longest_ns;
    html(ranks->page, "<rect class=%s x=%zu y=%.1f width=1 height=%.1f />", style, place,
         CHART_HEIGHT - height, height);
}

static void print_block(const struct ranks *ranks, size_t place, struct block block)
{
    struct words most = words_value(block.most, UNIT_TIME);
    if (block.first == block.last)
        html(ranks->page, "<g><title>rank %s computed for %s</title>", block.first->label,
             most.text);
    else
        html(ranks->page, "<g><title>ranks %s to %s computed for %s to %s (rank %s)</title>",
             block.first->label, block.last->label, words_value(block.least, UNIT_TIME).text,
             most.text, block.latest->label);
    print_column(ranks, place, block.longest_ns, "in-mpi");
    print_column(ranks, place, block.most.number, "compute-most");
    print_column(ranks, place, block.least.number, "compute");
    html(ranks->page, "</g>\n");
}

/* A column shows the range of its ranks, since their mean would hide the one that is late. */
static void print_chart(const struct ranks *ranks, size_t per_block)
{
    FILE *page = ranks->page;
    size_t blocks = (ranks->count + per_block - 1) / per_block;
    html(page,
         "<div class=\"rows by-rank\"><div class=\"row ruler\"><span>rank</span><div class=plot>");
    size_t step = (size_t)round_up_nicely((double)ranks->count / MOST_TICKS);
    for (size_t i = 0; i < ranks->count; i += step)
        html(page, "<span style=\"left:%.2f%%\">%s</span>",
             100.0 * (double)i / (double)(blocks * per_block), ranks->rows[i]->label);
    html(
        page,
        "</div></div><div class=\"row chart\"><span><b>real time</b> <small>up to %s</small></span>"
        "<div class=plot><svg viewBox=\"0 0 %zu %d\" height=%d preserveAspectRatio=none>",
        words_time(ranks->longest_ns).text, blocks, CHART_HEIGHT, CHART_HEIGHT);
    for (size_t place = 0; place < blocks; place++) {
        size_t left = ranks->count - place * per_block;
        print_block(
            ranks, place,
            sum_up_block(ranks->rows + place * per_block, left < per_block ? left : per_block));
    }
    html(page, "</svg></div></div></div>\n");
}

static void print_balance(FILE *page, const struct view *view)
{
    struct mpi_balance balance = mpi_balance(view);
    html(page, "<dl class=facts>");
    html_fact(page, "load balance", balance.load_balance, UNIT_PERCENT);
    html_fact(page, "communication efficiency", balance.communication_efficiency, UNIT_PERCENT);
    html_fact(page, "parallel efficiency", balance.parallel_efficiency, UNIT_PERCENT);
    html_fact(page, "balance would save", balance.saving_ns, UNIT_TIME);
    html(page, "</dl>\n");
}

static void print_section(const struct ranks *ranks, const struct view *view, size_t untimed)
{
    FILE *page = ranks->page;
    size_t per_block = (ranks->count + MOST_BLOCKS - 1) / MOST_BLOCKS;
    html(page, "<section id=mpi><h2>Compute and MPI</h2><p class=caption>The ranks that compute "
               "longest keep the others waiting in MPI.");
    if (per_block > 1)
        html(page, " A column stands for %zu ranks.", per_block);
    if (untimed)
        html(page, " Left out, with no timed call: %s.", words_count(untimed, "rank").text);
    html(page, "</p>");
    print_balance(page, view);
    html(page, "<ul class=legend><li><i class=\"swatch compute\"></i>compute");
    if (per_block > 1)
        html(page, "<li><i class=\"swatch compute-most\"></i>compute of the column's latest rank");
    html(page, "<li><i class=\"swatch in-mpi\"></i>MPI</ul>\n");
    if (ranks->count > MOST_BARS)
        print_chart(ranks, per_block);
    print_bars_of_ranks(ranks);
    html(page, "</section>\n");
}

void print_mpi_time(const struct pictures *pictures)
{
    const struct view *view = pictures->report->ranks;
    size_t all = 0;
    struct ranks ranks = {.page = pictures->page,
                          .rows = ranks_in_order(view, &all),
                          .shows_hosts = view->model->host_count > 1};
    for (size_t i = 0; i < all; i++) {
        struct rank_time time = rank_time(ranks.rows[i]);
        if (time.compute_ns.present)
            ranks.rows[ranks.count++] = ranks.rows[i];
        ranks.longest_ns = fmax(ranks.longest_ns, whole_time(time));
    }
    if (ranks.count && ranks.longest_ns > 0)
        print_section(&ranks, view, all - ranks.count);
    free(ranks.rows);
}
