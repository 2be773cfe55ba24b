#include "counters/components.h"

#include "base/spelling.h"
#include "counters/papi_io.h"
#include "counters/papi_library.h"

/* More than a socket draws, and the least that its energy counter holds before it wraps. */
#define MOST_WATTS 500
#define LEAST_RANGE_UJ (UINT64_C(65536) * 1000 * 1000)

struct component_set {
    int component;
    int handle;
    size_t event_count;
    size_t events[SETTINGS_MAX_EVENTS];
    bool is_floating[SETTINGS_MAX_EVENTS];
    bool wraps[SETTINGS_MAX_EVENTS];
    struct component_set *next;
};

static struct component_set *sets;
static struct value *values; /* for each event of the plan */
static uint64_t may_wrap_at_ns;

/* PAPI repairs one wrap of these between two reads, and we can read only at the start and the end.
 */
static bool is_wrapping_energy(const char *name)
{
    return (spelling_starts_with(name, "rapl:::") || spelling_starts_with(name, "powercap:::")) &&
           strstr(name, "ENERGY") && !strstr(name, "RANGE");
}

static uint64_t time_to_wrap_ns(const char *range_file)
{
    char content[32];
    const char *digits = content;
    read_small_file(range_file, content, sizeof(content));
    uint64_t range_uj = text_read_unsigned(&digits);
    return (range_uj ? range_uj : LEAST_RANGE_UJ) / MOST_WATTS * NS_PER_US;
}

static void give_up(struct plan_event *event, struct arena *arena, int papi_error)
{
    const char *meaning = papi.PAPI_strerror(papi_error);
    const char *reason = arena_printf(
        arena, "PAPI cannot start it (%s); such events often need root, and uncore ones `:cpu=N`",
        meaning ? meaning : "unknown error");
    plan_event_set_missing(event, kernel_may_open() ? reason : kernel_failure(KERNEL_SANDBOXED));
}

static struct component_set *set_for(int component, struct arena *arena)
{
    struct component_set *set = sets;
    while (set && set->component != component)
        set = set->next;
    if (set || !(set = arena_alloc(arena, sizeof(*set))))
        return set;
    set->component = component;
    set->handle = PAPI_NULL;
    set->next = sets;
    return papi.PAPI_create_eventset(&set->handle) == PAPI_OK ? sets = set : NULL;
}

static int add_event(size_t event, int code, struct arena *arena)
{
    PAPI_event_info_t info;
    int result = papi.PAPI_get_event_info(code, &info);
    if (result != PAPI_OK)
        return result;
    if (!values)
        values = arena_alloc(arena, SETTINGS_MAX_EVENTS * sizeof(*values));
    struct component_set *set = values ? set_for(info.component_index, arena) : NULL;
    result = set ? papi.PAPI_add_event(set->handle, code) : PAPI_ENOMEM;
    if (result == PAPI_OK) {
        set->is_floating[set->event_count] = info.data_type == PAPI_DATATYPE_FP64;
        set->wraps[set->event_count] = is_wrapping_energy(info.symbol);
        set->events[set->event_count++] = event;
        values[event] = (struct value){
            .state = VALUE_MISSING,
            .missing = "the program ended where PAPI's other components cannot be read safely"};
    }
    return result;
}

void components_start(struct plan *plan, struct arena *arena, const int *codes,
                      const char *energy_range_file)
{
    struct papi_call *outer = papi_io_set_call(&(struct papi_call){.real_counters = true});
    for (size_t i = 0; i < plan->event_count; i++) {
        int result =
            plan->events[i].source == SOURCE_COMPONENT ? add_event(i, codes[i], arena) : PAPI_OK;
        if (result != PAPI_OK)
            give_up(&plan->events[i], arena, result);
    }
    if (sets)
        may_wrap_at_ns = clock_ns(CLOCK_BOOTTIME) + time_to_wrap_ns(energy_range_file);
    for (struct component_set *set = sets; set; set = set->next) {
        int result = set->event_count ? papi.PAPI_start(set->handle) : PAPI_OK;
        while (result != PAPI_OK && set->event_count)
            give_up(&plan->events[set->events[--set->event_count]], arena, result);
    }
    papi_io_set_call(outer);
}

void components_stop(void)
{
    for (; sets; sets = sets->next) {
        papi.PAPI_stop(sets->handle, NULL);
        papi.PAPI_cleanup_eventset(sets->handle);
        papi.PAPI_destroy_eventset(&sets->handle);
    }
    components_forget();
}

void components_forget(void)
{
    sets = NULL;
    values = NULL;
}

static struct value to_value(long long count, bool is_floating)
{
    if (is_floating) {
        double number = 0;
        memcpy(&number, &count, sizeof(number));
        count = number >= 0 && number < 9e18 ? (long long)(number + 0.5) : -1;
    }
    if (count < 0)
        return (struct value){.state = VALUE_MISSING, .missing = "PAPI gave no valid count"};
    return (struct value){.state = VALUE_EXACT, .count = (uint64_t)count};
}

static const struct value wrapped = {
    .state = VALUE_MISSING,
    .missing = "the run was long enough for this energy counter to wrap unseen; use the kernel's, "
               "which cannot: RAPL_ENERGY_PKG:cpu=0"};

void components_read(void)
{
    bool readable = sets && !papi_io_lost_descriptor();
    if (readable)
        papi.uselocale(LC_GLOBAL_LOCALE);
    for (struct component_set *set = sets; set; set = set->next) {
        long long counts[SETTINGS_MAX_EVENTS];
        bool read = readable && set->event_count && papi.PAPI_read(set->handle, counts) == PAPI_OK;
        bool is_late = clock_ns(CLOCK_BOOTTIME) > may_wrap_at_ns;
        for (size_t i = 0; i < set->event_count; i++) {
            struct value value = to_value(read ? counts[i] : -1, read && set->is_floating[i]);
            values[set->events[i]] = set->wraps[i] && is_late ? wrapped : value;
        }
    }
}

struct value components_value(size_t event)
{
    return values[event];
}
