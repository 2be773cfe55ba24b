#include "preload/calls/patterns.h"

#include "config/function_names.h"
#include "config/scan.h"
#include "preload/regions/symbols.h"
#include "preload/state/messages.h"
#include "preload/state/process.h"
#include "record/pattern_line.h"

struct pattern {
    struct pattern_line line;
    bool is_written;
};

static struct arena arena;
static struct pattern *patterns;
static size_t pattern_count;

static void note(struct pattern *pattern, enum pattern_match match, const char *function,
                 const char *module)
{
    if (match <= pattern->line.match || !pattern_matches(pattern->line.pattern, function))
        return;
    struct pattern_line line = {pattern->line.pattern, match, arena_strdup(&arena, function),
                                module ? arena_strdup(&arena, module) : NULL};
    if (line.function && (line.module || !module))
        *pattern = (struct pattern){.line = line};
}

bool patterns_prepare(void)
{
    const struct string_list *list = &run.settings.functions;
    if (list->count && !(patterns = arena_alloc(&arena, list->count * sizeof(*patterns))))
        return false;
    for (; pattern_count < list->count; pattern_count++) {
        const char *text = list->items[pattern_count];
        patterns[pattern_count].line.pattern = text;
        /* Programs import some of these under other names, such as `_setjmp` for `setjmp`. */
        if (function_refusal(text))
            note(&patterns[pattern_count], MATCH_REFUSED, text, NULL);
    }
    return true;
}

bool patterns_match(const char *name)
{
    for (size_t i = 0; i < pattern_count; i++) {
        if (pattern_matches(patterns[i].line.pattern, name))
            return true;
    }
    return false;
}

void patterns_note_import(const char *name, bool redirected)
{
    for (size_t i = 0; i < pattern_count; i++)
        note(&patterns[i], redirected ? MATCH_IMPORT : MATCH_REFUSED, name, NULL);
}

static bool any_is_below(enum pattern_match match)
{
    for (size_t i = 0; i < pattern_count; i++) {
        if (patterns[i].line.match < match)
            return true;
    }
    return false;
}

static bool note_definition(void *module, const char *name)
{
    for (size_t i = 0; i < pattern_count; i++)
        note(&patterns[i], MATCH_DEFINITION, name, module);
    return !any_is_below(MATCH_DEFINITION);
}

void patterns_note_definitions(const char *path, const char *module)
{
    if (any_is_below(MATCH_DEFINITION))
        symbols_find_function(path, note_definition, (void *)module);
}

void patterns_write(struct text *scratch)
{
    for (struct pattern *pattern = patterns; pattern < patterns + pattern_count; pattern++) {
        if (pattern->is_written)
            continue;
        struct text line = text_in(scratch->data, scratch->capacity);
        encode_pattern(&line, &process.self.owner, &pattern->line);
        record_file_append(&process.record, &line);
        pattern->is_written = true;
    }
}

void patterns_say_unmatched(void)
{
    static atomic_bool said;
    if (!any_is_below(MATCH_IMPORT) || atomic_exchange(&said, true))
        return;
    for (size_t i = 0; i < pattern_count; i++) {
        char message[512];
        struct text text = TEXT_IN(message);
        text_add(&text, "in ");
        text_add_printable(&text, process.program);
        text_add(&text, ", ");
        if (patterns[i].line.match != MATCH_IMPORT) {
            pattern_line_explain(&text, &patterns[i].line);
            messages_say(message);
        }
    }
}
