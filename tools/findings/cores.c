/* Findings about threads that waited for a core, and why they had to. */
#include <inttypes.h>
#include <stdlib.h>

#include "tools/findings/rule.h"
#include "tools/output/words.h"
#include "tools/util/cli.h"
#include "tools/util/ranking.h"

enum { MOST_FINDINGS = 3, NAMED_THREADS = 2 };

/* When a busy thread starts or ends. */
struct change {
    int64_t time_ns;
    double cores; /* that it could use; negative at its end */
};

struct pool_key {
    const char *host, *cpus;
};

/* The busy threads of one host that may run on the same CPUs. */
struct pool {
    struct pool_key key;
    struct change *changes;
    size_t change_count;
    double cpu_ns, queued_ns;
    /* The two that were queued longest. */
    struct sufferer {
        char *name;
        int64_t tid, rank, queued_ns;
    } sufferers[NAMED_THREADS];
};

static void note_sufferer(struct pool *pool, const struct thread *thread, int64_t queued_ns)
{
    struct sufferer *both = pool->sufferers;
    bool is_second = both[0].name && (!both[1].name || both[1].queued_ns < both[0].queued_ns);
    struct sufferer *least = &both[is_second];
    if (least->name && least->queued_ns >= queued_ns)
        return;
    free(least->name);
    *least = (struct sufferer){must_copy(thread_label(thread)), thread->tid, thread->image->rank,
                               queued_ns};
}

static void note_thread(void *pools, const struct thread *thread)
{
    double cpu_ns = (double)counts_get(&thread->counts, OS_CPU_NS).value;
    struct count queued = counts_get(&thread->counts, OS_RUN_QUEUE_NS);
    double life_ns = (double)thread->end_ns - (double)thread->start_ns;
    double wall_ns = (double)counts_get(&thread->counts, OS_WALL_NS).value;
    double ready_ns = cpu_ns + (double)queued.value;
    if (!thread->place.cpus || thread->summed_threads || queued.value < 0 || life_ns <= 0 ||
        wall_ns <= 0 || ready_ns < LEAST_CPU_NS || ready_ns < wall_ns / 3)
        return;
    struct pool_key key = {thread->image->process->host, thread->place.cpus};
    void **slot = map_slot(pools, &key, sizeof(key));
    if (!*slot)
        *slot = must_allocate(1, sizeof(struct pool));
    struct pool *pool = *slot;
    pool->key = key;
    pool->cpu_ns += cpu_ns;
    pool->queued_ns += (double)queued.value;
    *APPEND(pool->changes, pool->change_count) =
        (struct change){thread->start_ns, ready_ns / wall_ns};
    *APPEND(pool->changes, pool->change_count) =
        (struct change){thread->end_ns, -ready_ns / wall_ns};
    note_sufferer(pool, thread, queued.value);
}

/* The number of CPUs in a list such as "0-3,8", or 0 if it is malformed. */
static double count_cpus(const char *list)
{
    double count = 0;
    for (char *end = NULL;; list = end + 1) {
        long first = strtol(list, &end, 10);
        long last = *end == '-' ? strtol(end + 1, &end, 10) : first;
        if (end == list || first < 0 || last < first || (*end && *end != ','))
            return 0;
        count += (double)(last - first) + 1;
        if (!*end)
            return count;
    }
}

static int compare_changes(const void *left, const void *right)
{
    const struct change *a = left;
    const struct change *b = right;
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) : COMPARE(a->cores, b->cores);
}

struct crowding {
    size_t most_threads;  /* at one time */
    double own_queued_ns; /* what they would be queued for on an otherwise idle machine */
};

static struct crowding measure_crowding(struct pool *pool, double cpu_count)
{
    struct crowding crowding = {0};
    qsort(pool->changes, pool->change_count, sizeof(*pool->changes), compare_changes);
    double cores = 0;
    size_t threads = 0;
    for (size_t i = 0; i + 1 < pool->change_count; i++) {
        const struct change *change = &pool->changes[i];
        cores += change->cores;
        threads += change->cores > 0 ? 1 : -1;
        crowding.most_threads = threads > crowding.most_threads ? threads : crowding.most_threads;
        if (cores > cpu_count)
            crowding.own_queued_ns +=
                (cores - cpu_count) * (double)(change[1].time_ns - change->time_ns);
    }
    return crowding;
}

