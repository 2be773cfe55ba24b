#include "config/settings.h"

#include <signal.h>

#include "base/spelling.h"
#include "config/scan.h"

static void pack_list(struct string_list *list, struct packer *packer)
{
    PACK_ARRAY(packer, list->items, list->count);
    for (size_t i = 0; i < list->count; i++)
        packer->failed |= !PACK_STRING(packer, list->items[i]);
}

static void pack_event(struct event_request *event, struct packer *packer)
{
    packer->failed |= !PACK_STRING(packer, event->name);
    PACK_STRING(packer, event->group);
    PACK(packer, event->together);
    PACK(packer, event->defined_by_us);
    PACK_ARRAY(packer, event->definitions, event->definition_count);
    for (size_t i = 0; i < event->definition_count; i++) {
        PACK_STRING(packer, event->definitions[i].cpus);
        packer->failed |= !PACK_STRING(packer, event->definitions[i].formula);
    }
}

static void pack_metric(struct metric *metric, struct packer *packer)
{
    struct formula_error error;
    packer->failed |= !PACK_STRING(packer, metric->name);
    packer->failed |= !PACK_STRING(packer, metric->text);
    if (!packer->failed && !metric->formula)
        packer->failed = !(metric->formula = formula_parse(packer->arena, metric->text, &error));
}

void settings_pack(struct settings *settings, struct packer *packer)
{
    PACK_ARRAY(packer, settings->events, settings->event_count);
    for (size_t i = 0; i < settings->event_count; i++)
        pack_event(&settings->events[i], packer);
    PACK_ARRAY(packer, settings->metrics, settings->metric_count);
    for (size_t i = 0; i < settings->metric_count; i++)
        pack_metric(&settings->metrics[i], packer);
    packer->failed |= settings->event_count > SETTINGS_MAX_EVENTS ||
                      settings->metric_count > SETTINGS_MAX_METRICS;
    PACK(packer, settings->os_columns_named);
    PACK(packer, settings->engine);
    PACK(packer, settings->domain);
    PACK(packer, settings->collector);
    PACK_STRING(packer, settings->output);
    packer->failed |= !PACK_STRING(packer, settings->summary);
    PACK(packer, settings->max_size_bytes);
    pack_list(&settings->include, packer);
    pack_list(&settings->exclude, packer);
    PACK(packer, settings->interval_ns);
    PACK(packer, settings->delay_ns);
    PACK_BELOW(packer, settings->signal, NSIG);
    PACK(packer, settings->openmp);
    PACK(packer, settings->mpi);
    pack_list(&settings->functions, packer);
    PACK_STRING(packer, settings->profile);
    PACK_STRING(packer, settings->watcher);
}

struct event_request *settings_find_event(const struct settings *settings, const char *name)
{
    for (size_t i = 0; i < settings->event_count; i++) {
        if (spelling_same(settings->events[i].name, name))
            return &settings->events[i];
    }
    return NULL;
}

static bool mentions_preset(const char *text)
{
    while (*text && !skip_prefix(text, "PAPI_"))
        text++;
    return *text;
}

bool settings_use_presets(const struct settings *settings)
{
    for (size_t i = 0; i < settings->event_count; i++) {
        const struct event_request *event = &settings->events[i];
        if (!event->definition_count && mentions_preset(event->name))
            return true;
        for (size_t d = 0; d < event->definition_count; d++) {
            if (mentions_preset(event->definitions[d].formula))
                return true;
        }
    }
    return false;
}

static bool any_matches(const struct string_list *patterns, const char *program)
{
    for (size_t i = 0; i < patterns->count; i++) {
        if (pattern_matches(patterns->items[i], program))
            return true;
    }
    return false;
}

bool settings_choose_program(const struct settings *settings, const char *program)
{
    return (!settings->include.count || any_matches(&settings->include, program)) &&
           !any_matches(&settings->exclude, program);
}
