#include "counters/trial.h"

#include "counters/kernel.h"
#include "counters/machine.h"

/* Without the kernel these would read zero, whatever happened. */
static bool happens_only_in_kernel(const struct counter_spec *spec)
{
    enum { CGROUP_SWITCHES = 11 };
    return spec->type == PERF_TYPE_TRACEPOINT || counter_spec_is_software(spec, CGROUP_SWITCHES) ||
           counter_spec_is_software(spec, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
           counter_spec_is_software(spec, PERF_COUNT_SW_CPU_MIGRATIONS);
}

static void choose_domain(struct counter_spec *spec, bool given, enum domain domain)
{
    if (spec->not_cpu_pmu) {
        spec->exclude_user = spec->exclude_kernel = false;
        return;
    }
    if (given && !happens_only_in_kernel(spec) && !counter_spec_is_clock(spec))
        return;
    spec->exclude_user = false;
    /* The clocks run on in the kernel whatever is asked, and asking for less needs no privilege. */
    bool has_modes = counter_spec_is_hardware(spec) || spec->type == PERF_TYPE_BREAKPOINT;
    spec->exclude_kernel = has_modes ? domain == DOMAIN_USER : counter_spec_is_clock(spec);
}

/*
 * Every kernel has the usual software events, so only the permission is in question. The dummy
 * event answers that, while opening and closing a real one makes the kernel patch its own code.
 */
static int try_counter(struct counter_spec *spec)
{
    enum { NOT_TRIED = 1 };
    static int software_errors[] = {NOT_TRIED, NOT_TRIED}; /* with the kernel, and without */
    if (spec->type != PERF_TYPE_SOFTWARE || spec->config > PERF_COUNT_SW_DUMMY)
        return kernel_try_counter(spec);
    int *error = &software_errors[spec->exclude_kernel];
    if (*error == NOT_TRIED) {
        struct counter_spec dummy = {PERF_TYPE_SOFTWARE, .exclude_kernel = spec->exclude_kernel,
                                     .config = PERF_COUNT_SW_DUMMY};
        *error = kernel_try_counter(&dummy);
    }
    return *error;
}

/* Those behind a leader open only in its group. */
static int try_behind_leader(const struct event_recipe *recipe)
{
    struct event_recipe copy = *recipe;
    struct plan_group group = {.counters = copy.terms, .counter_count = copy.term_count};
    int error = kernel_try_group(&group);
    return error == -EBUSY ? 0 : error;
}

/* A generic term is counted on the same kind of core as the native ones beside it. */
static void follow_natives(struct event_recipe *part)
{
    uint64_t pmu = part->core_type;
    for (size_t i = 0; i < part->term_count && !pmu; i++)
        pmu = counter_spec_is_hardware(&part->terms[i]) ? counter_spec_pmu(&part->terms[i]) : 0;
    if (!pmu || !machine_core_kind(machine_pmu(), (uint32_t)pmu))
        return;
    for (size_t i = 0; i < part->term_count; i++) {
        if (counter_spec_is_generic(&part->terms[i]) && !counter_spec_pmu(&part->terms[i]))
            part->terms[i].config |= pmu << GENERIC_PMU_SHIFT;
    }
}

struct trial trial_of_recipe(struct event_recipe *recipe, enum domain domain)
{
    for (struct event_recipe *part = recipe; part; part = part->other_core) {
        follow_natives(part);
        bool has_leader = part->terms[0].leads_group;
        for (size_t i = 0; i < part->term_count; i++) {
            struct counter_spec *spec = &part->terms[i];
            choose_domain(spec, part->domain_given, domain);
            spec->exclude_guest = part->terms[0].exclude_guest;
            int error = has_leader && i ? 0 : try_counter(spec);
            if (error)
                return (struct trial){error, spec};
        }
        int error = has_leader ? try_behind_leader(part) : 0;
        if (error)
            return (struct trial){error, &part->terms[part->term_count - 1]};
    }
    return (struct trial){0};
}

static bool is_for_any_core(const struct event_recipe *recipe)
{
    for (size_t i = 0; i < recipe->term_count; i++) {
        if (!counter_spec_is_generic(&recipe->terms[i]) || counter_spec_pmu(&recipe->terms[i]))
            return false;
    }
    return !recipe->other_core && !recipe->core_type;
}

bool trial_spread_over_cores(struct event_recipe *recipe, enum domain domain, struct arena *arena)
{
    if (!is_for_any_core(recipe))
        return false;
    const struct machine_pmu *pmu = machine_pmu();
    struct event_recipe *parts = NULL;
    for (size_t kind = pmu->core_type_count; kind--;) {
        struct event_recipe *part = arena_alloc(arena, sizeof(*part));
        if (!part)
            return false;
        *part = *recipe;
        for (size_t i = 0; i < part->term_count; i++)
            part->terms[i].config |= (uint64_t)pmu->core_types[kind] << GENERIC_PMU_SHIFT;
        if (!trial_of_recipe(part, domain).error) {
            part->other_core = parts;
            parts = part;
        }
    }
    if (parts)
        *recipe = *parts;
    return parts;
}

/*
 * We may be on another kind of core than the group's, and must not move the program's thread to
 * find out whether it runs there. But each kind's PMU refuses to open a group that it could not
 * hold. So the trial takes a further counter, in place of the one that the NMI watchdog holds.
 */
static int try_beside_watchdog(const struct plan_group *group)
{
    struct counter_spec counters[GROUP_MAX_COUNTERS];
    struct plan_group larger = {.counters = counters, .counter_count = group->counter_count};
    memcpy(counters, group->counters, group->counter_count * sizeof(*counters));
    if (larger.counter_count < GROUP_MAX_COUNTERS && machine_has_watchdog())
        counters[larger.counter_count++] = counter_spec_generic(
            PERF_COUNT_HW_CPU_CYCLES,
            group->core_kind ? machine_pmu()->core_types[group->core_kind - 1] : 0);
    int error = kernel_try_group(&larger);
    return error && error != -EBUSY ? -EBUSY : 0;
}

int trial_of_group(const struct plan_group *group)
{
    int error = kernel_try_group(group);
    if (error && error != -EBUSY)
        return error;
    bool is_hardware = group_any_counter(group, counter_spec_is_hardware);
    return is_hardware && machine_pmu()->core_type_count ? try_beside_watchdog(group) : error;
}
