/* Findings on what threads wait for: contended locks and storage. Idle waits are no finding. */
#include <stdlib.h>

#include "record/fields.h"
#include "record/waits.h"
#include "record/words.h"
#include "tools/findings/rule.h"
#include "tools/util/cli.h"
#include "tools/view/states.h"

#define LEAST_LOCK_SHARE 0.15
#define LEAST_DISK_SHARE 0.25
#define LEAST_WAIT_NS (50.0 * NS_PER_MS)
enum { MOST_FINDINGS = 3 };

struct lock_polls {
    struct lock_key {
        int64_t kind, address;
    } key;
    const char *symbol;
    double polls;
};

/* One thread, from its `waits` lines and its own line, which may come in either order. */
struct waiter {
    struct lock_polls *locks;
    size_t lock_count;
    double mutex_polls;
    const struct process *process; /* NULL if it did not pass the filter */
    const char *role;
    double wall_ns, mutex_ns;
};

struct contention {
    const struct model *model;
    struct map waiters; /* by host, pid and tid */
    struct map strings;
    bool was_withheld;
};

/* One lock, and those who waited for it. */
struct lock {
    struct lock_key key;
    const char *symbol;
    const char *role; /* NULL if they have several */
    size_t threads;
    double wall_ns, wait_ns;
};

static struct waiter *waiter_of(struct contention *contention, const char *host, int64_t pid,
                                int64_t tid)
{
    int64_t key[] = {(intptr_t)map_intern(&contention->strings, host), pid, tid};
    void **slot = map_slot(&contention->waiters, key, sizeof(key));
    if (!*slot)
        *slot = must_allocate(1, sizeof(struct waiter));
    return *slot;
}

static void add_lock(struct contention *contention, struct waiter *waiter, const struct json *entry)
{
    struct lock_key key = {.address = json_whole(entry, FIELD_LOCK_ADDRESS, 0)};
    while (key.kind < LOCK_KIND_COUNT &&
           strcmp(json_text(entry, FIELD_LOCK_KIND, ""), lock_kind_names[key.kind]) != 0)
        key.kind++;
    /* A thread that meets ever new locks has no one lock to blame. */
    enum { MOST_LOCKS = 64 };
    size_t i = 0;
    while (i < waiter->lock_count && memcmp(&waiter->locks[i].key, &key, sizeof(key)) != 0)
        i++;
    if (key.kind == LOCK_KIND_COUNT || i == MOST_LOCKS)
        return;
    if (i == waiter->lock_count)
        APPEND(waiter->locks, waiter->lock_count)->key = key;
    waiter->locks[i].polls += (double)json_whole(entry, FIELD_WAITS_POLLS, 0);
    const char *symbol = json_text(entry, FIELD_LOCK_SYMBOL, NULL);
    if (symbol)
        waiter->locks[i].symbol = map_intern(&contention->strings, symbol);
}

static void start(void *state, const struct model *model)
{
    ((struct contention *)state)->model = model;
}

static bool is_in_window(const struct model *model, const struct json *line)
{
    int64_t unix_ns = json_whole(line, FIELD_WAITS_UNIX_NS, 0);
    int64_t time_ns = unix_ns > model->start_unix_ns ? unix_ns - model->start_unix_ns : 0;
    return !model->window.set ||
           (time_ns >= model->window.from_ns && time_ns <= model->window.to_ns);
}

static void add_line(void *state, const struct image *image, const struct json *line)
{
    struct contention *contention = state;
    if (image || line_type_named(json_text(line, FIELD_TYPE, "")) != LINE_WAITS)
        return;
    contention->was_withheld |= json_flag(line, FIELD_WAITS_WITHHELD);
    if (!json_member(line, FIELD_WAITS_LOCKS) || !is_in_window(contention->model, line))
        return;
    struct waiter *waiter =
        waiter_of(contention, json_text(line, FIELD_HOST, ""), json_whole(line, FIELD_PID, 0),
                  json_whole(line, FIELD_TID, 0));
    waiter->mutex_polls += (double)json_whole(json_member(line, FIELD_WAITS_POLLS),
                                              os_columns[OS_WAIT_MUTEX_NS].name, 0);
    JSON_FOR_EACH (entry, json_member(line, FIELD_WAITS_LOCKS))
        add_lock(contention, waiter, entry);
}

static void add_thread(void *state, const struct thread *thread)
{
    struct contention *contention = state;
    const struct process *process = thread->image->process;
    const struct column *column = contention->model->columns.optional[OS_WAIT_MUTEX_NS];
    struct count mutex = column ? counts_get(&thread->counts, column->index) : (struct count){0};
    if (!mutex.present || mutex.value <= 0)
        return;
    struct waiter *waiter = waiter_of(contention, process->host, process->pid, thread->tid);
    waiter->process = process;
    waiter->role = map_intern(&contention->strings, thread->role);
    waiter->wall_ns += (double)counts_get(&thread->counts, OS_WALL_NS).value;
    waiter->mutex_ns += (double)mutex.value;
}

/*
 * A lock in shared memory has one address in all the processes that were forked with it. So does a
 * private one, and they cannot be told apart, so each process's locks are its own.
 */
