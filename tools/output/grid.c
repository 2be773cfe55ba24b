#include "tools/output/grid.h"

#include <stdlib.h>

#include "base/text.h"
#include "tools/cli.h"

enum { GAP = 2, LEAST_LABEL = 28, MOST_TEXT = 56, LEAST_REMARK = 30 };

void grid_add_column(struct grid *grid, const char *heading, enum grid_role role, unsigned spare)
{
    *APPEND(grid->columns, grid->column_count) =
        (struct grid_column){.heading = printable_copy(heading),
                             .role = role,
                             .spare = spare,
                             .has_value = role == GRID_NAMED};
}

void grid_add_row(struct grid *grid, enum style style)
{
    *APPEND(grid->row_styles, grid->row_count) = style;
    for (size_t i = 0; i < grid->column_count; i++)
        APPEND(grid->columns[i].cells, grid->columns[i].cell_count)->style = style;
    grid->next_column = 0;
}

static struct cell *last_cell(struct grid *grid)
{
    return &grid->columns[grid->next_column - 1].cells[grid->row_count - 1];
}

static struct cell *add_cell(struct grid *grid, const char *text, bool has_value)
{
    struct grid_column *column = &grid->columns[grid->next_column++];
    column->has_value = column->has_value || has_value;
    last_cell(grid)->text = printable_copy(text);
    return last_cell(grid);
}

void grid_add_text(struct grid *grid, const char *text)
{
    add_cell(grid, text, *text != '\0');
}

void grid_add_value(struct grid *grid, struct value value, enum unit unit)
{
    struct cell *cell = add_cell(grid, words_value(value, unit).text, value.present);
    cell->value = value.present ? value : (struct value){0};
    cell->unit = unit;
    cell->tail = (size_t)__builtin_popcount(cell->value.marks & (MARK_INCOMPLETE | MARK_PARTIAL));
}

void grid_add_more(struct grid *grid, size_t count)
{
    char *label = must_format("(%zu more)", count);
    grid_add_row(grid, STYLE_PLAIN);
    grid_add_text(grid, label);
    free(label);
}

void grid_style_cell(struct grid *grid, enum style style)
{
    last_cell(grid)->style = style;
}

