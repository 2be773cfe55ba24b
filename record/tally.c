#include "record/tally.h"

#include <pthread.h>

#include "base/hash.h"
#include "record/role.h"

enum { MOST_THREAD_ROWS = 1 + TALLY_MOST_THREADS + TALLY_MOST_ROLES + 1 };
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

struct tally {
    char main_name[THREAD_NAME_SIZE];
    size_t rows_of_kind[TALLY_KIND_COUNT];
    struct row_list *threads; /* the total, and the rows of threads and of roles */
    struct row_list *regions; /* NULL until there is one */
    const char *missing[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static size_t row_size(const struct row_list *list)
{
    return sizeof(struct tally_row) + list->columns * sizeof(struct column_sum);
}

static size_t list_size(const struct row_list *list, size_t rows)
{
    return sizeof(*list) + list->bucket_count * sizeof(*list->buckets) + rows * row_size(list);
}

static struct tally_row *row_at(const struct row_list *list, size_t index)
{
    return (void *)((char *)list + list_size(list, index));
}

static void attach_columns(struct tally_row *row)
{
    row->sums.columns = (void *)(row + 1);
}

static struct tally_row *append_row(struct row_list *list, enum tally_kind kind, uint64_t key)
{
    uint16_t *bucket = &list->buckets[key % list->bucket_count];
    struct tally_row *row = row_at(list, list->count++);
    *row = (struct tally_row){
        .kind = kind, .key = key, .next_in_bucket = *bucket, .sums.size = (uint16_t)list->columns};
    attach_columns(row);
    *bucket = (uint16_t)list->count;
    return row;
}

static struct tally_row *find_row(const struct row_list *list, enum tally_kind kind, uint64_t key)
{
    for (size_t number = list->buckets[key % list->bucket_count]; number;) {
        struct tally_row *row = row_at(list, number - 1);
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

/* The list of threads lies behind the tally, so that a small process touches one page. */
static size_t list_offset(size_t columns)
{
    return sizeof(struct tally) + columns * sizeof(const char *);
}

static size_t tally_size(const struct row_list *threads)
{
    return list_offset(threads->columns) + list_size(threads, threads->capacity);
}

struct tally *tally_create(const struct plan *plan, const char *main_name)
{
    struct row_list shape = {tally_mpi_column(plan) + 1, THREAD_BUCKETS, MOST_THREAD_ROWS, 0};
    struct tally *tally = pages_map(tally_size(&shape));
    if (!tally)
        return NULL;
    tally->threads = (void *)((char *)tally + list_offset(shape.columns));
    *tally->threads = shape;
    struct text name = TEXT_IN(tally->main_name);
    text_add(&name, main_name);
    append_row(tally->threads, TALLY_TOTAL, 0);
    return tally;
}

struct tally *tally_copy(const struct tally *tally)
{
    struct tally *copy = pages_map(tally_size(tally->threads));
    if (!copy)
        return NULL;
    size_t offset = list_offset(tally->threads->columns);
    memcpy(copy, tally, offset);
    copy->threads = copy_list((char *)copy + offset, tally->threads);
    const struct row_list *regions = tally->regions;
    if (regions)
        copy->regions = copy_list(pages_map(list_size(regions, regions->capacity)), regions);
    return copy;
}

void tally_destroy(struct tally *tally)
{
    if (!tally)
        return;
    if (tally->regions)
        pages_unmap(tally->regions, list_size(tally->regions, tally->regions->capacity));
    pages_unmap(tally, tally_size(tally->threads));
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

static void add_thread_to(struct tally_row *row, const struct thread_line *line)
{
    struct column_sum *columns = row->sums.columns;
    row->tid = line->tid;
    row->threads++;
    row->sums.members++;
    for (size_t column = 0; column < column_count(line->plan); column++)
        column_sum_add(&columns[column], count_of(&line->counts[column], 0));
    for (size_t i = 0; i < line->extra_count; i++) {
        if (line->extra[i].column == OS_MPI_NS)
            column_sum_add(&columns[tally_mpi_column(line->plan)],
                           count_of(&line->extra[i].value, 0));
    }
}

static struct tally_row *new_thread_row(struct tally *tally, enum tally_kind kind, uint64_t key,
                                        const char *name)
{
    struct tally_row *row = append_row(tally->threads, kind, key);
    struct text text = TEXT_IN(row->name);
    text_add(&text, name);
    tally->rows_of_kind[kind]++;
    return row;
}

static struct tally_row *row_of_role(struct tally *tally, const char *role)
{
    uint64_t key = key_of(0, role);
    struct tally_row *row = find_row(tally->threads, TALLY_ROLE, key);
    if (row)
        return row;
    if (tally->rows_of_kind[TALLY_ROLE] < TALLY_MOST_ROLES)
        return new_thread_row(tally, TALLY_ROLE, key, role);
    row = find_row(tally->threads, TALLY_OTHER_ROLES, 0);
    return row ? row : new_thread_row(tally, TALLY_OTHER_ROLES, 0, "");
}

/* A thread with no name of its own goes by its routine, as in a report that finds no symbol. */
static void add_role(struct text *role, const struct tally *tally, const struct thread_line *line)
{
    const char *module = line->routine.module ? strrchr(line->routine.module, '/') : NULL;
    if (strcmp(line->name, tally->main_name) != 0) {
        role_add_name(role, line->name);
    } else if (!module) {
        text_add(role, line->name);
    } else {
        text_add_bytes(role, module + 1, strnlen(module + 1, LONGEST_MODULE_NAME));
        text_add(role, "+0x");
        text_add_hex(role, line->routine.offset);
    }
}

void tally_add_thread(struct tally *tally, const struct thread_line *line)
{
    const char *name = line->name;
    char role[TALLY_NAME_SIZE];
    struct text text = TEXT_IN(role);
    add_role(&text, tally, line);

    pthread_mutex_lock(&lock);
    add_thread_to(row_at(tally->threads, 0), line);
    struct tally_row *row = row_of_role(tally, role);
    add_thread_to(row, line);
    name_range_widen(&row->names, role, name);
    if (tally->rows_of_kind[TALLY_THREAD] < TALLY_MOST_THREADS)
        add_thread_to(new_thread_row(tally, TALLY_THREAD, 0, name), line);
    for (size_t column = 0; column < column_count(line->plan); column++) {
        if (!tally->missing[column])
            tally->missing[column] = line->counts[column].missing;
    }
    pthread_mutex_unlock(&lock);
}

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* A long name loses its middle, as it would in a table. */
static void set_region_name(struct tally_row *row, const char *name)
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

static struct tally_row *row_of_region(struct tally *tally, const struct region_share *share)
{
    if (!tally->regions) {
        struct row_list shape = {tally->threads->columns - 1, REGION_BUCKETS, TALLY_MOST_REGIONS,
                                 0};
        tally->regions = pages_map(list_size(&shape, shape.capacity));
        if (!tally->regions)
            return NULL;
        *tally->regions = shape;
    }
    uint64_t key = key_of((uintptr_t)share->site, share->name);
    struct tally_row *row = find_row(tally->regions, TALLY_REGION, key);
    if (!row && tally->regions->count < tally->regions->capacity) {
        row = append_row(tally->regions, TALLY_REGION, key);
        memset(&row->region, 0, sizeof(row->region));
        set_region_name(row, share->name);
    }
    return row;
}

static void note_times(struct tally_row *row, const struct region_share *share)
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

void tally_add_region(struct tally *tally, const struct region_share *share)
{
    unsigned marks = share->sampled ? MARK_ESTIMATED : 0;
    unsigned time_marks = share->exact_time ? 0 : marks;
    pthread_mutex_lock(&lock);
    struct tally_row *row = row_of_region(tally, share);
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

const struct tally_row *tally_total(const struct tally *tally)
{
    return row_at(tally->threads, 0);
}

const struct tally_row *tally_next(const struct tally *tally, enum tally_kind kind,
                                   const struct tally_row *previous)
{
    const struct row_list *list = kind == TALLY_REGION ? tally->regions : tally->threads;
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

const char *tally_missing(const struct tally *tally, size_t column)
{
    return tally->missing[column];
}
