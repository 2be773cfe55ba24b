#include "tools/report/rows_table.h"

#include <stdlib.h>

#include "tools/report/rows_columns.h"
#include "tools/util/cli.h"
#include "tools/view/mpi.h"

enum { MAX_TREE_DEPTH = 10, SHORT_COMMAND = 30, SHORT_LIBRARY = 24 };

enum row_kind { ROW_OWN, ROW_SUM, ROW_ACCOUNT };

/* One line of the table. */
struct line {
    const struct view *view; /* of either level */
    const struct row *row;
    enum row_kind kind;
};

static struct words identity_text(const struct row *row, enum content content)
{
    const struct process *process = row->image->process;
    struct words words;
    struct text text = TEXT_IN(words.text);
    struct outcome outcome = row->image->outcome;
    if (content == SHOW_HOST)
        text_add(&text, process->host);
    else if (content == SHOW_ENDING && (outcome.how != ENDING_EXIT || outcome.code))
        outcome_describe(&text, outcome);
    else if (content == SHOW_PID || content == SHOW_TID)
        text_add_signed(&text, content == SHOW_PID ? process->pid : row->tid);
    else if (content == SHOW_RANK && process->rank != NO_RANK)
        text_add_signed(&text, process->rank);
    else if (content == SHOW_CPUS && row->place.cpus)
        text_add(&text, row->place.cpus);
    else if (content == SHOW_LAST_CPU && row->place.has_last_cpu)
        text_add_signed(&text, row->place.last_cpu);
    else if (content == SHOW_NODE && row->place.has_node)
        text_add_signed(&text, row->place.node);
    return words;
}

/* Whether the field means anything on such a line. Where it does not, the cell is blank. */
static bool applies(struct line line, const struct field *field)
{
    enum grouping by = line.view->options.by;
    bool is_count_of_total = field->content == SHOW_COUNT && line.row == &line.view->total;
    if (!field_fits(field, by) && !is_count_of_total)
        return false;
    switch (field->content) {
    case SHOW_COUNT:
        if (line.kind != ROW_ACCOUNT && !view_is_of_parts(line.view))
            return true;
        /* Accounts and parts have only some of the OS columns, and no lack of others needs a sign.
         */
        return (field->column->kind != COLUMN_OS && line.kind != ROW_ACCOUNT) ||
               (field->column->kind == COLUMN_OS &&
                view_value(line.view, line.row, field->column).present);
    case SHOW_THREADS:
        return line.kind == ROW_OWN || (line.kind == ROW_SUM && !grouping_breakdown(by));
    case SHOW_SHARE:
        return line.kind != ROW_ACCOUNT && line.row != &line.view->total;
    case SHOW_MIN:
    case SHOW_MEAN:
    case SHOW_MAX:
    case SHOW_MAX_OVER_MEAN:
        return line.kind == ROW_OWN && line.row->threads > 1 && row_peers(line.row)->members > 1;
    case SHOW_SAMPLES:
        /* A row such as [kernel] may be what the samples left over, and have none of its own. */
        return line.kind == ROW_OWN && line.row->part->calls;
    case SHOW_WAIT:
    case SHOW_SAVING:
        return line.row->part && line.row->part->is_openmp;
    default:
        return line.kind == ROW_OWN;
    }
}

/* A terminal has room for few words, and a compiler's first ones are the same for every file. */
static void add_command(struct rows_table *builder, const struct image *image)
{
    const struct command_text *whole = image_command(builder->view->model, image);
    const char *command = whole->words;
    bool is_long = !builder->every_column && strlen(command) > SHORT_COMMAND;
    if (is_long && *command == '/')
        command = (const char *)memrchr(command, '/', strcspn(command, " ")) + 1;
    char *text = is_long && whole->file && strlen(command) > SHORT_COMMAND
                     ? must_format("... %s", path_tail(whole->file))
                     : must_copy(command);
    table_add_text(&builder->table, text);
    free(text);
}

static void add_file(struct rows_table *builder, const struct image *image)
{
    const char *file = image_command(builder->view->model, image)->file;
    table_add_text(&builder->table, file ? path_tail(file) : "");
}

void add_library_cell(struct table *table, const struct row *function, bool in_full)
{
    const char *library = function->part->library;
    char *text = printable_copy(library == function->label ? "" : library);
    if (!in_full)
        cut_to_width(text, SHORT_LIBRARY);
    table_add_text(table, text);
    free(text);
}

static void add_spread(struct table *table, const struct row *row, const struct field *field)
{
    struct spread spread = view_spread(row, field->column);
    if (field->content == SHOW_MAX_OVER_MEAN) {
        table_add_value(table, spread.max_over_mean, UNIT_RATIO);
        return;
    }
    const struct figure range[] = {spread.min, spread.mean, spread.max};
    table_add_value(table, range[field->content - SHOW_MIN], unit_of_column(field->column));
}