bool grid_column_is_text(const struct grid_column *column)
{
    return column->role == GRID_TEXT || column->role == GRID_REMARK;
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static void measure(struct grid_column *column)
{
    size_t body = text_columns(column->heading);
    for (size_t i = 0; i < column->cell_count; i++) {
        const struct cell *cell = &column->cells[i];
        size_t columns = cell->text ? text_columns(cell->text) - cell->tail : 0;
        body = columns > body ? columns : body;
        column->tail = cell->tail > column->tail ? cell->tail : column->tail;
    }
    column->width = column->role == GRID_REMARK ? body : smaller(body + column->tail, MOST_TEXT);
}

static size_t room_for(const struct grid_column *column)
{
    if (!column->shown)
        return 0;
    return GAP +
           (column->role == GRID_REMARK ? smaller(column->width, LEAST_REMARK) : column->width);
}

/* The column behind the block that starts at `first`. A block has at least one. */
static size_t block_end(const struct grid *grid, size_t first, size_t width)
{
    size_t used = 0;
    size_t end = first;
    for (; end < grid->column_count; end++) {
        size_t room = room_for(&grid->columns[end]);
        if (room && used && grid->columns[0].width + used + room > width)
            break;
        used += room;
    }
    return end;
}

static size_t count_blocks(const struct grid *grid, size_t width)
{
    size_t blocks = 0;
    for (size_t first = 1; first < grid->column_count; first = block_end(grid, first, width))
        blocks++;
    return blocks;
}

static void show_columns(struct grid *grid, unsigned spare, bool shown)
{
    for (size_t i = 1; i < grid->column_count; i++) {
        if (grid->columns[i].spare == spare)
            grid->columns[i].shown = shown && grid->columns[i].has_value;
    }
}

static void fit(struct grid *grid, size_t width)
{
    unsigned most_spare = 0;
    for (size_t i = 0; i < grid->column_count; i++) {
        measure(&grid->columns[i]);
        most_spare = grid->columns[i].spare > most_spare ? grid->columns[i].spare : most_spare;
    }
    show_columns(grid, 0, true);
    size_t needed = 0;
    for (size_t i = 1; i < grid->column_count; i++)
        needed += room_for(&grid->columns[i]);
    struct grid_column *label = &grid->columns[0];
    bool one_block = needed + smaller(label->width, LEAST_LABEL) <= width;
    label->width = smaller(label->width, one_block ? width - needed : width * 2 / 5);
    size_t blocks = count_blocks(grid, width);
    for (unsigned spare = 1; spare <= most_spare; spare++) {
        show_columns(grid, spare, true);
        show_columns(grid, spare, count_blocks(grid, width) <= blocks);
    }
}

/* Spaces are owed until text follows, so that no line ends in them. */
static void print_cell(struct page *page, const struct grid_column *column, const struct cell *cell,
                       size_t *owed)
{
    if (!cell->text || !*cell->text) {
        *owed += column->width + GAP;
        return;
    }
    char *text = must_copy(cell->text);
    cut_to_width(text,
                 column->width - (grid_column_is_text(column) ? 0 : column->tail - cell->tail));
    size_t spare = column->width - text_columns(text);
    size_t behind = grid_column_is_text(column) ? spare : column->tail - cell->tail;
    fprintf(page->stream, "%*s", (int)(*owed + spare - behind), "");
    page_print_styled(page, cell->style, text);
    page->marks_shown |= cell->value.marks;
    *owed = behind + GAP;
    free(text);
}

/* Row -1 is the headings. */
static void print_row(struct page *page, const struct grid *grid, long row, size_t first,
                      size_t end)
{
    bool has_text = row < 0 || first == 1;
    for (size_t i = first; i < end && !has_text; i++) {
        const struct cell *cell = &grid->columns[i].cells[row];
        has_text = grid->columns[i].shown && cell->text && *cell->text;
    }
    if (!has_text)
        return;
    size_t owed = 0;
    for (size_t i = 0; i < end; i = i ? i + 1 : first) {
        const struct grid_column *column = &grid->columns[i];
        struct cell heading = {.text = column->heading, .style = STYLE_BOLD};
        if (column->shown || i == 0)
            print_cell(page, column, row < 0 ? &heading : &column->cells[row], &owed);
    }
    fputc('\n', page->stream);
}

/* Returns the column behind the block. */
static size_t print_block(struct page *page, struct grid *grid, size_t first)
{
    size_t used = grid->columns[0].width;
    size_t end = block_end(grid, first, page->width);
    for (size_t i = first; i < end; i++) {
        struct grid_column *column = &grid->columns[i];
        if (column->shown && used + GAP + column->width > page->width)
            column->width = page->width - used - GAP;
        used += column->shown ? GAP + column->width : 0;
    }
    fputc('\n', page->stream);
    for (long row = -1; row < (long)grid->row_count; row++)
        print_row(page, grid, row, first, end);
    return end;
}

void grid_print(struct grid *grid, struct page *page)
{
    if (grid->row_count)
        fit(grid, page->width);
    for (size_t first = 1; grid->row_count && first < grid->column_count;)
        first = print_block(page, grid, first);
    grid_release(grid);
}

void grid_release(struct grid *grid)
{
    for (size_t i = 0; i < grid->column_count; i++) {
        for (size_t row = 0; row < grid->row_count; row++)
            free(grid->columns[i].cells[row].text);
        free(grid->columns[i].cells);
        free(grid->columns[i].heading);
    }
    free(grid->columns);
    free(grid->row_styles);
    *grid = (struct grid){0};
}
