#include "record/exit_totals.h"

#include <pthread.h>

#include "base/hash.h"
#include "record/role.h"

enum { MOST_THREAD_ROWS = 1 + TOTALS_MOST_THREADS + TOTALS_MOST_ROLES + 1 };
enum {
    THREAD_BUCKETS = 64,
    REGION_BUCKETS = 1024,
    LONGEST_REGION_NAME = 56,
    LONGEST_MODULE_NAME = 40
};

/* Rows that are found by a key. It is one mapping: this, the buckets, and then the rows. */
struct row_list {
    size_t columns;
    size_t bucket_count;
    size_t capacity;
    size_t count;
    uint16_t buckets[]; /* indexes plus 1 */
};

struct exit_totals {
    char main_name[THREAD_NAME_SIZE];
    size_t rows_of_kind[TOTALS_KIND_COUNT];
    struct row_list *threads; /* the total, and the rows of threads and of roles */
    struct row_list *regions; /* NULL until there is one */
    const char *missing[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static size_t row_size(const struct row_list *list)
{
    return sizeof(struct totals_row) + list->columns * sizeof(struct column_sum);
}

static size_t list_size(const struct row_list *list, size_t rows)
{
    return sizeof(*list) + list->bucket_count * sizeof(*list->buckets) + rows * row_size(list);
}

static struct totals_row *row_at(const struct row_list *list, size_t index)
{
    return (void *)((char *)list + list_size(list, index));
}

static void attach_columns(struct totals_row *row)
{
    row->sums.columns = (void *)(row + 1);
}

static struct totals_row *append_row(struct row_list *list, enum totals_kind kind, uint64_t key)
{
    uint16_t *bucket = &list->buckets[key % list->bucket_count];
    struct totals_row *row = row_at(list, list->count++);
    *row = (struct totals_row){
        .kind = kind, .key = key, .next_in_bucket = *bucket, .sums.size = (uint16_t)list->columns};
    attach_columns(row);
    *bucket = (uint16_t)list->count;
    return row;
}

static struct totals_row *find_row(const struct row_list *list, enum totals_kind kind, uint64_t key)
{
    for (size_t number = list->buckets[key % list->bucket_count]; number;) {
        struct totals_row *row = row_at(list, number - 1);
        if (row->key == key && row->kind == kind)
            return row;
        number = row->next_in_bucket;
    }
    return NULL;
}

/* Copies the list into zeroed memory, which may be NULL. */
static struct row_list *copy_list(void *memory, const struct row_list *list)
{
    struct row_list *copy = memory;
    if (!copy)
        return NULL;
    memcpy(copy, list, list_size(list, list->count));
    for (size_t i = 0; i < copy->count; i++)
        attach_columns(row_at(copy, i));
    return copy;
}

/* The list of threads lies behind the totals, so that a small process touches one page. */
static size_t list_offset(size_t columns)
{
    return sizeof(struct exit_totals) + columns * sizeof(const char *);
}

static size_t exit_totals_size(const struct row_list *threads)
{
    return list_offset(threads->columns) + list_size(threads, threads->capacity);
}

struct exit_totals *exit_totals_create(const struct plan *plan, const char *main_name)
{
    struct row_list shape = {exit_totals_mpi_column(plan) + 1, THREAD_BUCKETS, MOST_THREAD_ROWS, 0};
    struct exit_totals *totals = pages_map(exit_totals_size(&shape));
    if (!totals)
        return NULL;
    totals->threads = (void *)((char *)totals + list_offset(shape.columns));
    *totals->threads = shape;
    struct text name = TEXT_IN(totals->main_name);
    text_add(&name, main_name);
    append_row(totals->threads, TOTALS_SUM, 0);
    return totals;
}

struct exit_totals *exit_totals_copy(const struct exit_totals *totals)
{
    struct exit_totals *copy = pages_map(exit_totals_size(totals->threads));
    if (!copy)
        return NULL;
    size_t offset = list_offset(totals->threads->columns);
    memcpy(copy, totals, offset);
    copy->threads = copy_list((char *)copy + offset, totals->threads);
    const struct row_list *regions = totals->regions;
    if (regions)
        copy->regions = copy_list(pages_map(list_size(regions, regions->capacity)), regions);
    return copy;
}

void exit_totals_destroy(struct exit_totals *totals)
{
    if (!totals)
        return;
    if (totals->regions)
        pages_unmap(totals->regions, list_size(totals->regions, totals->regions->capacity));
    pages_unmap(totals, exit_totals_size(totals->threads));
}

static struct count count_of(const struct value *value, unsigned marks)
{
    struct count count = {.value = (int64_t)value->count,
                          .marks = (uint8_t)marks,
                          .present =
                              value->state == VALUE_EXACT || value->state == VALUE_ESTIMATED};
    if (value->state == VALUE_ESTIMATED)
        count_mark_scaled(&count, (double)value->running_ns, (double)value->enabled_ns);
    return count;
}

/* Rows are told apart by this alone, so each byte is mixed in on its own. */
static uint64_t key_of(uint64_t seed, const char *name)
{
    for (; *name; name++)
        seed = hash_word(seed + (unsigned char)*name);
    return seed;
}

static void add_thread_to(struct totals_row *row, const struct thread_line *line)
{
    struct column_sum *columns = row->sums.columns;
    row->tid = line->tid;
    row->threads++;
    row->sums.members++;
    for (size_t column = 0; column < column_count(line->plan); column++)
        column_sum_add(&columns[column], count_of(&line->counts[column], 0));
    for (size_t i = 0; i < line->extra_count; i++) {
        if (line->extra[i].column == OS_MPI_NS)
            column_sum_add(&columns[exit_totals_mpi_column(line->plan)],
                           count_of(&line->extra[i].value, 0));
    }
}

static struct totals_row *new_thread_row(struct exit_totals *totals, enum totals_kind kind,
                                         uint64_t key, const char *name)
{
    struct totals_row *row = append_row(totals->threads, kind, key);
    struct text text = TEXT_IN(row->name);
    text_add(&text, name);
    totals->rows_of_kind[kind]++;
    return row;
}

static struct totals_row *row_of_role(struct exit_totals *totals, const char *role)
{
    uint64_t key = key_of(0, role);
    struct totals_row *row = find_row(totals->threads, TOTALS_ROLE, key);
    if (row)
        return row;
    if (totals->rows_of_kind[TOTALS_ROLE] < TOTALS_MOST_ROLES)
        return new_thread_row(totals, TOTALS_ROLE, key, role);
    row = find_row(totals->threads, TOTALS_OTHER_ROLES, 0);
    return row ? row : new_thread_row(totals, TOTALS_OTHER_ROLES, 0, "");
}

/* A thread with no name of its own goes by its routine, as in a report that finds no symbol. */
static void add_role(struct text *role, const struct exit_totals *totals,
                     const struct thread_line *line)
{
    const char *module = line->routine.module ? strrchr(line->routine.module, '/') : NULL;
    if (strcmp(line->name, totals->main_name) != 0) {
        role_add_name(role, line->name);
    } else if (!module) {
        text_add(role, line->name);
    } else {
        text_add_bytes(role, module + 1, strnlen(module + 1, LONGEST_MODULE_NAME));
        text_add(role, "+0x");
        text_add_hex(role, line->routine.offset);
    }
}

void exit_totals_add_thread(struct exit_totals *totals, const struct thread_line *line)
{
    const char *name = line->name;
    char role[TOTALS_NAME_SIZE];
    struct text text = TEXT_IN(role);
    add_role(&text, totals, line);

    pthread_mutex_lock(&lock);
    add_thread_to(row_at(totals->threads, 0), line);
    struct totals_row *row = row_of_role(totals, role);
    add_thread_to(row, line);
    name_range_widen(&row->names, role, name);
    if (totals->rows_of_kind[TOTALS_THREAD] < TOTALS_MOST_THREADS)
        add_thread_to(new_thread_row(totals, TOTALS_THREAD, 0, name), line);
    for (size_t column = 0; column < column_count(line->plan); column++) {
        if (!totals->missing[column])
            totals->missing[column] = line->counts[column].missing;
    }
    pthread_mutex_unlock(&lock);
}

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* A long name loses its middle, as it would in a table. */
static void set_region_name(struct totals_row *row, const char *name)
{
    struct text text = TEXT_IN(row->name);
    size_t length = strlen(name);
    if (length > LONGEST_REGION_NAME) {
        size_t start = LONGEST_REGION_NAME - LONGEST_REGION_NAME / 3 - strlen("...");
        while (start && continues_character(name[start]))
            start--;
        text_add_bytes(&text, name, start);
        text_add(&text, "...");
        name += length - LONGEST_REGION_NAME / 3;
        while (continues_character(*name))
            name++;
    }
    text_add(&text, name);
}

static struct totals_row *row_of_region(struct exit_totals *totals,
                                        const struct region_share *share)
{
    if (!totals->regions) {
        struct row_list shape = {totals->threads->columns - 1, REGION_BUCKETS, TOTALS_MOST_REGIONS,
                                 0};
        totals->regions = pages_map(list_size(&shape, shape.capacity));
        if (!totals->regions)
            return NULL;
        *totals->regions = shape;
    }
    uint64_t key = key_of((uintptr_t)share->site, share->name);
    struct totals_row *row = find_row(totals->regions, TOTALS_REGION, key);
    if (!row && totals->regions->count < totals->regions->capacity) {
        row = append_row(totals->regions, TOTALS_REGION, key);
        memset(&row->region, 0, sizeof(row->region));
        set_region_name(row, share->name);
    }
    return row;
}

static void note_times(struct totals_row *row, const struct region_share *share)
{
    uint64_t wait_ns = share->wait ? share->wait[OS_WALL_NS].count : 0;
    int64_t length_ns = (int64_t)(share->counts[OS_WALL_NS].count + wait_ns);
    if (row->tid == share->tid)
        length_ns += row->region.latest_ns;
    row->region.latest_ns = length_ns;
    if (length_ns > row->region.longest_ns)
        row->region.longest_ns = length_ns;
    if (share->thread_start_ns > row->region.last_start_ns)
        row->region.last_start_ns = share->thread_start_ns;
    if (!row->sums.members || share->thread_end_ns < row->region.first_end_ns)
        row->region.first_end_ns = share->thread_end_ns;
}

void exit_totals_add_region(struct exit_totals *totals, const struct region_share *share)
{
    unsigned marks = share->sampled ? MARK_ESTIMATED : 0;
    unsigned time_marks = share->exact_time ? 0 : marks;
    pthread_mutex_lock(&lock);
    struct totals_row *row = row_of_region(totals, share);
    if (row) {
        note_times(row, share);
        /* A thread has two parts in `a/b` if it both names it so and nests `b` in `a`. */
        row->threads += row->tid != share->tid;
        row->tid = share->tid;
        row->region.calls += share->calls;
        row->region.unclosed |= share->unclosed;
        if (share->wait)
            column_sum_add(&row->region.wait_ns, count_of(&share->wait[OS_WALL_NS], time_marks));
        row->sums.members++;
        for (size_t column = 0; column < row->sums.size; column++)
            column_sum_add(
                &row->sums.columns[column],
                count_of(&share->counts[column], column == OS_WALL_NS ? time_marks : marks));
    }
    pthread_mutex_unlock(&lock);
}

const struct totals_row *exit_totals_sum(const struct exit_totals *totals)
{
    return row_at(totals->threads, 0);
}

const struct totals_row *exit_totals_next(const struct exit_totals *totals, enum totals_kind kind,
                                          const struct totals_row *previous)
{
    const struct row_list *list = kind == TOTALS_REGION ? totals->regions : totals->threads;
    if (!list)
        return NULL;
    size_t index = 0;
    if (previous)
        index =
            1 + (size_t)((const char *)previous - (const char *)row_at(list, 0)) / row_size(list);
    while (index < list->count && row_at(list, index)->kind != kind)
        index++;
    return index < list->count ? row_at(list, index) : NULL;
}

const char *exit_totals_missing(const struct exit_totals *totals, size_t column)
{
    return totals->missing[column];
}
