#include "record/table.h"

enum { GAP = 2, LEAST_LABEL = 28, MOST_TEXT = 56, LEAST_REMARK = 30 };
enum { FIRST_CHUNK_SIZE = 96, LARGEST_CHUNK_SIZE = 16 * 1024 - 64 };

/* A packed cell is this, its value if it has one, and its text. */
struct cell_head {
    uint8_t style : 3;
    uint8_t has_value : 1;
    uint8_t marks : 4;
    uint8_t unit;
};

/* A column's cells are packed, one behind the other: a table may have a million rows. */
struct cell_chunk {
    struct cell_chunk *next;
    size_t size, capacity;
    char cells[];
};

static size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static size_t tail_of(unsigned marks)
{
    return (size_t) !!(marks & MARK_INCOMPLETE) + !!(marks & MARK_PARTIAL);
}

static void *allocate(struct table *table, size_t size)
{
    void *memory = table->lacks_memory ? NULL : arena_alloc(&table->memory, size);
    if (!memory) {
        table->lacks_memory = true;
        table->row_count = table->column_count = 0;
    }
    return memory;
}

/* Makes room for element `count` of an array, whose room doubles. Returns NULL without memory. */
static void *grow(struct table *table, void *array, size_t count, size_t size)
{
    enum { LEAST_COUNT = 16 };
    bool is_full = count >= LEAST_COUNT && (count & (count - 1)) == 0;
    if (count && !is_full)
        return array;
    void *grown = allocate(table, larger(2 * count, LEAST_COUNT) * size);
    return grown && count ? memcpy(grown, array, count * size) : grown;
}

void table_add_column(struct table *table, const char *heading, enum table_role role,
                      unsigned spare)
{
    size_t size = strlen(heading) + 1;
    table->columns = grow(table, table->columns, table->column_count, sizeof(*table->columns));
    char *copy = allocate(table, size);
    if (!copy || !table->columns)
        return;
    struct text printable = text_in(copy, size);
    text_add_printable(&printable, heading);
    table->columns[table->column_count++] = (struct table_column){.heading = copy,
                                                                  .role = role,
                                                                  .spare = spare,
                                                                  .width = text_columns(copy),
                                                                  .has_value = role == TABLE_NAMED};
}

static struct cell_chunk *chunk_with_room(struct table *table, struct table_column *column,
                                          size_t room)
{
    struct cell_chunk *last = column->last_chunk;
    if (last && last->size + room <= last->capacity)
        return last;
    size_t usual = last ? smaller(2 * last->capacity, LARGEST_CHUNK_SIZE) : FIRST_CHUNK_SIZE;
    struct cell_chunk *chunk = allocate(table, sizeof(*chunk) + larger(usual, room));
    if (!chunk)
        return NULL;
    chunk->capacity = larger(usual, room);
    if (last)
        last->next = chunk;
    else
        column->first_chunk = chunk;
    column->last_chunk = chunk;
    return chunk;
}

/* `value` is NULL for a cell of text. */
static void add_cell(struct table *table, const char *text, const struct figure *value,
                     enum unit unit)
{
    if (table->lacks_memory)
        return;
    struct table_column *column = &table->columns[table->next_column++];
    bool has_number = value && value->present;
    struct cell_head head = {.style = table->row_styles[table->row_count - 1],
                             .marks = has_number ? value->marks : 0,
                             .unit = (uint8_t)unit,
                             .has_value = has_number && table->keeps_values};
    size_t text_start = sizeof(head) + (head.has_value ? sizeof(*value) : 0);
    size_t text_size = strlen(text) + 1;
    struct cell_chunk *chunk = chunk_with_room(table, column, text_start + text_size);
    if (!chunk)
        return;

