#include "tools/report/rows_table.h"

#include <stdlib.h>

#include "base/array.h"
#include "record/layout.h"
#include "tools/util/cli.h"
#include "tools/view/mpi.h"

enum { MAX_TREE_DEPTH = 10, SHORT_COMMAND = 30, SHORT_LIBRARY = 24 };

/* What a column of the table shows. */
enum content {
    SHOW_TID,
    SHOW_PID,
    SHOW_RANK,
    SHOW_HOST,
    SHOW_LIBRARY,
    SHOW_THREADS,
    SHOW_CALLS,
    SHOW_SAMPLES,
    SHOW_FILE,
    SHOW_ELAPSED,
    SHOW_COMPUTE,
    SHOW_MPI,
    SHOW_MPI_SHARE,
    SHOW_COUNT,
    SHOW_SHARE,
    SHOW_MIN,
    SHOW_MEAN,
    SHOW_MAX,
    SHOW_MAX_OVER_MEAN,
    SHOW_WAIT,
    SHOW_SAVING,
    SHOW_CPUS,
    SHOW_LAST_CPU,
    SHOW_NODE,
    SHOW_ENDING,
    SHOW_COMMAND,
};

/* Sets of groupings. */
#define OF(by) (1U << (by))
#define OF_ALL (OF(GROUPING_COUNT) - 1)
#define OF_ONE_PROCESS (OF(BY_THREAD) | OF(BY_PROCESS))
#define OF_PROCESSES (OF(BY_PROCESS) | OF(BY_PROGRAM) | OF(BY_RANK) | OF(BY_HOST))
#define OF_PROFILE (OF(BY_FUNCTION) | OF(BY_LIBRARY))
#define OF_GROUPS (OF_ALL & ~OF_ONE_PROCESS & ~OF_PROFILE)

static const struct {
    const char *heading;
    enum sheet_role role;
    unsigned groupings; /* whose rows have it */
} contents[] = {
    [SHOW_TID] = {"tid", SHEET_NUMBER, OF(BY_THREAD)},
    [SHOW_PID] = {"pid", SHEET_NUMBER, OF_ONE_PROCESS},
    [SHOW_RANK] = {"rank", SHEET_NUMBER, OF_ONE_PROCESS},
    [SHOW_HOST] = {"host", SHEET_TEXT, OF_ONE_PROCESS | OF(BY_RANK)},
    [SHOW_LIBRARY] = {"library", SHEET_TEXT, OF(BY_FUNCTION)},
    [SHOW_THREADS] = {"threads", SHEET_NUMBER, OF_ALL & ~OF(BY_THREAD)},
    [SHOW_CALLS] = {"calls", SHEET_NUMBER, OF(BY_REGION) | OF(BY_MPI)},
    [SHOW_SAMPLES] = {"samples", SHEET_NUMBER, OF_PROFILE},
    [SHOW_FILE] = {"file", SHEET_TEXT, OF(BY_PROCESS)},
    [SHOW_ELAPSED] = {"elapsed", SHEET_NUMBER, OF(BY_PROCESS) | OF(BY_REGION)},
    [SHOW_COMPUTE] = {"compute", SHEET_NUMBER, OF(BY_RANK)},
    [SHOW_MPI] = {"MPI", SHEET_NUMBER, OF(BY_RANK)},
    [SHOW_MPI_SHARE] = {"in MPI", SHEET_NUMBER, OF(BY_RANK)},
    [SHOW_COUNT] = {"", SHEET_NUMBER, OF_ALL},
    [SHOW_SHARE] = {"share", SHEET_NUMBER, OF_ALL & ~OF(BY_REGION)},
    [SHOW_MIN] = {"min", SHEET_NUMBER, OF_GROUPS},
    [SHOW_MEAN] = {"mean", SHEET_NUMBER, OF_GROUPS},
    [SHOW_MAX] = {"max", SHEET_NUMBER, OF_GROUPS},
    [SHOW_MAX_OVER_MEAN] = {"max/mean", SHEET_NUMBER, OF_GROUPS},
    [SHOW_WAIT] = {"waiting", SHEET_NUMBER, OF(BY_REGION)},
    [SHOW_SAVING] = {"saving", SHEET_NUMBER, OF(BY_REGION)},
    [SHOW_CPUS] = {"cpus", SHEET_TEXT, OF_ONE_PROCESS | OF(BY_NAME) | OF(BY_RANK)},
    [SHOW_LAST_CPU] = {"last cpu", SHEET_NUMBER, OF(BY_THREAD)},
    [SHOW_NODE] = {"node", SHEET_NUMBER, OF(BY_THREAD) | OF(BY_RANK)},
    [SHOW_ENDING] = {"ended", SHEET_TEXT, OF(BY_PROCESS)},
    [SHOW_COMMAND] = {"command", SHEET_REMARK, OF(BY_PROCESS)},
};