static void report_shared_core(struct findings *findings, const struct pool *pool, size_t threads)
{
    bool in_order = pool->sufferers[0].tid < pool->sufferers[1].tid;
    const struct sufferer *one = &pool->sufferers[!in_order];
    const struct sufferer *other = &pool->sufferers[in_order];
    bool are_ranks = one->rank != other->rank && one->rank != NO_RANK && other->rank != NO_RANK;
    char *who = are_ranks ? must_format("ranks %" PRId64 " and %" PRId64, one->rank, other->rank)
                          : must_format("%s (tid %" PRId64 ") and %s (tid %" PRId64 ")", one->name,
                                        one->tid, other->name, other->tid);
    findings_add(findings, FINDING_INSIGHT, "shared_core",
                 "%s are bound to one core, CPU %s on %s: %s%s. They waited %s for it.",
                 words_count(threads, "busy thread").text, pool->key.cpus, pool->key.host,
                 threads > NAMED_THREADS ? "among them " : "", who,
                 words_time(pool->queued_ns).text);
    free(who);
}

static bool is_much_queued(double queued_ns, double cpu_ns)
{
    return queued_ns >= 5 * LEAST_CPU_NS && queued_ns >= cpu_ns / 4;
}

/* Returns whether the threads' own number explains most of their waiting. */
static bool find_crowding(struct findings *findings, struct pool *pool)
{
    double cpu_count = count_cpus(pool->key.cpus);
    struct crowding crowding = measure_crowding(pool, cpu_count);
    if (cpu_count == 0 || (double)crowding.most_threads <= cpu_count ||
        !is_much_queued(pool->queued_ns, pool->cpu_ns) ||
        crowding.own_queued_ns < pool->queued_ns / 2)
        return false;
    if (cpu_count == 1)
        report_shared_core(findings, pool, crowding.most_threads);
    else
        findings_add(
            findings, FINDING_INSIGHT, "too_few_cpus",
            "%s may use only %.0f CPUs (%s on %s), so they waited %s for a core, beside %s "
            "of running.",
            words_count(crowding.most_threads, "busy thread").text, cpu_count, pool->key.cpus,
            pool->key.host, words_time(pool->queued_ns).text, words_time(pool->cpu_ns).text);
    findings->cites_cpus = true;
    return true;
}

/* The quota is shared with the rest of the cgroup, which may be all that it held back. */
static bool find_throttling(struct findings *findings, const struct model *model,
                            struct figure queued)
{
    double throttled_ns = (double)model->throttled_ns;
    if (model->window.set || throttled_ns < LEAST_CPU_NS ||
        throttled_ns < model_elapsed(model).number / 20 ||
        (queued.present && queued.number < throttled_ns / 4))
        return false;
    findings_add(
        findings, FINDING_INSIGHT, "throttled",
        "The CPU quota of its cgroup throttled the run for %s, summed over the CPUs. Raise "
        "the quota (cpu.max, or a container's CPU limit), or use fewer threads.",
        words_time(throttled_ns).text);
    return true;
}

/* Being queued matters little to threads that are blocked nearly all the time anyway. */
static double queued_where_it_matters(const struct view *roles)
{
    double sum_ns = 0;
    for (size_t i = 0; i < roles->row_count; i++) {
        double queued_ns = sums_value(&roles->rows[i]->sums, OS_RUN_QUEUE_NS).number;
        if (queued_ns >= sums_value(&roles->rows[i]->sums, OS_WALL_NS).number / 10)
            sum_ns += queued_ns;
    }
    return sum_ns;
}

static void find_waits_for_cores(struct findings *findings, const struct evidence *evidence,
                                 void *state)
{
    struct figure queued = sums_value(&evidence->roles->total.sums, OS_RUN_QUEUE_NS);
    struct figure cpu = sums_value(&evidence->roles->total.sums, OS_CPU_NS);
    size_t found = find_throttling(findings, evidence->model, queued);
    const struct map *pools = state;
    MAP_FOR_EACH (entry, pools) {
        if (found < MOST_FINDINGS)
            found += find_crowding(findings, map_entry_value(entry));
    }
    if (!found &&
        (!is_solid(cpu) || !is_much_queued(queued_where_it_matters(evidence->roles), cpu.number)))
        return;
    findings_cite(findings, evidence->model->columns.items[OS_RUN_QUEUE_NS]);
    if (!found)
        findings_add(findings, FINDING_INSIGHT, "waiting_for_core",
                     "Threads waited %s for a core, beside %s of running: more threads were ready "
                     "than cores were free.",
                     words_value(queued, UNIT_TIME).text, words_value(cpu, UNIT_TIME).text);
}

static void free_pool(void *value)
{
    struct pool *pool = value;
    for (size_t i = 0; i < NAMED_THREADS; i++)
        free(pool->sufferers[i].name);
    free(pool->changes);
    free(pool);
}

static void release_pools(void *pools)
{
    map_clear(pools, free_pool);
}

const struct rule waiting_for_core_rule = {.find = find_waits_for_cores,
                                           .state_size = sizeof(struct map),
                                           .observer.on_thread = note_thread,
                                           .release = release_pools};
