#include "counters/components.h"

#include "counters/papi_io.h"
#include "counters/papi_library.h"

struct component_set {
    int component;
    int handle;
    size_t event_count;
    size_t events[SETTINGS_MAX_EVENTS];
    bool is_floating[SETTINGS_MAX_EVENTS];
    struct component_set *next;
};

static struct component_set *sets;
static struct value *values; /* for each event of the plan */

static void give_up(struct plan_event *event, struct arena *arena, int papi_error)
{
    const char *meaning = papi.PAPI_strerror(papi_error);
    const char *reason = arena_printf(
        arena, "PAPI cannot start it (%s); such events often need root, and uncore ones `:cpu=N`",
        meaning ? meaning : "unknown error");
    event->source = SOURCE_NONE;
    event->missing = reason ? reason : "out of memory";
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
        set->events[set->event_count++] = event;
        values[event] = (struct value){
            .state = VALUE_MISSING,
            .missing = "the program ended where PAPI's other components cannot be read safely"};
    }
    return result;
}

void components_start(struct plan *plan, struct arena *arena, const int *codes)
{
    struct papi_call *outer = papi_io_set_call(&(struct papi_call){.real_counters = true});
    for (size_t i = 0; i < plan->event_count; i++) {
        int result =
            plan->events[i].source == SOURCE_COMPONENT ? add_event(i, codes[i], arena) : PAPI_OK;
        if (result != PAPI_OK)
            give_up(&plan->events[i], arena, result);
    }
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

void components_read(void)
{
    bool readable = sets && !papi_io_lost_descriptor();
    if (readable)
        papi.uselocale(LC_GLOBAL_LOCALE);
    for (struct component_set *set = sets; set; set = set->next) {
        long long counts[SETTINGS_MAX_EVENTS];
        bool read = readable && set->event_count && papi.PAPI_read(set->handle, counts) == PAPI_OK;
        for (size_t i = 0; i < set->event_count; i++)
            values[set->events[i]] = to_value(read ? counts[i] : -1, read && set->is_floating[i]);
    }
}

struct value components_value(size_t event)
{
    return values[event];
}
