#include "tools/output/sheet.h"

#include <stdlib.h>

#include "base/text.h"
#include "tools/util/cli.h"

enum { GAP = 2, LEAST_LABEL = 28, MOST_TEXT = 56, LEAST_REMARK = 30 };

/* A packed cell is this, its value if it has one, and its text. */
struct cell_head {
    uint8_t style;
    uint8_t marks : MARK_KINDS;
    uint8_t unit : 4;
    uint8_t has_value : 1;
};

static size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

static size_t tail_of(unsigned marks)
{
    return (size_t) !!(marks & MARK_INCOMPLETE) + !!(marks & MARK_PARTIAL);
}

void sheet_add_column(struct sheet *sheet, const char *heading, enum sheet_role role,
                      unsigned spare)
{
    char *printable = printable_copy(heading);
    *APPEND(sheet->columns, sheet->column_count) =
        (struct sheet_column){.heading = printable,
                              .role = role,
                              .spare = spare,
                              .width = text_columns(printable),
                              .has_value = role == SHEET_NAMED};
}

static void add_cell(struct sheet *sheet, const char *text, struct figure value, enum unit unit)
{
    struct sheet_column *column = &sheet->columns[sheet->next_column++];
    struct cell_head head = {.style = (uint8_t)sheet->row_styles[sheet->row_count - 1],
                             .marks = value.present ? value.marks : 0,
                             .unit = unit,
                             .has_value = value.present && sheet->keeps_values};
    size_t text_size = strlen(text) + 1;
    size_t most = column->size + sizeof(head) + sizeof(value) + text_size;
    if (most > column->capacity) {
        column->capacity = 2 * most;
        column->cells = must_exist(realloc(column->cells, column->capacity));
    }
    sheet->last_cell = column->cells + column->size;
    char *at = mempcpy(sheet->last_cell, &head, sizeof(head));
    at = mempcpy(at, &value, head.has_value ? sizeof(value) : 0);
    struct text printable = text_in(at, text_size);
    text_add_printable(&printable, text);
    column->size = (size_t)(at - column->cells) + printable.length + 1;
    column->width = larger(column->width, text_columns(at) - tail_of(head.marks));
    column->tail = larger(column->tail, tail_of(head.marks));
}

struct cell sheet_next_cell(struct sheet_column *column)
{
    const char *at = column->cells + column->cursor;
    struct cell_head head;
    memcpy(&head, at, sizeof(head));
    struct cell cell = {
        .text = at + sizeof(head), .marks = head.marks, .unit = head.unit, .style = head.style};
    if (head.has_value) {
        memcpy(&cell.value, cell.text, sizeof(cell.value));
        cell.text += sizeof(cell.value);
    }
    column->cursor = (size_t)(cell.text - column->cells) + strlen(cell.text) + 1;
    return cell;
}

void sheet_add_text(struct sheet *sheet, const char *text)
{
    sheet->columns[sheet->next_column].has_value |= *text != '\0';
    add_cell(sheet, text, (struct figure){0}, UNIT_COUNT);
}

void sheet_add_value(struct sheet *sheet, struct figure value, enum unit unit)
{
    sheet->columns[sheet->next_column].has_value |= value.present;
    add_cell(sheet, words_value(value, unit).text, value, unit);
}

static void end_row(struct sheet *sheet)
{
    while (sheet->row_count && sheet->next_column < sheet->column_count)
        sheet_add_text(sheet, "");
}

void sheet_add_row(struct sheet *sheet, enum style style)
{
    end_row(sheet);
    *APPEND(sheet->row_styles, sheet->row_count) = style;
    sheet->next_column = 0;
}

void sheet_rewind(struct sheet *sheet)
{
    end_row(sheet);
    for (size_t i = 0; i < sheet->column_count; i++)
        sheet->columns[i].cursor = 0;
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
    sheet->last_cell[offsetof(struct cell_head, style)] = (char)style;
}

bool sheet_column_is_text(const struct sheet_column *column)
{
    return column->role == SHEET_TEXT || column->role == SHEET_REMARK;
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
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
        struct sheet_column *column = &sheet->columns[i];
        if (column->role != SHEET_REMARK)
            column->width = smaller(column->width + column->tail, MOST_TEXT);
        most_spare = column->spare > most_spare ? column->spare : most_spare;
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
    if (!*cell->text) {
        *owed += column->width + GAP;
        return;
    }
    bool is_text = sheet_column_is_text(column);
    size_t unused_tail = is_text ? 0 : column->tail - tail_of(cell->marks);
    size_t columns = text_columns(cell->text);
    char *cut = columns > column->width - unused_tail ? must_copy(cell->text) : NULL;
    if (cut) {
        cut_to_width(cut, column->width - unused_tail);
        columns = text_columns(cut);
    }
    size_t spare = column->width - columns;
    size_t behind = is_text ? spare : unused_tail;
    for (size_t spaces = *owed + spare - behind; spaces > 0; spaces--)
        putc_unlocked(' ', page->stream);
    page_print_styled(page, cell->style, cut ? cut : cell->text);
    page->marks_shown |= cell->marks;
    *owed = behind + GAP;
    free(cut);
}

/* `cells` has those of column 0, and of the block's. */
static void print_row(struct page *page, const struct sheet *sheet, const struct cell *cells,
                      size_t first, size_t end)
{
    size_t owed = 0;
    for (size_t i = 0; i < end; i = i ? i + 1 : first) {
        if (sheet->columns[i].shown || i == 0)
            print_cell(page, &sheet->columns[i], &cells[i], &owed);
    }
    putc_unlocked('\n', page->stream);
}

static void print_rows(struct page *page, struct sheet *sheet, size_t first, size_t end)
{
    struct cell *cells = must_allocate(end, sizeof(*cells));
    for (size_t i = 0; i < end; i = i ? i + 1 : first)
        cells[i] = (struct cell){.text = sheet->columns[i].heading, .style = STYLE_BOLD};
    print_row(page, sheet, cells, first, end);
    sheet_rewind(sheet);
    for (size_t row = 0; row < sheet->row_count; row++) {
        bool has_text = first == 1;
        for (size_t i = 0; i < end; i = i ? i + 1 : first) {
            cells[i] = sheet_next_cell(&sheet->columns[i]);
            has_text = has_text || (sheet->columns[i].shown && *cells[i].text);
        }
        if (has_text)
            print_row(page, sheet, cells, first, end);
    }
    free(cells);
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
    print_rows(page, sheet, first, end);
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
        free(sheet->columns[i].cells);
        free(sheet->columns[i].heading);
    }
    free(sheet->columns);
    free(sheet->row_styles);
    *sheet = (struct sheet){.keeps_values = sheet->keeps_values};
}
