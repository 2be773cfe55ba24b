#include "tools/report/rows_table.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/array.h"
#include "tools/util/cli.h"

#include "tools/output/sheet.h"

enum { MAX_TREE_DEPTH = 10, SHORT_COMMAND = 30 };

enum field_kind {
    FIELD_PID,
    FIELD_TID,
    FIELD_RANK,
    FIELD_HOST,
    FIELD_THREADS,
    FIELD_CALLS,
    FIELD_ELAPSED,
    FIELD_COLUMN,
    FIELD_SHARE,
    FIELD_MIN,
    FIELD_MEAN,
    FIELD_MAX,
    FIELD_MAX_OVER_MEAN,
    FIELD_WAIT,
    FIELD_SAVING,
    FIELD_FILE,
    FIELD_ENDING,
    FIELD_COMMAND,
};

struct field {
    enum field_kind kind;
    const struct column *column;
};

struct table {
    const struct report *report;
    const struct view *view;
    bool every_column;
    struct sheet sheet;
    struct field *fields;
    size_t field_count;
};

enum row_kind { ROW_OWN, ROW_SUM, ROW_ACCOUNT };

static void add_field(struct table *table, enum field_kind kind, unsigned spare)
{
    static const char *const headings[] = {
        "pid", "tid",  "rank", "host",     "threads", "calls",  "elapsed", "",      "share",
        "min", "mean", "max",  "max/mean", "waiting", "saving", "file",    "ended", "command"};
    *APPEND(table->fields, table->field_count) = (struct field){kind, table->report->focus};
    bool is_text = kind == FIELD_HOST || kind == FIELD_FILE || kind == FIELD_ENDING;
    enum sheet_role role = is_text ? SHEET_TEXT : SHEET_NUMBER;
    sheet_add_column(&table->sheet, headings[kind], kind == FIELD_COMMAND ? SHEET_REMARK : role,
                     spare);
}

static void add_column(struct table *table, const struct column *column, enum sheet_role role,
                       unsigned spare)
{
    for (size_t i = 0; i < table->field_count; i++) {
        if (table->fields[i].kind == FIELD_COLUMN && table->fields[i].column == column)
            return;
    }
    *APPEND(table->fields, table->field_count) = (struct field){FIELD_COLUMN, column};
    sheet_add_column(&table->sheet, column->heading, role, spare);
}

static void add_identity_fields(struct table *table)
{
    const struct model *model = table->view->model;
    enum grouping by = table->view->options.by;
    if (by == BY_THREAD)
        add_field(table, FIELD_TID, 0);
    if (by == BY_PROCESS || (by == BY_THREAD && model->process_count > 1))
        add_field(table, FIELD_PID, 0);
    if (by == BY_THREAD || by == BY_PROCESS)
        add_field(table, FIELD_RANK, 0);
    if ((by == BY_THREAD || by == BY_PROCESS || by == BY_RANK) && model->host_count > 1)
        add_field(table, FIELD_HOST, by != BY_RANK);
    if (by != BY_THREAD)
        add_field(table, FIELD_THREADS, 0);
    if (by == BY_REGION)
        add_field(table, FIELD_CALLS, 0);
    if (by == BY_PROCESS && table->every_column)
        add_field(table, FIELD_FILE, 0);
    if (by == BY_PROCESS && !model->window.set)
        add_field(table, FIELD_ELAPSED, 1);
}

static void add_focus_fields(struct table *table)
{
    const struct view *view = table->view;
    enum grouping by = view->options.by;
    if (by == BY_REGION || by == BY_THREAD)
        add_column(table, view->model->columns.items[OS_WALL_NS], SHEET_NUMBER, 1);
    add_column(table, table->report->focus, SHEET_NAMED, 0);
    if (by != BY_REGION && view->shown_count + view->rest_count > 1)
        add_field(table, FIELD_SHARE, 0);
    if (by != BY_THREAD && by != BY_PROCESS) {
        add_field(table, FIELD_MIN, 4);
        add_field(table, FIELD_MEAN, 4);
        add_field(table, FIELD_MAX, 4);
        add_field(table, FIELD_MAX_OVER_MEAN, 0);
    }
    if (by == BY_REGION) {
        add_field(table, FIELD_WAIT, 0);
        add_field(table, FIELD_SAVING, 0);
    }
}

