#include "record/region_table.h"

#include <pthread.h>

#include "base/hash.h"
#include "record/grid.h"
#include "record/units.h"

enum { MOST_ROWS = 20000, BUCKETS = 1024, MOST_SHOWN = 12, NAME_WIDTH = 40 };

/* A `tally_row` follows each. */
struct row {
    uint64_t key;
    size_t next_in_bucket; /* rows count from 1 */
    uint64_t calls;
    uint64_t wait_ns;
    uint64_t threads;
    pid_t latest_tid; /* a thread has two parts in `a/b` if it both names and nests it */
    bool is_openmp;
    bool sampled;
    bool unclosed;
};

struct region_table {
    const struct plan *plan;
    size_t row_size;
    size_t row_count;
    bool overflowed;
    uint16_t buckets[BUCKETS];
    _Alignas(struct row) char rows[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static size_t table_size(size_t row_size, size_t rows)
{
    return sizeof(struct region_table) + rows * row_size;
}

static struct row *row_at(const struct region_table *table, size_t number)
{
    return (struct row *)(void *)(table->rows + (number - 1) * table->row_size);
}

static struct tally_row *sums_of(const struct row *row)
{
    return (struct tally_row *)(void *)(row + 1);
}

static struct region_table *create(const struct plan *plan)
{
    size_t row_size = sizeof(struct row) + sizeof(struct tally_row) +
                      column_count(plan) * sizeof(struct tally_cell);
    struct region_table *table = pages_map(table_size(row_size, MOST_ROWS));
    if (table) {
        table->plan = plan;
        table->row_size = row_size;
    }
    return table;
}

struct region_table *region_table_copy(const struct region_table *table)
{
    struct region_table *copy = table ? create(table->plan) : NULL;
    return copy ? memcpy(copy, table, table_size(table->row_size, table->row_count)) : NULL;
}

void region_table_destroy(struct region_table *table)
{
    if (table)
        pages_unmap(table, table_size(table->row_size, MOST_ROWS));
}

/* A long name keeps its end, which tells most. */
static void set_name(struct row *row, const char *name)
{
    struct text text = TEXT_IN(sums_of(row)->name);
    size_t length = strlen(name);
    if (length > NAME_WIDTH) {
        text_add(&text, "...");
        for (name += length - (NAME_WIDTH - text.length); (*name & 0xc0) == 0x80;)
            name++;
    }
    text_add_printable(&text, name);
}

static struct row *find_row(struct region_table *table, const struct region_share *share)
{
    uint64_t key = (uintptr_t)share->site;
    for (const char *rest = share->name; *rest; rest++)
        key = hash_word(key + (unsigned char)*rest);
    uint16_t *bucket = &table->buckets[key % BUCKETS];
    for (size_t number = *bucket; number; number = row_at(table, number)->next_in_bucket) {
        if (row_at(table, number)->key == key)
            return row_at(table, number);
    }
    table->overflowed |= table->row_count == MOST_ROWS;
    if (table->overflowed)
        return NULL;
    struct row *row = row_at(table, ++table->row_count);
    *row = (struct row){.key = key, .next_in_bucket = *bucket, .is_openmp = share->wait};
    *bucket = (uint16_t)table->row_count;
    set_name(row, share->name);
    return row;
}

void region_table_add(struct region_table **table, const struct plan *plan,
                      const struct region_share *share)
{
    pthread_mutex_lock(&lock);
    if (!*table)
        *table = create(plan);
    struct row *row = *table ? find_row(*table, share) : NULL;
    if (row) {
        row->threads += row->latest_tid != share->tid;
        row->latest_tid = share->tid;
        row->calls += share->calls;
        row->wait_ns += share->wait ? share->wait[OS_WALL_NS].count : 0;
        row->sampled |= share->sampled;
        row->unclosed |= share->unclosed;
        tally_row_add(sums_of(row), column_count(plan), share->counts);
    }
    pthread_mutex_unlock(&lock);
}

enum heading { REGION, THREADS, CALLS, WAITING, SAVING, COUNT, METRIC };

struct layout {
    const struct plan *plan;
    const struct settings *settings;
    const struct row *rows[MOST_SHOWN];
    size_t row_count;
    struct {
        enum heading heading;
        unsigned index;
    } columns[GRID_MOST_COLUMNS];
    size_t column_count;
    bool any_openmp;
    bool any_sampled;
    bool any_unclosed;
};

static void add_heading(struct text *text, const struct layout *layout, enum heading heading,
                        size_t index)
{
    static const char fixed[][8] = {"region", "threads", "calls", "waiting", "saving"};
    if (heading == METRIC)
        text_add_printable(text, layout->settings->metrics[index].name);
    else if (heading == COUNT)
        text_add_printable(text, index < OS_COLUMN_COUNT ? os_columns[index].heading
                                                         : column_name(layout->plan, index));
    else
        text_add(text, fixed[heading]);
}

static void add_measure(struct text *text, const struct layout *layout, const struct row *row,
                        enum heading heading, size_t index)
{
    const struct tally_row *sums = sums_of(row);
    const struct tally_cell *cpu = &sums->cells[OS_CPU_NS];
    char buffer[64];
    struct text cell = TEXT_IN(buffer);
    if (heading == COUNT)
        table_add_count(&cell, column_name(layout->plan, index), sums, index, false);
    else if (heading == METRIC)
        table_add_metric(&cell, layout->plan, &layout->settings->metrics[index], sums);
    else if (row->is_openmp && heading == WAITING)
        units_add_time(&cell, (double)row->wait_ns);
    else if (row->is_openmp && cpu->known)
        units_add_time(&cell, (double)cpu->max - (double)cpu->sum / (double)cpu->known);
    bool needs_mark = row->sampled && cell.length && !strpbrk(buffer, "~/");
    TEXT_ADD(text, needs_mark ? "~" : "", buffer);
}

static void add_cell(struct text *text, size_t row_number, size_t column, const void *context)
{
    const struct layout *layout = context;
    enum heading heading = layout->columns[column].heading;
    const struct row *row = row_number ? layout->rows[row_number - 1] : NULL;
    if (!row)
        add_heading(text, layout, heading, layout->columns[column].index);
    else if (heading == REGION)
        TEXT_ADD(text, sums_of(row)->name, row->unclosed ? " (unclosed)" : "");
    else if (heading == THREADS || heading == CALLS)
        units_add_count(text, (double)(heading == CALLS ? row->calls : row->threads));
    else
        add_measure(text, layout, row, heading, layout->columns[column].index);
}

static uint64_t wall_ns(const struct row *row)
{
    return sums_of(row)->cells[OS_WALL_NS].sum + row->wait_ns;
}

static void choose_rows(struct layout *layout, const struct region_table *table)
{
    for (size_t number = 1; number <= table->row_count; number++) {
        const struct row *row = row_at(table, number);
        size_t place = layout->row_count;
        layout->row_count += place < MOST_SHOWN;
        for (; place && wall_ns(layout->rows[place - 1]) < wall_ns(row); place--) {
            if (place < MOST_SHOWN)
                layout->rows[place] = layout->rows[place - 1];
        }
        if (place < MOST_SHOWN)
            layout->rows[place] = row;
        layout->any_unclosed |= row->unclosed;
    }
    for (size_t i = 0; i < layout->row_count; i++) {
        layout->any_openmp |= layout->rows[i]->is_openmp;
        layout->any_sampled |= layout->rows[i]->sampled;
    }
}

static void append_column(struct layout *layout, enum heading heading, size_t index)
{
    layout->columns[layout->column_count].heading = heading;
    layout->columns[layout->column_count++].index = (unsigned)index;
}

/* Appends the column unless no row has a value for it. */
static void offer_column(struct layout *layout, enum heading heading, size_t index)
{
    for (size_t i = 0; i < layout->row_count; i++) {
        char buffer[64];
        struct text cell = TEXT_IN(buffer);
        add_measure(&cell, layout, layout->rows[i], heading, index);
        if (cell.length && strcmp(buffer, "n/a") != 0) {
            append_column(layout, heading, index);
            return;
        }
    }
}

static void choose_columns(struct layout *layout)
{
    for (enum heading heading = REGION; heading <= CALLS; heading++)
        append_column(layout, heading, 0);
    append_column(layout, COUNT, OS_WALL_NS);
    append_column(layout, COUNT, OS_CPU_NS);
    offer_column(layout, WAITING, 0);
    offer_column(layout, SAVING, 0);
    size_t fixed = layout->column_count;
    for (size_t column = OS_COLUMN_COUNT; column < column_count(layout->plan); column++)
        offer_column(layout, COUNT, column);
    unsigned shown = layout->settings->os_columns_named;
    if (layout->column_count == fixed)
        shown |= OS_BIT(OS_MINOR_FAULTS) | OS_BIT(OS_VOLUNTARY_SWITCHES);
    for (size_t i = 0; i < layout->settings->metric_count; i++)
        offer_column(layout, METRIC, i);
    for (size_t column = 0; column < OS_COLUMN_COUNT; column++) {
        if (shown & ~OS_CLOCKS & OS_BIT(column))
            offer_column(layout, COUNT, column);
    }
}

void region_table_print(struct text *text, const struct region_table *table,
                        const struct settings *settings)
{
    if (!table)
        return;
    struct layout layout = {.plan = table->plan, .settings = settings};
    choose_rows(&layout, table);
    choose_columns(&layout);
    grid_add(text, &(struct grid){layout.row_count + 1, layout.column_count, 1, add_cell, &layout});
    if (table->row_count > layout.row_count) {
        text_add(text, table->overflowed ? "over " : "");
        text_add_unsigned(text, table->row_count - layout.row_count);
        text_add(text, " shorter regions are not shown; see `threadstat report --by region`\n");
    }
    if (layout.any_openmp)
        text_add(text, "OpenMP regions count work alone; saving is the time that even work would "
                       "save\n");
    if (layout.any_sampled)
        text_add(text, "~ marks an estimate from a sample of the calls or barriers, which were too "
                       "short to measure all\n");
    if (layout.any_unclosed)
        text_add(text,
                 "an unclosed region counts until its thread, or the region around it, ended\n");
}
