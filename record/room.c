#include "record/room.h"

#include <pthread.h>

#include "base/system.h"
#include "record/role.h"

enum { MOST_NAMED_ROLES = 64, MOST_ROLES = 2 * MOST_NAMED_ROLES, ROLE_SIZE = 32 };

struct role_sum {
    char role[ROLE_SIZE];
    char name[ROLE_SIZE]; /* that all its threads have, or else the role */
    struct thread_line line;
    struct value *counts;
};

struct role_sums {
    struct arena memory;
    pid_t pid; /* a forked child finds its parent's sums here */
    uint64_t written_ns;
    size_t count;
    struct role_sum items[MOST_ROLES];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/*
 * How many times rarer than usual the lines that can wait should be: 1 while there is room. It
 * grows fourfold whenever the room that is left halves, so each half lasts twice as long.
 */
static uint64_t thinning(const struct record_file *file)
{
    enum { MOST = 1 << 20 };
    if (!file->max_size)
        return 1;
    uint64_t size = file->known_size;
    uint64_t left = size < file->max_size ? file->max_size - size : 0;
    uint64_t times = 1;
    for (uint64_t step = file->max_size / 4; left <= step && times < MOST; step /= 2)
        times *= 4;
    return times;
}

bool room_for_samples(struct record_file *file, uint64_t now_ns, uint64_t interval_ns)
{
    uint64_t times = thinning(file);
    uint64_t gap_ns = now_ns - file->sampled_ns;
    if (times > 1 && (record_file_is_full(file) || gap_ns / times < interval_ns))
        return false;
    file->sample_gap_ns = times > 1 && file->sampled_ns ? gap_ns : 0;
    file->sampled_ns = now_ns;
    return true;
}

static void write_line(struct record_file *file, const struct thread_line *line,
                       const struct text *scratch)
{
    struct text text = text_in(scratch->data, scratch->capacity);
    encode_thread(&text, line);
    record_file_append_closing(file, &text);
}

static void write_and_empty(struct record_file *file, struct role_sums *roles,
                            const struct text *scratch)
{
    for (size_t i = 0; i < roles->count; i++)
        write_line(file, &roles->items[i].line, scratch);
    roles->count = 0;
}

/* A sum cannot say that only some of its threads have a value, so those stay apart. */
static bool has_same_gaps(const struct thread_line *a, const struct thread_line *b)
{
    for (size_t column = 0; column < column_count(a->plan); column++) {
        if (a->counts[column].state != b->counts[column].state)
            return false;
    }
    return a->late == b->late && a->cut_short == b->cut_short;
}

static void set_name(char name[ROLE_SIZE], const char *value)
{
    struct text text = text_in(name, ROLE_SIZE);
    text_add(&text, value);
}

static struct role_sum *find_sum(struct role_sums *roles, const char *role,
                                 const struct thread_line *line)
{
    for (size_t i = 0; i < roles->count; i++) {
        struct role_sum *sum = &roles->items[i];
        if (strcmp(sum->role, role) == 0 && sum->line.routine.module == line->routine.module &&
            sum->line.routine.offset == line->routine.offset && has_same_gaps(&sum->line, line))
            return sum;
    }
    return NULL;
}

static bool start_sum(struct role_sums *roles, const char *role, const struct thread_line *line)
{
    struct role_sum *sum = &roles->items[roles->count];
    size_t size = column_count(line->plan) * sizeof(struct value);
    if (!sum->counts)
        sum->counts = arena_alloc(&roles->memory, size);
    if (!sum->counts)
        return false;
    set_name(sum->role, role);
    set_name(sum->name, line->name);
    sum->line = *line;
    sum->line.name = sum->name;
    sum->line.counts = memcpy(sum->counts, line->counts, size);
    sum->line.threads = 1;
    sum->line.creator = 0;
    sum->line.placement = NULL;
    roles->count++;
    return true;
}

static void add_to_sum(struct role_sum *sum, const struct thread_line *line)
{
    if (strcmp(sum->name, line->name) != 0)
        set_name(sum->name, sum->role);
    sum->line.threads++;
    if (line->start_ns < sum->line.start_ns) {
        sum->line.start_ns = line->start_ns;
        sum->line.tid = line->tid;
    }
    if (line->time_ns > sum->line.time_ns)
        sum->line.time_ns = line->time_ns;
    for (size_t column = 0; column < column_count(line->plan); column++) {
        struct value *total = &sum->counts[column];
        const struct value *value = &line->counts[column];
        total->count += value->count;
        total->raw += value->raw;
        total->enabled_ns += value->enabled_ns;
        total->running_ns += value->running_ns;
    }
}

/* Returns false if there is no room for another sum. */
static bool add_thread(struct role_sums *roles, struct thread_line line)
{
    char role[ROLE_SIZE];
    struct text text = TEXT_IN(role);
    role_add_name(&text, line.name);
    struct role_sum *sum = find_sum(roles, role, &line);
    /* Names that never repeat must not defeat the limit. */
    if (!sum && roles->count >= MOST_NAMED_ROLES) {
        set_name(role, "(other threads)");
        line.name = role;
        line.routine = (struct code_place){0};
        sum = find_sum(roles, role, &line);
    }
    if (!sum)
        return roles->count < MOST_ROLES && start_sum(roles, role, &line);
    add_to_sum(sum, &line);
    return true;
}

static struct role_sums *roles_of(struct thread_sums *sums, const struct thread_line *line)
{
    if (!sums->roles && !(sums->roles = pages_map(sizeof(*sums->roles))))
        return NULL;
    if (sums->roles->pid != line->owner.pid) {
        sums->roles->pid = line->owner.pid;
        sums->roles->count = 0;
        sums->roles->written_ns = line->time_ns;
    }
    return sums->roles;
}

void room_write_thread(struct record_file *file, struct thread_sums *sums,
                       const struct thread_line *line, bool needs_own_line, struct text *scratch)
{
    uint64_t times = thinning(file);
    if (times == 1 || needs_own_line || line->alive || line->extra_count ||
        line->tid == line->owner.pid) {
        write_line(file, line, scratch);
        return;
    }
    pthread_mutex_lock(&lock);
    struct role_sums *roles = roles_of(sums, line);
    if (!roles || !add_thread(roles, *line)) {
        write_line(file, line, scratch);
    } else if (!record_file_is_full(file) &&
               line->time_ns > roles->written_ns + times * NS_PER_SECOND / 4) {
        /* Now and then, so that SIGKILL does not lose them all. */
        roles->written_ns = line->time_ns;
        write_and_empty(file, roles, scratch);
    }
    pthread_mutex_unlock(&lock);
}

void room_write_sums(struct record_file *file, struct thread_sums *sums, pid_t pid,
                     struct text *scratch)
{
    struct role_sums *roles = sums->roles;
    if (!roles)
        return;
    if (roles->pid == pid)
        write_and_empty(file, roles, scratch);
    sums->roles = NULL;
    arena_release(&roles->memory);
    pages_unmap(roles, sizeof(*roles));
}