static void add_usual_columns(struct table *table)
{
    /* In the order in which they are shown, with how readily each gives way. */
    static const struct {
        enum os_column column;
        unsigned spare;
    } usual[] = {{OS_CPU_NS, 0},
                 {OS_RUN_QUEUE_NS, 3},
                 {OS_MINOR_FAULTS, 2},
                 {OS_VOLUNTARY_SWITCHES, 6},
                 {OS_INVOLUNTARY_SWITCHES, 7}};
    const struct report *report = table->report;
    const struct columns *columns = &report->model->columns;
    bool only_kernel_totals = !sums_value(&report->roles->total.sums, OS_CPU_NS).present;
    for (size_t i = 0; i < report->column_count; i++) {
        const struct column *column = report->columns[i];
        if (column->kind != COLUMN_OS || column->named || only_kernel_totals || table->every_column)
            add_column(table, column, SHEET_NUMBER, 0);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(usual); i++)
        add_column(table, columns->items[usual[i].column], SHEET_NUMBER, usual[i].spare);
    if (sums_value(&table->view->total.sums, OS_MAJOR_FAULTS).integer)
        add_column(table, columns->items[OS_MAJOR_FAULTS], SHEET_NUMBER, 5);
}

static void choose_fields(struct table *table)
{
    const struct report *report = table->report;
    enum grouping by = table->view->options.by;
    sheet_add_column(&table->sheet, grouping_names[by], SHEET_TEXT, 0);
    add_identity_fields(table);
    if (report->request->column_count) {
        for (size_t i = 0; i < report->column_count; i++) {
            if (report->columns[i] == report->focus)
                add_focus_fields(table);
            add_column(table, report->columns[i], SHEET_NAMED, 0);
        }
        return;
    }
    add_focus_fields(table);
    add_usual_columns(table);
    if (by == BY_PROCESS) {
        add_field(table, FIELD_ENDING, 0);
        add_field(table, FIELD_COMMAND, 0);
    }
}

static struct words identity_text(const struct row *row, enum field_kind kind)
{
    const struct process *process = row->image->process;
    struct words words;
    struct text text = TEXT_IN(words.text);
    struct outcome outcome = row->image->outcome;
    if (kind == FIELD_HOST)
        text_add(&text, process->host);

    else if (kind == FIELD_ENDING && (outcome.how != ENDING_EXIT || outcome.code))
        outcome_describe(&text, outcome);
    else if (kind == FIELD_PID || kind == FIELD_TID)
        text_add_signed(&text, kind == FIELD_PID ? process->pid : row->tid);
    else if (kind == FIELD_RANK && process->rank != NO_RANK)
        text_add_signed(&text, process->rank);
    return words;
}

