#include "tools/html/labels.h"

#include <stdlib.h>

#include "tools/util/ranking.h"

const char *layer_class(size_t layer)
{
    static const char *const classes[LAYERS] = {"l0", "l1", "l2", "l3", "l4", "l5", "l6"};
    return classes[layer];
}

const char *row_class(const struct pictures *pictures, const struct view *view,
                      const struct row *row)
{
    enum grouping by = view->options.by;
    bool has_one_role = by == BY_THREAD || by == BY_NAME || (by == BY_PROCESS && row->threads == 1);
    return has_one_role ? layer_class(timeline_layer_of_role(&pictures->timeline, row->key))
                        : "mixed";
}

/* In a build, the file says more than the program and its pid. */
static const char *file_of(const struct view *view, const struct row *row)
{
    bool stands_for_process =
        view->options.by == BY_PROCESS || row->tid == row->image->process->pid;
    if (!stands_for_process || view->model->process_count < 2 || !row->image->file_hash)
        return NULL;
    return image_command(view->model, row->image)->file;
}

void label_print(FILE *page, const struct view *view, const struct row *row)
{
    enum grouping by = view->options.by;
    const struct process *process = row->image->process;
    html(page, "%s", row->label);
    if (by == BY_FUNCTION) {
        if (strcmp(row->label, row->part->library) != 0)
            html(page, " <small>%s</small>", row->part->library);
        return;
    }
    if (by != BY_THREAD && by != BY_PROCESS) {
        if (row->threads > 1)
            html(page, " <small>×%zu</small>", (size_t)row->threads);
        return;
    }
    const char *file = file_of(view, row);
    if (file)
        html(page, " <span title=\"pid %lld: %s\">%s</span>", (long long)process->pid, file,
             path_tail(file));
    if (process->rank != NO_RANK)
        html(page, " <small>rank&nbsp;%lld</small>", (long long)process->rank);
    else if (!file)
        html(page, " <small>%lld</small>", (long long)(by == BY_THREAD ? row->tid : process->pid));
}

void label_print_heading(FILE *page, const struct view *view, const struct row *row)
{
    html(page, "<tr><th><div>");
    label_print(page, view, row);
    html(page, "</div>");
}

static int compare_ranks(const void *left, const void *right)
{
    int64_t a = (*(const struct row *const *)left)->image->rank;
    int64_t b = (*(const struct row *const *)right)->image->rank;
    return COMPARE(a, b);
}

const struct row **ranks_in_order(const struct view *view, size_t *count)
{
    const struct row **ranks = must_allocate(view->row_count, sizeof(void *));
    *count = 0;
    for (size_t i = 0; i < view->row_count; i++) {
        if (view->rows[i]->image->rank != NO_RANK)
            ranks[(*count)++] = view->rows[i];
    }
    qsort(ranks, *count, sizeof(void *), compare_ranks);
    return ranks;
}