    char *cell = chunk->cells + chunk->size;
    memcpy(cell, &head, sizeof(head));
    if (has_number && table->keeps_values)
        memcpy(cell + sizeof(head), value, sizeof(*value));
    struct text printable = text_in(cell + text_start, text_size);
    text_add_printable(&printable, text);
    chunk->size += text_start + printable.length + 1;
    table->last_cell = cell;
    column->has_value |= value ? has_number : *text != '\0';
    column->width = larger(column->width, text_columns(printable.data) - tail_of(head.marks));
    column->tail = larger(column->tail, tail_of(head.marks));
}

struct cell table_next_cell(struct table_column *column)
{
    if (column->cursor == column->cursor_chunk->size) {
        column->cursor_chunk = column->cursor_chunk->next;
        column->cursor = 0;
    }
    const char *cells = column->cursor_chunk->cells;
    const char *at = cells + column->cursor;
    struct cell_head head;
    memcpy(&head, at, sizeof(head));
    struct cell cell = {
        .text = at + sizeof(head), .marks = head.marks, .unit = head.unit, .style = head.style};
    if (head.has_value) {
        memcpy(&cell.value, cell.text, sizeof(cell.value));
        cell.text += sizeof(cell.value);
    }
    column->cursor = (size_t)(cell.text - cells) + strlen(cell.text) + 1;
    return cell;
}

void table_add_text(struct table *table, const char *text)
{
    add_cell(table, text, NULL, UNIT_COUNT);
}

void table_add_value(struct table *table, struct figure value, enum unit unit)
{
    add_cell(table, words_value(value, unit).text, &value, unit);
}

static void end_row(struct table *table)
{
    while (table->row_count && table->next_column < table->column_count)
        table_add_text(table, "");
}

void table_add_row(struct table *table, enum style style)
{
    end_row(table);
    table->row_styles = grow(table, table->row_styles, table->row_count, sizeof(style));
    if (table->row_styles)
        table->row_styles[table->row_count++] = style;
    table->next_column = 0;
}

void table_rewind(struct table *table)
{
    end_row(table);
    for (size_t i = 0; i < table->column_count; i++) {
        table->columns[i].cursor_chunk = table->columns[i].first_chunk;
        table->columns[i].cursor = 0;
    }
}

void table_add_more(struct table *table, size_t count)
{
    char label[32];
    struct text text = TEXT_IN(label);
    text_add(&text, "(");
    text_add_unsigned(&text, count);
    text_add(&text, " more)");
    table_add_row(table, STYLE_PLAIN);
    table_add_text(table, label);
}

void table_style_cell(struct table *table, enum style style)
{
    if (table->lacks_memory)
        return;
    struct cell_head head;
    memcpy(&head, table->last_cell, sizeof(head));
    head.style = style;
    memcpy(table->last_cell, &head, sizeof(head));
}

bool table_column_is_text(const struct table_column *column)
{
    return column->role == TABLE_TEXT || column->role == TABLE_REMARK;
}

static size_t room_for(const struct table_column *column)
{
    if (!column->shown)
        return 0;
    return GAP +
           (column->role == TABLE_REMARK ? smaller(column->width, LEAST_REMARK) : column->width);
}

/* The column behind the block that starts at `first`. A block has at least one. */
static size_t block_end(const struct table *table, size_t first, size_t width)
{
    size_t used = 0;
    size_t end = first;
    for (; end < table->column_count; end++) {
        size_t room = room_for(&table->columns[end]);
        if (room && used && table->columns[0].width + used + room > width)
            break;
        used += room;
    }
    return end;
}

static size_t count_blocks(const struct table *table, size_t width)
{
    size_t blocks = 0;
    for (size_t first = 1; first < table->column_count; first = block_end(table, first, width))
        blocks++;
    return blocks;
}

static void show_columns(struct table *table, unsigned spare, bool shown)
{
    for (size_t i = 1; i < table->column_count; i++) {
        if (table->columns[i].spare == spare)
            table->columns[i].shown = shown && table->columns[i].has_value;
    }
}