/* Whether the field means anything in such a row. Where it does not, the cell is blank. */
static bool applies(const struct table *table, const struct row *row, enum row_kind kind,
                    const struct field *field)
{
    switch (field->kind) {
    case FIELD_COLUMN:
        return kind != ROW_ACCOUNT || (field->column->kind == COLUMN_OS &&
                                       view_value(table->view, row, field->column).present);
    case FIELD_THREADS:
        return kind != ROW_ACCOUNT;
    case FIELD_SHARE:
        return kind != ROW_ACCOUNT && row != &table->view->total;
    case FIELD_MIN:
    case FIELD_MEAN:
    case FIELD_MAX:
    case FIELD_MAX_OVER_MEAN:
        return kind == ROW_OWN && row->threads > 1;
    case FIELD_WAIT:
    case FIELD_SAVING:
        return row->region && row->region->is_openmp;
    default:
        return kind == ROW_OWN;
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

static void add_cell(struct table *table, const struct row *row, const struct field *field)
{
    struct sheet *sheet = &table->sheet;
    const struct column *column = field->column;
    enum unit unit = unit_of_column(column);
    bool is_spread = field->kind >= FIELD_MIN && field->kind <= FIELD_MAX_OVER_MEAN;
    struct spread spread = is_spread ? sums_spread(&row->sums, column->index) : (struct spread){0};
    switch (field->kind) {
    case FIELD_COLUMN:
        sheet_add_value(sheet, view_value(table->view, row, column), unit);
        break;
    case FIELD_THREADS:
        sheet_add_value(sheet, figure_whole((int64_t)row->threads, row->sums.marks), UNIT_COUNT);
        break;
    case FIELD_CALLS:
        sheet_add_value(sheet, figure_whole(row->region->calls, row->sums.marks), UNIT_COUNT);
        break;
    case FIELD_ELAPSED:
        sheet_add_value(sheet, process_elapsed(row->image->process), UNIT_TIME);
        break;
    case FIELD_SHARE:
        sheet_add_value(sheet, view_share(table->view, row, column), UNIT_PERCENT);
        break;
    case FIELD_MIN:
    case FIELD_MAX:
        sheet_add_value(sheet, field->kind == FIELD_MIN ? spread.min : spread.max, unit);
        break;
    case FIELD_MEAN:
        sheet_add_value(sheet, spread.mean, unit);
        break;
    case FIELD_MAX_OVER_MEAN:
        sheet_add_value(sheet, spread.max_over_mean, UNIT_RATIO);
        break;
    case FIELD_WAIT:
        sheet_add_value(sheet, sums_value(&row->region->wait, OS_WALL_NS), UNIT_TIME);
        break;
    case FIELD_SAVING:
        sheet_add_value(sheet, row->region->saving_ns, UNIT_TIME);
        break;
    case FIELD_FILE:
        add_file(table, row->image);
        break;
    case FIELD_COMMAND:
        add_command(table, row->image);
        break;
    default:
        sheet_add_text(sheet, identity_text(row, field->kind).text);
    }
}

static void add_cells(struct table *table, const struct row *row, enum row_kind kind)
{
    for (size_t i = 0; i < table->field_count; i++) {
        if (applies(table, row, kind, &table->fields[i]))
            add_cell(table, row, &table->fields[i]);
        else
            sheet_add_text(&table->sheet, "");
    }
}

static void add_row(struct table *table, const char *label, const struct row *row,
                    enum row_kind kind, enum style style)
{
    sheet_add_row(&table->sheet, style);
    sheet_add_text(&table->sheet, label);
    add_cells(table, row, kind);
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

static void add_accounts(struct table *table)
{
    const struct model *model = table->view->model;
    for (size_t i = 0; i < ACCOUNT_COUNT; i++) {
        char *label = must_format("+ %s", account_names[i]);
        if (model->accounts[i].members)
            add_row(table, label, &(struct row){.sums = model->accounts[i]}, ROW_ACCOUNT,
                    STYLE_DIM);
        free(label);
    }
    if (model->kernel_totals.members)
        add_row(table, "whole command", &(struct row){.sums = model->kernel_totals}, ROW_ACCOUNT,
                table->view->shown_count ? STYLE_DIM : STYLE_PLAIN);
}

void fill_rows_table(struct sheet *sheet, const struct report *report, const struct view *view,
                     bool every_column)
{
    struct table table = {
        .report = report, .view = view, .every_column = every_column, .sheet = *sheet};
    choose_fields(&table);
    for (size_t i = 0; i < view->shown_count; i++) {
        const struct row *row = view_row(view, i);
        char *label = row->parent ? label_in_tree(row) : NULL;
        add_row(&table, label ? label : row->label, row, ROW_OWN, STYLE_PLAIN);
        free(label);
    }
    bool has_total = view->options.by != BY_REGION;
    if (view->rest_count)
        sheet_add_more(&table.sheet, view->rest_count);
    if (view->rest_count && has_total)
        add_cells(&table, &view->rest, ROW_SUM);
    if (has_total && view->shown_count)
        add_row(&table, "total", &view->total, ROW_SUM, STYLE_BOLD);
    if (has_total && view_is_of_whole_run(report->view))
        add_accounts(&table);
    *sheet = table.sheet;
    free(table.fields);
}
