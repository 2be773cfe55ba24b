#include "counters/trial.h"

#include "counters/kernel.h"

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
    int error = kernel_try_group(&(struct plan){0}, &group);
    return error == -EBUSY ? 0 : error;
}

struct trial trial_of_recipe(struct event_recipe *recipe, enum domain domain)
{
    for (struct event_recipe *part = recipe; part; part = part->other_core) {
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