struct field {
    enum content content;
    const struct column *column;
};

struct table {
    const struct report *report;
    const struct view *view;
    unsigned groupings; /* of both levels */
    bool every_column;
    struct sheet sheet;
    struct field *fields;
    size_t field_count;
};

enum row_kind { ROW_OWN, ROW_SUM, ROW_ACCOUNT };

/* One line of the table. */
struct line {
    const struct view *view; /* of either level */
    const struct row *row;
    enum row_kind kind;
};

/* Does nothing if no row of the table would have it. */
static void add_field(struct table *table, enum content content, unsigned spare)
{
    if (!(contents[content].groupings & table->groupings))
        return;
    *APPEND(table->fields, table->field_count) = (struct field){content, table->report->focus};
    sheet_add_column(&table->sheet, contents[content].heading, contents[content].role, spare);
}

static void add_column(struct table *table, const struct column *column, enum sheet_role role,
                       unsigned spare)
{
    for (size_t i = 0; i < table->field_count; i++) {
        if (table->fields[i].content == SHOW_COUNT && table->fields[i].column == column)
            return;
    }
    *APPEND(table->fields, table->field_count) = (struct field){SHOW_COUNT, column};
    bool is_cited = findings_cite_column(&table->report->findings, column);
    sheet_add_column(&table->sheet, column->heading, role, is_cited ? SPARE_NEVER : spare);
}

static void add_identity_fields(struct table *table)
{
    const struct model *model = table->view->model;
    add_field(table, SHOW_TID, SPARE_NEVER);
    if (table->groupings & OF(BY_PROCESS) || model->process_count > 1)
        add_field(table, SHOW_PID, SPARE_NEVER);
    if (!(table->groupings & OF(BY_RANK)))
        add_field(table, SHOW_RANK, SPARE_NEVER);
    if (model->host_count > 1)
        add_field(table, SHOW_HOST, table->groupings & OF(BY_RANK) ? SPARE_NEVER : SPARE_WALL);
    if (!(table->groupings & OF(BY_LIBRARY)))
        add_field(table, SHOW_LIBRARY, SPARE_NEVER);
    add_field(table, SHOW_THREADS, SPARE_NEVER);
    add_field(table, SHOW_CALLS, SPARE_NEVER);
    add_field(table, SHOW_SAMPLES, SPARE_NEVER);
    if (table->every_column)
        add_field(table, SHOW_FILE, SPARE_NEVER);
    if (!model->window.set)
        add_field(table, SHOW_ELAPSED, SPARE_WALL);
}