static void add_cell(struct rows_table *builder, struct line line, const struct field *field)
{
    struct table *table = &builder->table;
    const struct row *row = line.row;
    const struct column *column = field->column;
    switch (field->content) {
    case SHOW_COUNT:
        table_add_value(table, view_value(line.view, row, column), unit_of_column(column));
        break;
    case SHOW_THREADS:
        /* A thread that called exec counts in the row of its last program. */
        if (!row->threads && row->has_main_thread)
            table_add_text(table, "exec");
        else
            table_add_value(table, figure_whole(row->threads, row->sums.marks), UNIT_COUNT);
        break;
    case SHOW_CALLS:
    case SHOW_SAMPLES:
        table_add_value(table, figure_whole(row->part->calls, row->sums.marks), UNIT_COUNT);
        break;
    case SHOW_ELAPSED:
        table_add_value(table,
                        row->part ? row->part->elapsed_ns : process_elapsed(row->image->process),
                        UNIT_TIME);
        break;
    case SHOW_SHARE:
        table_add_value(table, view_share(line.view, row, column), UNIT_PERCENT);
        break;
    case SHOW_MIN:
    case SHOW_MEAN:
    case SHOW_MAX:
    case SHOW_MAX_OVER_MEAN:
        add_spread(table, row, field);
        break;
    case SHOW_COMPUTE:
        table_add_value(table, rank_time(row).compute_ns, UNIT_TIME);
        break;
    case SHOW_MPI:
        table_add_value(table, rank_time(row).mpi_ns, UNIT_TIME);
        break;
    case SHOW_MPI_SHARE:
        table_add_value(table, rank_time(row).mpi_share, UNIT_PERCENT);
        break;
    case SHOW_WAIT:
        table_add_value(table, sums_value(&row->part->wait, OS_WALL_NS), UNIT_TIME);
        break;
    case SHOW_SAVING:
        table_add_value(table, row->part->saving_ns, UNIT_TIME);
        break;
    case SHOW_LIBRARY:
        add_library_cell(table, row, builder->every_column);
        break;
    case SHOW_FILE:
        add_file(builder, row->image);
        break;
    case SHOW_COMMAND:
        add_command(builder, row->image);
        break;
    default:
        table_add_text(table, identity_text(row, field->content).text);
    }
}

/* Takes over the label. A line with no row has only that. */
static void add_line(struct rows_table *builder, char *label, struct line line, enum style style)
{
    table_add_row(&builder->table, style);
    table_add_text(&builder->table, label);
    free(label);
    for (size_t i = 0; line.row && i < builder->field_count; i++) {
        if (applies(line, &builder->fields[i]))
            add_cell(builder, line, &builder->fields[i]);
        else
            table_add_text(&builder->table, "");
    }
}

static char *label_in_tree(const struct row *row)
{
    const struct row *line[MAX_TREE_DEPTH];
    size_t depth = 0;
    for (const struct row *each = row; each->parent && depth < MAX_TREE_DEPTH; each = each->parent)
        line[depth++] = each;
    char buffer[MAX_TREE_DEPTH * sizeof("└─")];
    struct text branches = TEXT_IN(buffer);
    while (depth-- > 1)
        text_add(&branches, line[depth]->is_last_child ? "  " : "│ ");
    text_add(&branches, row->is_last_child ? "└ " : "├ ");
    return must_format("%s%s", buffer, row->label);
}

static void add_rows(struct rows_table *builder, const struct view *view, const char *indent)
{
    for (size_t i = 0; i < view->shown_count; i++) {
        const struct row *row = view_row(view, i);
        char *label = row->parent ? label_in_tree(row) : must_format("%s%s", indent, row->label);
        add_line(builder, label, (struct line){view, row, ROW_OWN},
                 view->options.has_second ? STYLE_BOLD : STYLE_PLAIN);
        if (row->inner)
            add_rows(builder, row->inner, "  ");
    }
    const struct row *rest = grouping_adds_up(view->options.by) ? &view->rest : NULL;
    if (view->rest_count)
        add_line(builder, must_format("%s(%zu more)", indent, view->rest_count),
                 (struct line){view, rest, ROW_SUM}, STYLE_PLAIN);
}

/* Takes over the label. The line is left out if the table has no column that accounts have. */
static void add_account(struct rows_table *builder, char *label, const struct sums *sums,
                        enum style style)
{
    struct line line = {builder->view, &(struct row){.sums = *sums}, ROW_ACCOUNT};
    bool has_value = false;
    for (size_t i = 0; i < builder->field_count; i++)
        has_value = has_value || applies(line, &builder->fields[i]);
    if (has_value)
        add_line(builder, label, line, style);
    else
        free(label);
}

static void add_accounts(struct rows_table *builder)
{
    const struct model *model = builder->view->model;
    for (size_t i = 0; i < ACCOUNT_COUNT; i++) {
        /* A program that only the watcher counted has no start-up and no overhead. */
        bool is_void = model->watched_images == model->image_count &&
                       !sums_value(&model->accounts[i], OS_CPU_NS).integer;
        if (model->accounts[i].members && !is_void)
            add_account(builder, must_format("+ %s", account_name(i)), &model->accounts[i],
                        STYLE_DIM);
    }
    if (model_whole_command(model)->members)
        add_account(builder, must_copy("whole command"), model_whole_command(model),
                    builder->view->shown_count ? STYLE_DIM : STYLE_PLAIN);
}

void fill_rows_table(struct table *table, const struct report *report, const struct view *view,
                     bool every_column)
{
    const struct view_options *options = &view->options;
    struct rows_table builder = {
        .report = report, .view = view, .every_column = every_column, .table = *table};
    rows_choose_columns(&builder);
    add_rows(&builder, view, "");
    if (grouping_adds_up(options->by) && view->shown_count)
        add_line(&builder, must_copy("total"), (struct line){view, &view->total, ROW_SUM},
                 STYLE_BOLD);
    if (!view_breakdown(view) && view_is_of_whole_run(view))
        add_accounts(&builder);
    *table = builder.table;
    free(builder.fields);
}
