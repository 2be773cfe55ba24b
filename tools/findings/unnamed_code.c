/* What to do about a profile in which much of the code has no name. */
#include <stdlib.h>

#include "record/words.h"
#include "tools/findings/rule.h"
#include "tools/util/cli.h"

enum { FEWEST_SAMPLES = 20 };
#define LEAST_SHARE 0.2

struct unnamed {
    const char *library;
    int64_t samples;
};

struct unnamed_code {
    struct map by_library;
    int64_t all_samples;
};

static void add_thread(void *state, const struct thread *thread)
{
    struct unnamed_code *code = state;
    for (size_t i = 0; i < thread->part_count; i++) {
        const struct part *part = &thread->parts[i];
        if (part->breakdown != BREAKDOWN_PROFILE)
            continue;
        code->all_samples = add_saturating(code->all_samples, part->calls);
        if (part->label != part->library)
            continue;
        void **slot = map_slot(&code->by_library, part->library, strlen(part->library));
        if (!*slot)
            *slot = must_allocate(1, sizeof(struct unnamed));
        struct unnamed *unnamed = *slot;
        *unnamed = (struct unnamed){part->library, add_saturating(unnamed->samples, part->calls)};
    }
}

static void find(struct findings *findings, const struct evidence *evidence, void *state)
{
    (void)evidence;
    const struct unnamed_code *code = state;
    MAP_FOR_EACH (entry, &code->by_library) {
        const struct unnamed *unnamed = map_entry_value(entry);
        double share = (double)unnamed->samples / (double)code->all_samples;
        if (unnamed->samples < FEWEST_SAMPLES || share < LEAST_SHARE)
            continue;
        if (strcmp(unnamed->library, "[jit]") == 0)
            findings_add(findings, FINDING_NOTE, "unnamed_code",
                         "%s of the samples are in generated code. For its names, run java with "
                         "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, or node with "
                         "--perf-basic-prof.",
                         words_percent(share).text);
        else if (unnamed->library[0] != '[')
            findings_add(findings, FINDING_NOTE, "unnamed_code",
                         "%s of the samples are in code of %s that has no symbols. For its names, "
                         "install its debug symbols or do not strip it, and run again.",
                         words_percent(share).text, unnamed->library);
    }
}

static void release(void *state)
{
    map_clear(&((struct unnamed_code *)state)->by_library, free);
}

const struct rule unnamed_code_rule = {
    .find = find,
    .state_size = sizeof(struct unnamed_code),
    .observer = {.on_thread = add_thread},
    .release = release,
};
