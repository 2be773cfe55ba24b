#include "tools/output/sheet.h"

#include <stdlib.h>

#include "base/text.h"
#include "tools/cli.h"

enum { GAP = 2, LEAST_LABEL = 28, MOST_TEXT = 56, LEAST_REMARK = 30 };

void sheet_add_column(struct sheet *sheet, const char *heading, enum sheet_role role,
                      unsigned spare)
{
    *APPEND(sheet->columns, sheet->column_count) =
        (struct sheet_column){.heading = printable_copy(heading),
                              .role = role,
                              .spare = spare,
                              .has_value = role == SHEET_NAMED};
}

void sheet_add_row(struct sheet *sheet, enum style style)
{
    *APPEND(sheet->row_styles, sheet->row_count) = style;
    for (size_t i = 0; i < sheet->column_count; i++)
        APPEND(sheet->columns[i].cells, sheet->columns[i].cell_count)->style = style;
    sheet->next_column = 0;
}

static struct cell *last_cell(struct sheet *sheet)
{
    return &sheet->columns[sheet->next_column - 1].cells[sheet->row_count - 1];
}

static struct cell *add_cell(struct sheet *sheet, const char *text, bool has_value)
{
    struct sheet_column *column = &sheet->columns[sheet->next_column++];
    column->has_value = column->has_value || has_value;
    last_cell(sheet)->text = printable_copy(text);
    return last_cell(sheet);
}

void sheet_add_text(struct sheet *sheet, const char *text)
{
    add_cell(sheet, text, *text != '\0');
}

void sheet_add_value(struct sheet *sheet, struct figure value, enum unit unit)
{
    struct cell *cell = add_cell(sheet, words_value(value, unit).text, value.present);
    cell->value = value.present ? value : (struct figure){0};
    cell->unit = unit;
    cell->tail = (size_t)__builtin_popcount(cell->value.marks & (MARK_INCOMPLETE | MARK_PARTIAL));
}

void sheet_add_more(struct sheet *sheet, size_t count)
{
    char *label = must_format("(%zu more)", count);
    sheet_add_row(sheet, STYLE_PLAIN);
    sheet_add_text(sheet, label);
    free(label);
}

void sheet_style_cell(struct sheet *sheet, enum style style)
{
    last_cell(sheet)->style = style;
}

