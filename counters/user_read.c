#include "counters/user_read.h"

#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/system.h"

typedef const volatile struct perf_event_mmap_page counter_page;

struct mapped_counter {
    counter_page *page;
    uint64_t latest_count;
};

struct user_pages {
    struct mapped_counter of_descriptor[SETTINGS_MAX_EVENTS * EVENT_MAX_TERMS * MAX_CORE_TYPES];
};

#if defined(__x86_64__)
static uint64_t read_counter(uint32_t index)
{
    return __builtin_ia32_rdpmc((int)index);
}

static uint64_t read_cycle_clock(void)
{
    return __builtin_ia32_rdtsc();
}
#else
static uint64_t read_counter(uint32_t index)
{
    enum { CYCLE_COUNTER = 31, INSTRUCTION_COUNTER = 32 };
    uint64_t count = 0;
    /* The register's name is part of the instruction. */
#define CASE(n)                                                       \
    case n:                                                           \
        __asm__ volatile("mrs %0, pmevcntr" #n "_el0" : "=r"(count)); \
        break;
    /* clang-format off */
    switch (index) {
    CASE(0) CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) CASE(7) CASE(8) CASE(9) CASE(10)
    CASE(11) CASE(12) CASE(13) CASE(14) CASE(15) CASE(16) CASE(17) CASE(18) CASE(19) CASE(20)
    CASE(21) CASE(22) CASE(23) CASE(24) CASE(25) CASE(26) CASE(27) CASE(28) CASE(29) CASE(30)
            /* clang-format on */
            case CYCLE_COUNTER : __asm__ volatile("mrs %0, pmccntr_el0"
                                                  : "=r"(count));
        break;
    case INSTRUCTION_COUNTER: /* PMICNTR_EL0, which older assemblers cannot name */
        __asm__ volatile("mrs %0, s3_3_c9_c4_0" : "=r"(count));
        break;
    default:
        break;
    }
    return count;
}

static uint64_t read_cycle_clock(void)
{
    uint64_t cycles = 0;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(cycles));
    return cycles;
}
#endif

/* The page's times are those of its last update, this long ago. */
static uint64_t age_ns(counter_page *page)
{
    uint64_t cycles = read_cycle_clock();
    if (page->cap_user_time_short)
        cycles = page->time_cycles + ((cycles - page->time_cycles) & page->time_mask);
    return page->time_offset +
           (uint64_t)((__uint128_t)cycles * page->time_mult >> page->time_shift);
}

static bool read_count(struct mapped_counter *counter, uint64_t *count)
{
    counter_page *page = counter->page;
    uint32_t sequence = 0;
    do {
        sequence = page->lock;
        uint32_t index = page->index;
        if (!index || !page->cap_user_rdpmc)
            return false;
        unsigned spare_bits = 64 - page->pmc_width;
        int64_t counted = (int64_t)(read_counter(index - 1) << spare_bits) >> spare_bits;
        *count = (uint64_t)page->offset + (uint64_t)counted;
    } while (page->lock != sequence);
    /*
     * If a counter is mapped after a read(2), the kernel's offset lacks the sign extension until it
     * next reloads the counter. The count is then one whole turn of the counter short.
     */
    if ((int64_t)(*count - counter->latest_count) < 0 && page->pmc_width < 64)
        *count += UINT64_C(1) << page->pmc_width;
    counter->latest_count = *count;
    return true;
}

bool user_pages_read(struct user_pages *pages, const struct plan_group *group, uint64_t *slots)
{
    struct mapped_counter *members = pages->of_descriptor + group->first_descriptor;
    counter_page *leader = members[0].page;
    if (!leader)
        return false;
    uint32_t sequence = 0;
    slots += group->first_slot;
    /* A group comes and goes as one, so the leader's sequence also holds the members together. */
    do {
        sequence = leader->lock;
        for (size_t i = 0; i < group->counter_count; i++) {
            if (!read_count(&members[i], &slots[GROUP_FIRST_COUNT + i]))
                return false;
        }
        if (!leader->cap_user_time)
            return false;
        uint64_t age = age_ns(leader);
        slots[GROUP_ENABLED_NS] = leader->time_enabled + age;
        slots[GROUP_RUNNING_NS] = leader->time_running + age;
    } while (leader->lock != sequence);
    return true;
}

static void unmap_counters(struct mapped_counter *counters, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (counters[i].page)
            SYSTEM_CALL(SYS_munmap, counters[i].page, getauxval(AT_PAGESZ));
        counters[i].page = NULL;
    }
}

/*
 * On a hybrid CPU, the thread may move just before the instruction to a core that lacks the
 * counter, and would die there. Intel's top-down events are shares of one register, which the
 * kernel works out.
 */
static bool is_readable(const struct plan *plan, const struct plan_group *group)
{
    const struct counter_spec *leader = &group->counters[0];
    return counter_spec_is_hardware(leader) && !plan->core_kind_count && !leader->leads_group;
}

static bool map_group(const struct plan_group *group, struct descriptor *descriptors,
                      const uint64_t *counts, struct mapped_counter *counters)
{
    for (size_t i = 0; i < group->counter_count; i++) {
        long address = SYSTEM_CALL(SYS_mmap, NULL, getauxval(AT_PAGESZ), PROT_READ, MAP_SHARED,
                                   keeper.verify(&descriptors[i]), 0);
        counter_page *page = address < 0 ? NULL : (counter_page *)address;
        counters[i] = (struct mapped_counter){page, counts[i]};
        if (!page || !page->cap_user_rdpmc || !page->cap_user_time) {
            unmap_counters(counters, i + 1);
            return false;
        }
    }
    return true;
}

/* Only as much of the list is mapped as the plan has descriptors. */
static size_t list_size(const struct plan *plan)
{
    return plan->descriptor_count * sizeof(struct mapped_counter);
}

static struct user_pages *map_list(const struct plan *plan)
{
    size_t size = list_size(plan);
    struct user_pages *pages = pages_map(size);
    if (!pages)
        return NULL;
    /* No child inherits the counters' pages, and that of a raw clone comes without warning. */
    if (SYSTEM_CALL(SYS_madvise, pages, size, MADV_WIPEONFORK) == 0)
        return pages;
    pages_unmap(pages, size);
    return NULL;
}

struct user_pages *user_pages_map(struct counter_set *set, const struct reading *latest)
{
    const struct plan *plan = set->plan;
    struct user_pages *pages = NULL;
    bool any = false;
    for (size_t i = 0; i < plan->group_count && !latest->failure; i++) {
        const struct plan_group *group = &plan->groups[i];
        if (is_readable(plan, group) && (pages || (pages = map_list(plan))))
            any |= map_group(group, set->descriptors + group->first_descriptor,
                             latest->slots + group->first_slot + GROUP_FIRST_COUNT,
                             pages->of_descriptor + group->first_descriptor);
    }
    if (!any)
        user_pages_unmap(pages, plan);
    return any ? pages : NULL;
}

void user_pages_unmap(struct user_pages *pages, const struct plan *plan)
{
    if (!pages)
        return;
    unmap_counters(pages->of_descriptor, plan->descriptor_count);
    pages_unmap(pages, list_size(plan));
}
