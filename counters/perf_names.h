/* The event names that need no library: perf's, and the presets that equal one of them. */
#ifndef THREADSTAT_PERF_NAMES_H
#define THREADSTAT_PERF_NAMES_H

#include <stddef.h>

#include "counters/spec.h"

/* Takes any letter case, raw codes such as `r01c2`, and the modifiers `:u`, `:k` and `:uk`. */
bool perf_names_find(const char *name, struct event_recipe *recipe);

struct preset_equivalent {
    const char *preset;
    const char *perf_name;
    bool on_every_cpu; /* otherwise PAPI's own definition, where it has one, may be narrower */
};

const struct preset_equivalent *perf_names_equivalent(const char *preset);

/* The OS columns whose sum is this software event. Returns how many: at most two. */
size_t perf_names_os_columns(const struct counter_spec *spec, uint8_t *columns);

void perf_names_visit(name_visitor *visit, void *context);

/* For an unknown name in a form that perf has and we do not: what to write instead. Or NULL. */
const char *perf_names_explain_syntax(const char *name);

#endif