static void add_waiter(struct map *locks, const struct waiter *waiter)
{
    for (size_t i = 0; waiter->process && waiter->mutex_polls > 0 && i < waiter->lock_count; i++) {
        const struct lock_polls *polls = &waiter->locks[i];
        double wait_ns = waiter->mutex_ns * polls->polls / waiter->mutex_polls;
        /* A bystander would water down the share of the threads that suffer. */
        if (wait_ns < waiter->wall_ns / 10)
            continue;
        int64_t key[] = {polls->key.kind == LOCK_FILE ? 0 : (intptr_t)waiter->process,
                         polls->key.kind, polls->key.address};
        void **slot = map_slot(locks, key, sizeof(key));
        if (!*slot)
            *slot = must_allocate(1, sizeof(struct lock));
        struct lock *lock = *slot;
        lock->key = polls->key;
        lock->symbol = polls->symbol ? polls->symbol : lock->symbol;
        lock->role = !lock->threads++ || lock->role == waiter->role ? waiter->role : NULL;
        lock->wall_ns += waiter->wall_ns;
        lock->wait_ns += wait_ns;
    }
}

static void describe_lock(struct findings *findings, const struct lock *lock)
{
    bool is_one = lock->threads == 1;
    struct words share = words_percent(lock->wait_ns / lock->wall_ns);
    const char *their = is_one ? "its" : "their";
    if (lock->key.kind == LOCK_GIL) {
        findings_add(
            findings, FINDING_INSIGHT, "python_gil",
            "%zu Python %s turns on the GIL, and spent about %s of %s time waiting for it.",
            lock->threads, is_one ? "thread takes" : "threads take", share.text, their);
        return;
    }
    char *where = lock->key.kind == LOCK_MONITOR ? must_copy("Java monitors (`synchronized`)")
                  : lock->key.kind == LOCK_FILE  ? must_copy("file locks")
                  : lock->symbol
                      ? must_format("one mutex, in `%s`", lock->symbol)
                      : must_format("one mutex, at %#llx", (unsigned long long)lock->key.address);
    findings_add(findings, FINDING_INSIGHT, "contended_lock",
                 "%zu %s%s%s spent about %s of %s time on %s.", lock->threads,
                 lock->role ? lock->role : "", lock->role ? " " : "", is_one ? "thread" : "threads",
                 share.text, their, where);
    free(where);
}

static void find_locks(struct findings *findings, const struct contention *contention)
{
    struct map locks = {0};
    MAP_FOR_EACH (entry, &contention->waiters)
        add_waiter(&locks, map_entry_value(entry));
    for (size_t found = 0; found < MOST_FINDINGS; found++) {
        struct lock *worst = NULL;
        MAP_FOR_EACH (entry, &locks) {
            struct lock *lock = map_entry_value(entry);
            if (lock->wait_ns >= LEAST_WAIT_NS &&
                lock->wait_ns >= LEAST_LOCK_SHARE * lock->wall_ns &&
                (!worst || lock->wait_ns > worst->wait_ns))
                worst = lock;
        }
        if (!worst)
            break;
        describe_lock(findings, worst);
        worst->wait_ns = 0;
    }
    map_clear(&locks, free);
}

static void find_disk_waits(struct findings *findings, const struct view *roles)
{
    const struct column *disk = roles->model->columns.optional[OS_WAIT_DISK_NS];
    for (size_t i = 0, found = 0; disk && i < roles->row_count && found < MOST_FINDINGS; i++) {
        const struct row *row = roles->rows[i];
        struct figure share =
            state_share(roles, row, STATE_FIRST_WAIT + OS_WAIT_DISK_NS - OS_FIRST_WAIT);
        if (!share.present || share.number < LEAST_DISK_SHARE ||
            view_value(roles, row, disk).number < LEAST_WAIT_NS)
            continue;
        findings_add(findings, FINDING_INSIGHT, "waits_for_disk",
                     "%s (%s) spent about %s of the time waiting for storage.", row->label,
                     words_count((size_t)row->threads, "thread").text,
                     words_percent(share.number).text);
        found++;
    }
}

static void find(struct findings *findings, const struct evidence *evidence, void *state)
{
    const struct contention *contention = state;
    find_locks(findings, contention);
    find_disk_waits(findings, evidence->roles);
    if (contention->was_withheld)
        findings_add(findings, FINDING_WARNING, "waits_withheld",
                     "The kernel did not show the threads' system calls, so waits on locks and "
                     "conditions are under `other`. With Yama (kernel.yama.ptrace_scope) it shows "
                     "them only to a parent: use `threadstat run`, or attach with sudo.");
}

static void free_waiter(void *value)
{
    free(((struct waiter *)value)->locks);
    free(value);
}

static void release(void *state)
{
    struct contention *contention = state;
    map_clear(&contention->waiters, free_waiter);
    map_clear(&contention->strings, NULL);
}

const struct rule waits_rule = {
    .find = find,
    .start = start,
    .state_size = sizeof(struct contention),
    .observer = {.on_line = add_line, .on_thread = add_thread},
    .release = release,
};
