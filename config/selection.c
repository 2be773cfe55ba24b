#include "config/selection.h"

#include <string.h>

#include "base/text.h"
#include "config/columns.h"
#include "config/scan.h"

enum progress { UNRESOLVED, RESOLVED, REFUSED };

struct definition {
    struct place place;
    const char *group;
    enum progress progress;
};

struct defined_event {
    const char *name;
    struct event_definition definition;
    struct place place;
    const char *group;
};

bool selection_start(struct selection *selection)
{
    struct settings *settings = selection->settings;
    struct arena *arena = selection->arena;
    settings->events = arena_alloc(arena, SETTINGS_MAX_EVENTS * sizeof(*settings->events));
    settings->metrics = arena_alloc(arena, SETTINGS_MAX_METRICS * sizeof(*settings->metrics));
    selection->definitions = arena_alloc(arena, SETTINGS_MAX_METRICS * sizeof(struct definition));
    return settings->events && settings->metrics && selection->definitions;
}

/* Returns the number of metrics if there is none of this name. */
static size_t find_metric(const struct settings *settings, const char *name)
{
    size_t index = 0;
    while (index < settings->metric_count && !spelling_same(settings->metrics[index].name, name))
        index++;
    return index;
}

/* Returns the request, with the name as it was first spelled, or NULL after a mistake. */
static struct event_request *require_event(struct selection *selection, const char *name,
                                           const char *group, struct place place)
{
    struct settings *settings = selection->settings;
    struct event_request *known = settings_find_event(settings, name);
    if (known)
        return known;
    if (strlen(name) > SETTINGS_MAX_NAME_LENGTH) {
        MISTAKE(selection->mistakes, place, "an event's name holds at most 255 characters: '", name,
                "'");
        return NULL;
    }
    if (settings->event_count == SETTINGS_MAX_EVENTS) {
        if (!selection->events_overflowed)
            MISTAKE(selection->mistakes, place, "the limit is 256 events: '", name,
                    "' and those after it are left out");
        selection->events_overflowed = true;
        return NULL;
    }
    struct event_request *added = &settings->events[settings->event_count++];
    *added = (struct event_request){.name = name, .group = group};
    return added;
}

void selection_add_event(struct selection *selection, const char *name, unsigned together,
                         const char *group, struct place place)
{
    int column = os_column_find(name);
    if (column >= 0) {
        selection->settings->os_columns_named |= 1U << column;
        return;
    }
    struct event_request *event = require_event(selection, name, group, place);
    if (event && !event->together)
        event->together = together;
}

/* `kind` is "metric" or "event". */
static const struct formula *parse(struct selection *selection, const char *kind, const char *name,
                                   const char *text, struct place place)
{
    struct formula_error error;
    const struct formula *formula = formula_parse(selection->arena, text, &error);
    if (!formula && !error.position) {
        selection->mistakes->out_of_memory = true;
    } else if (!formula) {
        char digits[24];
        struct text position = TEXT_IN(digits);
        text_add_unsigned(&position, error.position);
        MISTAKE(selection->mistakes, place, kind, " '", name, "': ", error.message,
                ", at position ", digits, " of '", text, "'");
    }
    return formula;
}

/* Returns whether the event is this file's to define: the first file that does so keeps it. */
static bool may_define(struct selection *selection, const char *name, const char *group,
                       struct place place)
{
    if (os_column_find(name) >= 0 || os_column_find_optional(name) >= 0) {
        MISTAKE(selection->mistakes, place, "event '", name,
                "' has the name of an OS column; give it another");
        return false;
    }
    for (size_t i = 0; i < selection->defined_count; i++) {
        const struct defined_event *other = &selection->defined[i];
        if (!spelling_same(other->name, name) || other->place.name == place.name)
            continue;
        if (other->group || !group)
            MISTAKE(selection->mistakes, place, "event '", name, "' is already defined in ",
                    other->place.name);
        return false;
    }
    return true;
}

void selection_define_event(struct selection *selection, const char *name,
                            struct event_definition definition, const char *group,
                            struct place place)
{
    if (selection->defined_count == SETTINGS_MAX_DEFINITIONS) {
        if (!selection->definitions_overflowed)
            MISTAKE(selection->mistakes, place, "the limit is 256 definitions: this one of '", name,
                    "' and those after it are left out");
        selection->definitions_overflowed = true;
        return;
    }
    if (!selection->defined)
        selection->defined = mistakes_check_memory(
            selection->mistakes,
            arena_alloc(selection->arena, SETTINGS_MAX_DEFINITIONS * sizeof(*selection->defined)));
    if (selection->defined && may_define(selection, name, group, place) &&
        parse(selection, "event", name, definition.formula, place))
        selection->defined[selection->defined_count++] =
            (struct defined_event){name, definition, place, group};
}

static void attach_definitions(struct selection *selection)
{
    for (size_t first = 0; first < selection->defined_count; first++) {
        const struct defined_event *defined = selection->defined;
        struct event_request *event = require_event(selection, defined[first].name,
                                                    defined[first].group, defined[first].place);
        if (!event || event->definitions)
            continue;
        event->defined_by_us = settings_find_group(defined[first].group);
        size_t most = selection->defined_count - first;
        event->definitions = mistakes_check_memory(
            selection->mistakes, arena_alloc(selection->arena, most * sizeof(*event->definitions)));
        for (size_t i = first; event->definitions && i < selection->defined_count; i++) {
            if (spelling_same(defined[i].name, event->name))
                event->definitions[event->definition_count++] = defined[i].definition;
        }
    }
}