static void fit(struct table *table, size_t width)
{
    unsigned most_spare = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        struct table_column *column = &table->columns[i];
        if (column->role != TABLE_REMARK)
            column->width = smaller(column->width + column->tail, MOST_TEXT);
        most_spare = column->spare > most_spare ? column->spare : most_spare;
    }
    show_columns(table, 0, true);
    size_t needed = 0;
    for (size_t i = 1; i < table->column_count; i++)
        needed += room_for(&table->columns[i]);
    struct table_column *label = &table->columns[0];
    bool one_block = needed + smaller(label->width, LEAST_LABEL) <= width;
    label->width = smaller(label->width, one_block ? width - needed : width * 2 / 5);
    size_t blocks = count_blocks(table, width);
    for (unsigned spare = 1; spare <= most_spare; spare++) {
        show_columns(table, spare, true);
        show_columns(table, spare, count_blocks(table, width) <= blocks);
    }
}

/* Spaces are owed until text follows, so that no line ends in them. */
static void print_cell(struct page *page, const struct table_column *column,
                       const struct cell *cell, size_t *owed)
{
    if (!*cell->text) {
        *owed += column->width + GAP;
        return;
    }
    bool is_text = table_column_is_text(column);
    size_t unused_tail = is_text ? 0 : column->tail - tail_of(cell->marks);
    size_t room = column->width - unused_tail;
    size_t before = is_text ? 0 : room - smaller(text_columns(cell->text), room);
    page_print_spaces(page, *owed + before);
    size_t used = before;
    if (column->role == TABLE_TEXT)
        used += page_print_name(page, cell->style, cell->text, room);
    else
        used += page_print_cut(page, cell->style, cell->text, room);
    *owed = column->width - smaller(used, column->width) + GAP;
    /* Such a value shows `?` in the place of `+`. */
    page->marks_shown |=
        cell->marks & MARK_EITHER_WAY ? cell->marks & ~MARK_INCOMPLETE : cell->marks;
}

/* `cells` has those of column 0, and of the block's. */
static void print_row(struct page *page, const struct table *table, const struct cell *cells,
                      size_t first, size_t end)
{
    size_t owed = 0;
    for (size_t i = 0; i < end; i = i ? i + 1 : first) {
        if (table->columns[i].shown || i == 0)
            print_cell(page, &table->columns[i], &cells[i], &owed);
    }
    page_print(page, "\n");
}

static void print_rows(struct page *page, struct table *table, size_t first, size_t end)
{
    struct cell *cells = allocate(table, end * sizeof(*cells));
    if (!cells)
        return;
    for (size_t i = 0; i < end; i = i ? i + 1 : first)
        cells[i] = (struct cell){.text = table->columns[i].heading, .style = STYLE_BOLD};
    print_row(page, table, cells, first, end);
    table_rewind(table);
    for (size_t row = 0; row < table->row_count; row++) {
        bool has_text = first == 1;
        for (size_t i = 0; i < end; i = i ? i + 1 : first) {
            cells[i] = table_next_cell(&table->columns[i]);
            has_text = has_text || (table->columns[i].shown && *cells[i].text);
        }
        if (has_text)
            print_row(page, table, cells, first, end);
    }
}

/* Returns the column behind the block. */
static size_t print_block(struct page *page, struct table *table, size_t first)
{
    size_t used = table->columns[0].width;
    size_t end = block_end(table, first, page->width);
    for (size_t i = first; i < end; i++) {
        struct table_column *column = &table->columns[i];
        if (column->shown && used + GAP + column->width > page->width)
            column->width = page->width - used - GAP;
        used += column->shown ? GAP + column->width : 0;
    }
    page_print(page, "\n");
    print_rows(page, table, first, end);
    return end;
}

void table_print(struct table *table, struct page *page)
{
    end_row(table);
    if (table->row_count)
        fit(table, page->width);
    for (size_t first = 1; table->row_count && first < table->column_count;)
        first = print_block(page, table, first);
    if (table->lacks_memory)
        page_print(page, "\n(a table is left out: out of memory)\n");
    table_release(table);
}

void table_release(struct table *table)
{
    arena_release(&table->memory);
    *table = (struct table){.keeps_values = table->keeps_values};
}
