#include "record/grid.h"

enum { GAP = 2, CELL_SIZE = 320 };

static size_t render_cell(const struct grid *grid, size_t row, size_t column, char cell[CELL_SIZE])
{
    struct text text = text_in(cell, CELL_SIZE);
    grid->add_cell(&text, row, column, grid->context);
    return text_columns(cell);
}

static void add_row(struct text *text, const struct grid *grid, const size_t *widths, size_t row,
                    size_t first, size_t end)
{
    size_t owed = 0; /* spaces, written only if something follows */
    for (size_t column = 0; column < end; column++) {
        if (column >= grid->key_columns && column < first)
            continue;
        char cell[CELL_SIZE];
        size_t padding = widths[column] - render_cell(grid, row, column, cell);
        owed += column ? GAP + padding : 0;
        if (cell[0]) {
            text_add_repeated(text, ' ', owed);
            text_add(text, cell);
            owed = 0;
        }
        owed += column ? 0 : padding;
    }
    text_add(text, "\n");
}

void grid_add(struct text *text, const struct grid *grid)
{
    size_t widths[GRID_MOST_COLUMNS];
    size_t keys_width = 0;
    for (size_t column = 0; column < grid->columns; column++) {
        widths[column] = 0;
        for (size_t row = 0; row < grid->rows; row++) {
            char cell[CELL_SIZE];
            size_t width = render_cell(grid, row, column, cell);
            widths[column] = width > widths[column] ? width : widths[column];
        }
        if (column < grid->key_columns)
            keys_width += widths[column] + (column ? GAP : 0);
    }
    for (size_t first = grid->key_columns, end = first; first < grid->columns; first = end) {
        size_t width = keys_width + GAP + widths[end++];
        while (end < grid->columns && (width += GAP + widths[end]) <= GRID_WIDTH)
            end++;
        for (size_t row = 0; row < grid->rows; row++)
            add_row(text, grid, widths, row, first, end);
        text_add(text, "\n");
    }
}

void grid_add_paragraph(struct text *text, const char *printable)
{
    for (size_t room = GRID_WIDTH; strlen(printable) > room; room = GRID_WIDTH - GAP) {
        const char *space = memrchr(printable, ' ', room + 1);
        if (!space && !(space = strchr(printable, ' ')))
            break;
        text_add_bytes(text, printable, (size_t)(space - printable));
        text_add(text, "\n");
        text_add_repeated(text, ' ', GAP);
        printable = space + 1;
    }
    TEXT_ADD(text, printable, "\n");
}
