#include "counters/papi_memory.h"

#include <stdatomic.h>
#include <string.h>

#include "base/array.h"
#include "counters/imports.h"
#include "counters/papi_functions.h"
#include "counters/plan.h"

enum { PAGE = 4096 };
/* Several events may share a counter. PAPI refuses a larger set, and then the kernel counts. */
enum { MOST_EVENTS_IN_SET = 2 * GROUP_MAX_COUNTERS };

/*
 * PAPI reads its table of event sets without a lock while another thread grows it. Leaving the old
 * table in place makes that safe, and costs no more than the table's last size.
 */
static void *grow_without_freeing(void *old, size_t size)
{
    size_t old_size = old ? papi.malloc_usable_size(old) : 0;
    if (old && size <= old_size)
        return old;
    void *grown = papi.malloc(size > 2 * old_size ? size : 2 * old_size);
    if (grown && old)
        memcpy(grown, old, old_size);
    atomic_thread_fence(memory_order_release);
    return grown;
}

static bool holds_only(const unsigned char *memory, int byte, size_t size)
{
    return memory[0] == byte && memcmp(memory, memory + 1, size - 1) == 0;
}

/* PAPI clears 80 KB for each set, and uses little of it. Pages that are only read are free. */
static void *fill_where_needed(void *memory, int byte, size_t size)
{
    if (size <= PAGE)
        return memset(memory, byte, size);
    for (size_t done = 0; done < size; done += PAGE) {
        unsigned char *part = (unsigned char *)memory + done;
        size_t length = size - done < PAGE ? size - done : PAGE;
        if (!holds_only(part, byte, length))
            memset(part, byte, length);
    }
    return memory;
}

static void *allocate_cleared(size_t count, size_t size)
{
    size_t total = 0;
    void *memory = __builtin_mul_overflow(count, size, &total) ? NULL : papi.malloc(total);
    return memory ? fill_where_needed(memory, 0, total) : NULL;
}

bool papi_memory_install(void *library)
{
    static const struct redirection redirections[] = {
        {"realloc", grow_without_freeing, true},
        {"memset", fill_where_needed, false},
        {"calloc", allocate_cleared, false},
    };
    /* One heap that only grows, so that room which was there a moment ago still is. */
    papi.mallopt(M_ARENA_MAX, 1);
    papi.mallopt(M_MMAP_MAX, 0);
    return imports_redirect(library, redirections, ARRAY_LENGTH(redirections));
}

/* PAPI sizes a set's other arrays by this number, which is 384, and has no call that changes it. */
void papi_memory_shrink_sets(void)
{
    PAPI_component_info_t *cpu =
        (PAPI_component_info_t *)papi.PAPI_get_component_info(papi.cpu_component);
    if (cpu && cpu->num_mpx_cntrs > MOST_EVENTS_IN_SET)
        cpu->num_mpx_cntrs = MOST_EVENTS_IN_SET;
}
