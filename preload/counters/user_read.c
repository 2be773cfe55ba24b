#include "preload/counters/user_read.h"

#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/system.h"

typedef const volatile struct perf_event_mmap_page counter_page;

struct user_pages {
    counter_page *of_descriptor[SETTINGS_MAX_EVENTS * EVENT_MAX_TERMS * PLAN_MAX_CORE_TYPES];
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

static bool read_count(counter_page *page, uint64_t *count)
{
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
    return true;
}

bool user_pages_read(const struct user_pages *pages, const struct plan_group *group,
                     uint64_t *slots)
{
    counter_page *const *members = pages->of_descriptor + group->first_descriptor;
    counter_page *leader = members[0];
    if (!leader)
        return false;
    uint32_t sequence = 0;
    slots += group->first_slot;
    /* A group comes and goes as one, so the leader's sequence also holds the members together. */
    do {
        sequence = leader->lock;
        for (size_t i = 0; i < group->counter_count; i++) {
            if (!read_count(members[i], &slots[GROUP_FIRST_COUNT + i]))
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

static void unmap_counters(counter_page **pages, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (pages[i])
            SYSTEM_CALL(SYS_munmap, pages[i], getauxval(AT_PAGESZ));
        pages[i] = NULL;
    }
}

static bool is_readable(const struct plan_group *group)
{
    return counter_spec_is_hardware(&group->counters[0]) && !group->on_each_core_type;
}

static bool map_group(const struct plan_group *group, struct descriptor *descriptors,
                      counter_page **pages)
{
    for (size_t i = 0; i < group->counter_count; i++) {
        long address = SYSTEM_CALL(SYS_mmap, NULL, getauxval(AT_PAGESZ), PROT_READ, MAP_SHARED,
                                   descriptor_verify(&descriptors[i], NULL), 0);
        pages[i] = address < 0 ? NULL : (counter_page *)address;
        if (!pages[i] || !pages[i]->cap_user_rdpmc || !pages[i]->cap_user_time) {
            unmap_counters(pages, i + 1);
            return false;
        }
    }
    return true;
}

/* Only as much of the list is mapped as the plan has descriptors. */
static size_t list_size(const struct plan *plan)
{
    return plan->descriptor_count * sizeof(counter_page *);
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

struct user_pages *user_pages_map(struct counter_set *set)
{
    const struct plan *plan = set->plan;
    struct user_pages *pages = NULL;
    bool any = false;
    for (size_t i = 0; i < plan->group_count && !set->failure; i++) {
        const struct plan_group *group = &plan->groups[i];
        if (is_readable(group) && (pages || (pages = map_list(plan))))
            any |= map_group(group, set->descriptors + group->first_descriptor,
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
