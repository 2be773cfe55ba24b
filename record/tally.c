#include "record/tally.h"

#include <pthread.h>

#include "record/region_table.h"
#include "record/role.h"

enum { MOST_ROWS = 1 + TALLY_MOST_THREADS + TALLY_MOST_ROLES + 1 };

struct tally {
    size_t columns;
    size_t row_count;
    struct region_table *regions;
    size_t rows_of_kind[TALLY_KIND_COUNT];
    _Alignas(struct tally_row) char rows[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static size_t row_size(size_t columns)
{
    return sizeof(struct tally_row) + columns * sizeof(struct tally_cell);
}

static size_t tally_size(size_t columns, size_t rows)
{
    return sizeof(struct tally) + rows * row_size(columns);
}

struct tally *tally_create(const struct plan *plan)
{
    struct tally *tally = pages_map(tally_size(column_count(plan), MOST_ROWS));
    if (tally) {
        tally->columns = column_count(plan);
        tally->row_count = 1;
    }
    return tally;
}

struct tally *tally_copy(const struct tally *tally)
{
    struct tally *copy = pages_map(tally_size(tally->columns, MOST_ROWS));
    if (copy) {
        memcpy(copy, tally, tally_size(tally->columns, tally->row_count));
        copy->regions = region_table_copy(tally->regions);
    }
    return copy;
}

void tally_destroy(struct tally *tally)
{
    if (!tally)
        return;
    region_table_destroy(tally->regions);
    pages_unmap(tally, tally_size(tally->columns, MOST_ROWS));
}

struct region_table **tally_regions(struct tally *tally)
{
    return &tally->regions;
}

size_t tally_row_count(const struct tally *tally)
{
    return tally->row_count;
}

struct tally_row *tally_row(struct tally *tally, size_t index)
{
    return (struct tally_row *)(void *)(tally->rows + index * row_size(tally->columns));
}

static struct tally_row *append_row(struct tally *tally, enum tally_kind kind, const char *name)
{
    struct tally_row *row = tally_row(tally, tally->row_count++);
    struct text text = TEXT_IN(row->name);
    text_add_printable(&text, name);
    row->kind = kind;
    tally->rows_of_kind[kind]++;
    return row;
}

/* Past `most` names, the rest share one more row. */
static struct tally_row *named_row(struct tally *tally, enum tally_kind kind, const char *name,
                                   size_t most)
{
    char printable[TALLY_NAME_SIZE];
    struct text text = TEXT_IN(printable);
    text_add_printable(&text, name);
    struct tally_row *last = NULL;
    for (size_t i = 1; i < tally->row_count; i++) {
        struct tally_row *row = tally_row(tally, i);
        if (row->kind == kind && strcmp(row->name, printable) == 0)
            return row;
        last = row->kind == kind ? row : last;
    }
    size_t count = tally->rows_of_kind[kind];
    return count > most ? last : append_row(tally, kind, count == most ? "(others)" : name);
}

static void merge_cell(struct tally_cell *sum, const struct tally_cell *cell)
{
    sum->sum += cell->sum;
    sum->max = cell->max > sum->max ? cell->max : sum->max;
    sum->enabled_ns += cell->enabled_ns;
    sum->running_ns += cell->running_ns;
    sum->known += cell->known;
    sum->estimated |= cell->estimated;
    sum->missing = sum->missing ? sum->missing : cell->missing;
}

void tally_merge_rows(const struct tally *tally, struct tally_row *sum, const struct tally_row *row)
{
    sum->members += row->members;
    for (size_t column = 0; column < tally->columns; column++)
        merge_cell(&sum->cells[column], &row->cells[column]);
}

void tally_row_add(struct tally_row *row, size_t columns, const struct value *values)
{
    row->members++;
    for (size_t column = 0; column < columns; column++) {
        const struct value *value = &values[column];
        bool estimated = value->state == VALUE_ESTIMATED;
        merge_cell(&row->cells[column],
                   &(struct tally_cell){value->count, value->count, value->enabled_ns,
                                        value->running_ns, estimated || value->state == VALUE_EXACT,
                                        estimated, value->missing});
    }
}

void tally_add_thread(struct tally *tally, const char *name, pid_t tid, const struct value *values)
{
    char role[TALLY_NAME_SIZE];
    struct text text = TEXT_IN(role);
    role_add_name(&text, name);
    pthread_mutex_lock(&lock);
    tally_row_add(tally_row(tally, 0), tally->columns, values);
    tally_row_add(named_row(tally, TALLY_ROLE, role, TALLY_MOST_ROLES), tally->columns, values);
    if (tally->rows_of_kind[TALLY_THREAD] < TALLY_MOST_THREADS) {
        struct tally_row *row = append_row(tally, TALLY_THREAD, name);
        row->tid = tid;
        tally_row_add(row, tally->columns, values);
    }
    pthread_mutex_unlock(&lock);
}
