#include "config/settings.h"

#include <signal.h>

#include "config/scan.h"

static void pack_list(struct string_list *list, struct packer *packer)
{
    PACK_ARRAY(packer, list->items, list->count);
    for (size_t i = 0; i < list->count; i++)
        packer->failed |= !PACK_STRING(packer, list->items[i]);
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
    for (size_t i = 0; i < settings->event_count; i++) {
        packer->failed |= !PACK_STRING(packer, settings->events[i].name);
        PACK_STRING(packer, settings->events[i].group);
        PACK(packer, settings->events[i].together);
        pack_list(&settings->events[i].alternatives, packer);
    }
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
