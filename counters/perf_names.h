/* The event names that need no library: perf's, and the presets that equal one of them. */
#ifndef THREADSTAT_PERF_NAMES_H
#define THREADSTAT_PERF_NAMES_H

#include <stddef.h>

#include "counters/spec.h"

#define PERF_MODIFIERS "ukhGHpPIDSWebR"
#define PERF_MODIFIER_ADVICE \
    "its modifiers are wrong: perf has u, k, h, G, H, p, P, I, D, S, W, e and b"

/* Takes any letter case, raw codes such as `r01c2`, and modifiers after a colon. */
bool perf_names_find(const char *name, struct event_recipe *recipe);
/* Whether what comes before the first colon is such a name. */
bool perf_names_know_stem(const char *name);

/*
 * Applies letters such as `:uk` to each term. Those that only steer sampling or perf's own
 * scheduling change no count, and are passed over. Returns false if one is no modifier.
 */
bool perf_names_add_modifiers(const char *modifiers, struct event_recipe *recipe);

struct preset_equivalent {
    const char *preset;
    const char *perf_name;
    bool on_every_cpu; /* otherwise PAPI's own definition, where it has one, may be narrower */
};

const struct preset_equivalent *perf_names_equivalent(const char *preset);

/* The OS columns whose sum is this software event. Returns how many: at most two. */
size_t perf_names_os_columns(const struct counter_spec *spec, uint8_t *columns);

void perf_names_visit(name_visitor *visit, void *context);

#endif
