/* The warning about a pattern of the `functions` setting that matched in no program of the run. */
#include <stdlib.h>

#include "record/fields.h"
#include "record/pattern_line.h"
#include "tools/findings/rule.h"
#include "tools/util/cli.h"

/* The best that a pattern has matched so far. */
struct best_match {
    enum pattern_match match;
    char explanation[1024];
};

static void note_line(void *by_pattern, const struct image *image, const struct json *json)
{
    (void)image;
    if (strcmp(json_text(json, FIELD_TYPE, ""), PATTERN_LINE_TYPE) != 0)
        return;
    struct pattern_line line = {json_text(json, FIELD_PATTERN, ""),
                                pattern_match_named(json_text(json, FIELD_PATTERN_MATCH, "")),
                                json_text(json, FIELD_PATTERN_FUNCTION, "?"),
                                json_text(json, FIELD_MODULE, "?")};
    if (line.match == MATCH_COUNT)
        return;
    void **slot = map_slot(by_pattern, line.pattern, strlen(line.pattern));
    struct best_match *best = *slot;
    if (best && best->match >= line.match)
        return;
    if (!best)
        best = *slot = must_allocate(1, sizeof(*best));
    best->match = line.match;
    struct text text = TEXT_IN(best->explanation);
    if (line.match != MATCH_IMPORT)
        pattern_line_explain(&text, &line);
}

static void find(struct findings *findings, const struct evidence *evidence, void *by_pattern)
{
    (void)evidence;
    MAP_FOR_EACH (entry, (const struct map *)by_pattern) {
        const struct best_match *best = map_entry_value(entry);
        if (best->match != MATCH_IMPORT)
            findings_add(findings, FINDING_WARNING, "unmatched_pattern", "%s.", best->explanation);
    }
}

static void release(void *by_pattern)
{
    map_clear(by_pattern, free);
}

const struct rule unmatched_patterns_rule = {
    .find = find,
    .state_size = sizeof(struct map),
    .observer = {.on_line = note_line},
    .release = release,
};