bool sheet_column_is_text(const struct sheet_column *column)
{
    return column->role == SHEET_TEXT || column->role == SHEET_REMARK;
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static void measure(struct sheet_column *column)
{
    size_t body = text_columns(column->heading);
    for (size_t i = 0; i < column->cell_count; i++) {
        const struct cell *cell = &column->cells[i];
        size_t columns = cell->text ? text_columns(cell->text) - cell->tail : 0;
        body = columns > body ? columns : body;
        column->tail = cell->tail > column->tail ? cell->tail : column->tail;
    }
    column->width = column->role == SHEET_REMARK ? body : smaller(body + column->tail, MOST_TEXT);
}

static size_t room_for(const struct sheet_column *column)
{
    if (!column->shown)
        return 0;
    return GAP +
           (column->role == SHEET_REMARK ? smaller(column->width, LEAST_REMARK) : column->width);
}

/* The column behind the block that starts at `first`. A block has at least one. */
static size_t block_end(const struct sheet *sheet, size_t first, size_t width)
{
    size_t used = 0;
    size_t end = first;
    for (; end < sheet->column_count; end++) {
        size_t room = room_for(&sheet->columns[end]);
        if (room && used && sheet->columns[0].width + used + room > width)
            break;
        used += room;
    }
    return end;
}

static size_t count_blocks(const struct sheet *sheet, size_t width)
{
    size_t blocks = 0;
    for (size_t first = 1; first < sheet->column_count; first = block_end(sheet, first, width))
        blocks++;
    return blocks;
}

static void show_columns(struct sheet *sheet, unsigned spare, bool shown)
{
    for (size_t i = 1; i < sheet->column_count; i++) {
        if (sheet->columns[i].spare == spare)
            sheet->columns[i].shown = shown && sheet->columns[i].has_value;
    }
}

static void fit(struct sheet *sheet, size_t width)
{
    unsigned most_spare = 0;
    for (size_t i = 0; i < sheet->column_count; i++) {
        measure(&sheet->columns[i]);
        most_spare = sheet->columns[i].spare > most_spare ? sheet->columns[i].spare : most_spare;
    }
    show_columns(sheet, 0, true);
    size_t needed = 0;
    for (size_t i = 1; i < sheet->column_count; i++)
        needed += room_for(&sheet->columns[i]);
    struct sheet_column *label = &sheet->columns[0];
    bool one_block = needed + smaller(label->width, LEAST_LABEL) <= width;
    label->width = smaller(label->width, one_block ? width - needed : width * 2 / 5);
    size_t blocks = count_blocks(sheet, width);
    for (unsigned spare = 1; spare <= most_spare; spare++) {
        show_columns(sheet, spare, true);
        show_columns(sheet, spare, count_blocks(sheet, width) <= blocks);
    }
}

/* Spaces are owed until text follows, so that no line ends in them. */
static void print_cell(struct page *page, const struct sheet_column *column,
                       const struct cell *cell, size_t *owed)
{
    if (!cell->text || !*cell->text) {
        *owed += column->width + GAP;
        return;
    }
    char *text = must_copy(cell->text);
    cut_to_width(text,
                 column->width - (sheet_column_is_text(column) ? 0 : column->tail - cell->tail));
    size_t spare = column->width - text_columns(text);
    size_t behind = sheet_column_is_text(column) ? spare : column->tail - cell->tail;
    fprintf(page->stream, "%*s", (int)(*owed + spare - behind), "");
    page_print_styled(page, cell->style, text);
    page->marks_shown |= cell->value.marks;
    *owed = behind + GAP;
    free(text);
}

/* Row -1 is the headings. */
static void print_row(struct page *page, const struct sheet *sheet, long row, size_t first,
                      size_t end)
{
    bool has_text = row < 0 || first == 1;
    for (size_t i = first; i < end && !has_text; i++) {
        const struct cell *cell = &sheet->columns[i].cells[row];
        has_text = sheet->columns[i].shown && cell->text && *cell->text;
    }
    if (!has_text)
        return;
    size_t owed = 0;
    for (size_t i = 0; i < end; i = i ? i + 1 : first) {
        const struct sheet_column *column = &sheet->columns[i];
        struct cell heading = {.text = column->heading, .style = STYLE_BOLD};
        if (column->shown || i == 0)
            print_cell(page, column, row < 0 ? &heading : &column->cells[row], &owed);
    }
    fputc('\n', page->stream);
}

/* Returns the column behind the block. */
static size_t print_block(struct page *page, struct sheet *sheet, size_t first)
{
    size_t used = sheet->columns[0].width;
    size_t end = block_end(sheet, first, page->width);
    for (size_t i = first; i < end; i++) {
        struct sheet_column *column = &sheet->columns[i];
        if (column->shown && used + GAP + column->width > page->width)
            column->width = page->width - used - GAP;
        used += column->shown ? GAP + column->width : 0;
    }
    fputc('\n', page->stream);
    for (long row = -1; row < (long)sheet->row_count; row++)
        print_row(page, sheet, row, first, end);
    return end;
}

void sheet_print(struct sheet *sheet, struct page *page)
{
    if (sheet->row_count)
        fit(sheet, page->width);
    for (size_t first = 1; sheet->row_count && first < sheet->column_count;)
        first = print_block(page, sheet, first);
    sheet_release(sheet);
}

void sheet_release(struct sheet *sheet)
{
    for (size_t i = 0; i < sheet->column_count; i++) {
        for (size_t row = 0; row < sheet->row_count; row++)
            free(sheet->columns[i].cells[row].text);
        free(sheet->columns[i].cells);
        free(sheet->columns[i].heading);
    }
    free(sheet->columns);
    free(sheet->row_styles);
    *sheet = (struct sheet){0};
}