static void add_focus_fields(struct table *table)
{
    const struct view *view = table->view;
    const struct column *wall = view->model->columns.items[OS_WALL_NS];
    if (table->groupings & (OF(BY_REGION) | OF(BY_THREAD)) && wall != table->report->focus)
        add_column(table, wall, SHEET_NUMBER, SPARE_WALL);
    add_column(table, table->report->focus, SHEET_NAMED, SPARE_NEVER);
    if (view->shown_count + view->rest_count > 1 || view->options.has_second)
        add_field(table, SHOW_SHARE, SPARE_NEVER);
    unsigned spare =
        table->report->findings.cites_range[view->options.by] ? SPARE_NEVER : SPARE_SPREAD;
    add_field(table, SHOW_MIN, spare);
    add_field(table, SHOW_MEAN, SPARE_SPREAD);
    add_field(table, SHOW_MAX, spare);
    add_field(table, SHOW_MAX_OVER_MEAN, SPARE_NEVER);
    add_field(table, SHOW_WAIT, SPARE_NEVER);
    add_field(table, SHOW_SAVING, SPARE_NEVER);
}

/* Whether the column has another place, is only a finding's evidence, or fits no row here. */
static bool is_left_out(const struct table *table, const struct column *column)
{
    const struct columns *columns = &table->view->model->columns;
    if (column->kind == COLUMN_PEAK)
        return !(table->groupings & OF_PROCESSES);
    if (column == columns->optional[OS_MPI_NS])
        return table->groupings & OF(BY_RANK);
    if (column == columns->optional[OS_OMP_SERIAL_NS] ||
        column == columns->optional[OS_OMP_SPIN_NS])
        return !table->every_column && !column->source &&
               !findings_cite_column(&table->report->findings, column);
    return !table->every_column && os_column_is_wait(os_column_find_optional(column->name));
}

static void add_usual_columns(struct table *table)
{
    const struct report *report = table->report;
    const struct columns *columns = &report->model->columns;
    bool only_kernel_totals = !sums_value(&report->roles->total.sums, OS_CPU_NS).present;
    for (size_t i = 0; i < report->column_count; i++) {
        const struct column *column = report->columns[i];
        bool is_wanted =
            column->kind != COLUMN_OS || column->named || only_kernel_totals || table->every_column;
        if (is_wanted && !is_left_out(table, column))
            add_column(table, column, SHEET_NUMBER, SPARE_NEVER);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(usual_columns); i++) {
        const struct usual_column *usual = &usual_columns[i];
        if (!usual->only_if_not_zero || sums_value(&table->view->total.sums, usual->column).integer)
            add_column(table, columns->items[usual->column], SHEET_NUMBER, usual->spare);
    }
    for (size_t i = 0; i < report->findings.cited_count; i++) {
        if (!is_left_out(table, report->findings.cited[i]))
            add_column(table, report->findings.cited[i], SHEET_NUMBER, SPARE_NEVER);
    }
}

static void add_place_fields(struct table *table)
{
    bool is_cited = table->report->findings.cites_cpus;
    if (!is_cited && !table->view->model->has_bound_threads && !table->every_column)
        return;
    add_field(table, SHOW_CPUS, is_cited ? SPARE_NEVER : SPARE_WALL);
    add_field(table, SHOW_LAST_CPU, SPARE_SPREAD);
    add_field(table, SHOW_NODE, SPARE_SPREAD);
}

static void choose_fields(struct table *table)
{
    const struct report *report = table->report;
    const struct view_options *options = &table->view->options;
    char *heading =
        must_format("%s%s%s", grouping_names[options->by], options->has_second ? ", " : "",
                    options->has_second ? grouping_names[options->second] : "");
    sheet_add_column(&table->sheet, heading, SHEET_TEXT, SPARE_NEVER);
    free(heading);
    add_identity_fields(table);
    for (size_t i = 0; report->request->column_count && i < report->column_count; i++) {
        if (report->columns[i] == report->focus)
            add_focus_fields(table);
        add_column(table, report->columns[i], SHEET_NAMED, SPARE_NEVER);
    }
    if (report->request->column_count)
        return;
    add_field(table, SHOW_COMPUTE, SPARE_NEVER);
    if (report->focus != report->model->columns.optional[OS_MPI_NS])
        add_field(table, SHOW_MPI, SPARE_NEVER);
    add_field(table, SHOW_MPI_SHARE, SPARE_NEVER);
    add_focus_fields(table);
    /* Sampled functions and MPI calls have only one count. */
    enum breakdown breakdown = view_breakdown(table->view);
    if (breakdown == BREAKDOWN_NONE || breakdown == BREAKDOWN_REGION)
        add_usual_columns(table);
    if (!breakdown)
        add_place_fields(table);
    add_field(table, SHOW_ENDING, SPARE_NEVER);
    add_field(table, SHOW_COMMAND, SPARE_NEVER);
}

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
    if (!(contents[field->content].groupings & OF(by)))
        return false;
    switch (field->content) {
    case SHOW_COUNT:
        if (field->column->kind == COLUMN_PEAK && !(OF(by) & OF_PROCESSES) &&
            line.row != &line.view->total)
            return false;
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
    case SHOW_WAIT:
    case SHOW_SAVING:
        return line.row->part && line.row->part->is_openmp;
    default:
        return line.kind == ROW_OWN;
    }
}