void selection_add_metric(struct selection *selection, const char *name, const char *text,
                          const char *group, struct place place)
{
    struct settings *settings = selection->settings;
    size_t index = find_metric(settings, name);
    if (index == SETTINGS_MAX_METRICS) {
        if (!selection->metrics_overflowed)
            MISTAKE(selection->mistakes, place, "the limit is 128 metrics: '", name,
                    "' and those after it are left out");
        selection->metrics_overflowed = true;
        return;
    }
    struct definition *definition = &selection->definitions[index];
    if (index < settings->metric_count) {
        if ((definition->group || !group) && strcmp(settings->metrics[index].text, text) != 0)
            MISTAKE(selection->mistakes, place, "metric '", name, "' is already defined in ",
                    definition->place.name, " as '", settings->metrics[index].text, "'");
        return;
    }
    const struct formula *formula = parse(selection, "metric", name, text, place);
    if (formula) {
        settings->metrics[settings->metric_count++] = (struct metric){name, text, formula};
        *definition = (struct definition){place, group, UNRESOLVED};
    }
}

/* The definition of the metric that a name in a formula stands for, or NULL for a count. */
static const struct definition *find_used_metric(const struct selection *selection,
                                                 const char *input)
{
    const struct settings *settings = selection->settings;
    size_t index = find_metric(settings, input);
    if (index == settings->metric_count || os_column_find(input) >= 0 ||
        settings_find_event(settings, input))
        return NULL;
    return &selection->definitions[index];
}

/* Sets `replacement` unless the input may stay as it is. Returns false after a mistake. */
static bool resolve_input(struct selection *selection, size_t index, const char *input,
                          const char **replacement)
{
    const struct metric *metrics = selection->settings->metrics;
    const struct definition *definition = &selection->definitions[index];
    const struct definition *used = find_used_metric(selection, input);
    char *text;
    if (used && used->progress == REFUSED) {
        MISTAKE(selection->mistakes, definition->place, "metric '", metrics[index].name,
                "' needs '", input, "', which has a mistake");
        return false;
    }
    if (used) {
        text = arena_printf(selection->arena, "(%s)", metrics[used - selection->definitions].text);
    } else {
        int column = os_column_find(input);
        const struct event_request *event =
            column >= 0 ? NULL
                        : require_event(selection, input, definition->group, definition->place);
        const char *name = column >= 0 ? os_columns[column].name : event ? event->name : NULL;
        if (!name || strcmp(name, input) == 0)
            return name != NULL;
        text = arena_printf(selection->arena, strchr(name, '"') ? "{%s}" : "\"%s\"", name);
    }
    *replacement = text;
    return mistakes_check_memory(selection->mistakes, text);
}

static bool resolve(struct selection *selection, size_t index)
{
    struct metric *metric = &selection->settings->metrics[index];
    struct place place = selection->definitions[index].place;
    if (os_column_find(metric->name) >= 0 ||
        settings_find_event(selection->settings, metric->name)) {
        MISTAKE(selection->mistakes, place, "metric '", metric->name,
                "' has the name of a count; give it another");
        return false;
    }
    const char *replacements[FORMULA_MAX_INPUTS] = {0};
    bool changes = false;
    for (size_t i = 0; i < formula_input_count(metric->formula); i++) {
        if (!resolve_input(selection, index, formula_input_name(metric->formula, i),
                           &replacements[i]))
            return false;
        changes |= replacements[i] != NULL;
    }
    if (!changes)
        return true;

    char buffer[FORMULA_MAX_LENGTH + 2]; /* one too many, for the parser to refuse */
    struct text text = TEXT_IN(buffer);
    formula_substitute(metric->formula, replacements, &text);
    metric->text =
        mistakes_check_memory(selection->mistakes, arena_strdup(selection->arena, buffer));
    metric->formula =
        metric->text ? parse(selection, "metric", metric->name, metric->text, place) : NULL;
    return metric->formula != NULL;
}

static bool waits_for_another(const struct selection *selection, const struct formula *formula)
{
    for (size_t i = 0; i < formula_input_count(formula); i++) {
        const struct definition *used = find_used_metric(selection, formula_input_name(formula, i));
        if (used && used->progress == UNRESOLVED)
            return true;
    }
    return false;
}

void selection_finish(struct selection *selection)
{
    struct settings *settings = selection->settings;
    attach_definitions(selection);
    for (bool advanced = true; advanced;) {
        advanced = false;
        for (size_t i = 0; i < settings->metric_count; i++) {
            struct definition *definition = &selection->definitions[i];
            if (definition->progress != UNRESOLVED ||
                waits_for_another(selection, settings->metrics[i].formula))
                continue;
            definition->progress = resolve(selection, i) ? RESOLVED : REFUSED;
            advanced = true;
        }
    }
    size_t kept = 0;
    for (size_t i = 0; i < settings->metric_count; i++) {
        if (selection->definitions[i].progress == RESOLVED)
            settings->metrics[kept++] = settings->metrics[i];
        else if (selection->definitions[i].progress == UNRESOLVED)
            MISTAKE(selection->mistakes, selection->definitions[i].place, "metric '",
                    settings->metrics[i].name, "' is defined in a circle");
    }
    settings->metric_count = kept;
}
