#include "counters/placement.h"

#include <stdatomic.h>

#include "base/directory.h"
#include "base/system.h"
#include "base/text.h"
#include "counters/proc.h"

enum { MOST_CPUS = 8192, WORD_BITS = 64 };

static bool is_allowed(const uint64_t *mask, unsigned cpu)
{
    return mask[cpu / WORD_BITS] >> cpu % WORD_BITS & 1;
}

static void list_allowed_cpus(pid_t tid, char list[PLACEMENT_LIST_SIZE])
{
    uint64_t mask[MOST_CPUS / WORD_BITS] = {0};
    long size = SYSTEM_CALL(SYS_sched_getaffinity, tid, sizeof(mask), mask);
    unsigned limit = size > 0 ? (unsigned)size * 8 : 0;
    while (limit && !mask[(limit - 1) / WORD_BITS])
        limit -= WORD_BITS;
    struct text text = text_in(list, PLACEMENT_LIST_SIZE);
    for (unsigned cpu = 0; cpu < limit; cpu++) {
        if (!is_allowed(mask, cpu))
            continue;
        unsigned first = cpu;
        while (cpu + 1 < limit && is_allowed(mask, cpu + 1))
            cpu++;
        text_add(&text, text.length ? "," : "");
        text_add_unsigned(&text, first);
        if (cpu > first) {
            text_add(&text, "-");
            text_add_unsigned(&text, cpu);
        }
    }
    if (text.overflowed)
        list[0] = '\0';
}

static void note_node(void *node, const char *entry)
{
    if (strncmp(entry, "node", strlen("node")) != 0)
        return;
    entry += strlen("node");
    *(int *)node = (int)text_read_unsigned(&entry);
}

static int node_of(int cpu)
{
    /* Each holds the node plus two, so that 0 means that nobody has looked yet. */
    static atomic_short known[MOST_CPUS];
    if (cpu < 0 || cpu >= MOST_CPUS)
        return -1;
    if (!known[cpu]) {
        char path[PROC_PATH_SIZE];
        struct text text = TEXT_IN(path);
        text_add(&text, "/sys/devices/system/cpu/cpu");
        text_add_signed(&text, cpu);
        int node = -1;
        directory_visit(path, note_node, &node);
        known[cpu] = (short)(node + 2);
    }
    return known[cpu] - 2;
}

void placement_read_own(struct placement *placement)
{
    list_allowed_cpus(0, placement->cpus);
    placement->last_cpu = placement->node = -1;
    SYSTEM_CALL(SYS_getcpu, &placement->last_cpu, &placement->node);
}

void placement_read(pid_t tid, int last_cpu, struct placement *placement)
{
    list_allowed_cpus(tid, placement->cpus);
    placement->last_cpu = last_cpu;
    placement->node = node_of(last_cpu);
}