/* A terminal has room for few words, and a compiler's first ones are the same for every file. */
static void add_command(struct table *table, const struct image *image)
{
    const struct command_text *whole = image_command(table->view->model, image);
    const char *command = whole->words;
    bool is_long = !table->every_column && strlen(command) > SHORT_COMMAND;
    if (is_long && *command == '/')
        command = (const char *)memrchr(command, '/', strcspn(command, " ")) + 1;
    char *text = is_long && whole->file && strlen(command) > SHORT_COMMAND
                     ? must_format("... %s", path_tail(whole->file))
                     : must_copy(command);
    sheet_add_text(&table->sheet, text);
    free(text);
}

static void add_file(struct table *table, const struct image *image)
{
    const char *file = image_command(table->view->model, image)->file;
    sheet_add_text(&table->sheet, file ? path_tail(file) : "");
}

void add_library_cell(struct sheet *sheet, const struct row *function, bool in_full)
{
    const char *library = function->part->library;
    char *text = printable_copy(library == function->label ? "" : library);
    if (!in_full)
        cut_to_width(text, SHORT_LIBRARY);
    sheet_add_text(sheet, text);
    free(text);
}

static void add_spread(struct sheet *sheet, const struct row *row, const struct field *field)
{
    struct spread spread = view_spread(row, field->column);
    if (field->content == SHOW_MAX_OVER_MEAN) {
        sheet_add_value(sheet, spread.max_over_mean, UNIT_RATIO);
        return;
    }
    const struct figure range[] = {spread.min, spread.mean, spread.max};
    sheet_add_value(sheet, range[field->content - SHOW_MIN], unit_of_column(field->column));
}

static void add_cell(struct table *table, struct line line, const struct field *field)
{
    struct sheet *sheet = &table->sheet;
    const struct row *row = line.row;
    const struct column *column = field->column;
    switch (field->content) {
    case SHOW_COUNT:
        sheet_add_value(sheet, view_value(line.view, row, column), unit_of_column(column));
        break;
    case SHOW_THREADS:
        /* A thread that called exec counts in the row of its last program. */
        if (!row->threads && row->has_main_thread)
            sheet_add_text(sheet, "exec");
        else
            sheet_add_value(sheet, figure_whole(row->threads, row->sums.marks), UNIT_COUNT);
        break;
    case SHOW_CALLS:
    case SHOW_SAMPLES:
        sheet_add_value(sheet, figure_whole(row->part->calls, row->sums.marks), UNIT_COUNT);
        break;
    case SHOW_ELAPSED:
        sheet_add_value(sheet,
                        row->part ? row->part->elapsed_ns : process_elapsed(row->image->process),
                        UNIT_TIME);
        break;
    case SHOW_SHARE:
        sheet_add_value(sheet, view_share(line.view, row, column), UNIT_PERCENT);
        break;
    case SHOW_MIN:
    case SHOW_MEAN:
    case SHOW_MAX:
    case SHOW_MAX_OVER_MEAN:
        add_spread(sheet, row, field);
        break;
    case SHOW_COMPUTE:
        sheet_add_value(sheet, rank_time(row).compute_ns, UNIT_TIME);
        break;
    case SHOW_MPI:
        sheet_add_value(sheet, rank_time(row).mpi_ns, UNIT_TIME);
        break;
    case SHOW_MPI_SHARE:
        sheet_add_value(sheet, rank_time(row).mpi_share, UNIT_PERCENT);
        break;
    case SHOW_WAIT:
        sheet_add_value(sheet, sums_value(&row->part->wait, OS_WALL_NS), UNIT_TIME);
        break;
    case SHOW_SAVING:
        sheet_add_value(sheet, row->part->saving_ns, UNIT_TIME);
        break;
    case SHOW_LIBRARY:
        add_library_cell(sheet, row, table->every_column);
        break;
    case SHOW_FILE:
        add_file(table, row->image);
        break;
    case SHOW_COMMAND:
        add_command(table, row->image);
        break;
    default:
        sheet_add_text(sheet, identity_text(row, field->content).text);
    }
}

/* Takes over the label. A line with no row has only that. */
static void add_line(struct table *table, char *label, struct line line, enum style style)
{
    sheet_add_row(&table->sheet, style);
    sheet_add_text(&table->sheet, label);
    free(label);
    for (size_t i = 0; line.row && i < table->field_count; i++) {
        if (applies(line, &table->fields[i]))
            add_cell(table, line, &table->fields[i]);
        else
            sheet_add_text(&table->sheet, "");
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

static void add_rows(struct table *table, const struct view *view, const char *indent)
{
    for (size_t i = 0; i < view->shown_count; i++) {
        const struct row *row = view_row(view, i);
        char *label = row->parent ? label_in_tree(row) : must_format("%s%s", indent, row->label);
        add_line(table, label, (struct line){view, row, ROW_OWN},
                 view->options.has_second ? STYLE_BOLD : STYLE_PLAIN);
        if (row->inner)
            add_rows(table, row->inner, "  ");
    }
    const struct row *rest = grouping_adds_up(view->options.by) ? &view->rest : NULL;
    if (view->rest_count)
        add_line(table, must_format("%s(%zu more)", indent, view->rest_count),
                 (struct line){view, rest, ROW_SUM}, STYLE_PLAIN);
}

static void add_account(struct table *table, char *label, const struct sums *sums, enum style style)
{
    add_line(table, label, (struct line){table->view, &(struct row){.sums = *sums}, ROW_ACCOUNT},
             style);
}

static void add_accounts(struct table *table)
{
    const struct model *model = table->view->model;
    for (size_t i = 0; i < ACCOUNT_COUNT; i++) {
        /* A program that only the watcher counted has no start-up and no overhead. */
        bool is_void = model->watched_images == model->image_count &&
                       !sums_value(&model->accounts[i], OS_CPU_NS).integer;
        if (model->accounts[i].members && !is_void)
            add_account(table, must_format("+ %s", account_name(i)), &model->accounts[i],
                        STYLE_DIM);
    }
    if (model_whole_command(model)->members)
        add_account(table, must_copy("whole command"), model_whole_command(model),
                    table->view->shown_count ? STYLE_DIM : STYLE_PLAIN);
}

void fill_rows_table(struct sheet *sheet, const struct report *report, const struct view *view,
                     bool every_column)
{
    const struct view_options *options = &view->options;
    struct table table = {.report = report,
                          .view = view,
                          .groupings =
                              OF(options->by) | (options->has_second ? OF(options->second) : 0),
                          .every_column = every_column,
                          .sheet = *sheet};
    choose_fields(&table);
    add_rows(&table, view, "");
    if (grouping_adds_up(options->by) && view->shown_count)
        add_line(&table, must_copy("total"), (struct line){view, &view->total, ROW_SUM},
                 STYLE_BOLD);
    if (!view_breakdown(view) && view_is_of_whole_run(view))
        add_accounts(&table);
    *sheet = table.sheet;
    free(table.fields);
}
