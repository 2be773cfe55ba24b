/* Which row of the old side is which of the new. */
#include <stdlib.h>

#include "tools/diff/comparison.h"
#include "tools/util/cli.h"

/* The OpenMP regions of one function. */
struct siblings {
    const struct subject **subjects[SIDES];
    size_t counts[SIDES];
};

static void free_siblings(void *value)
{
    struct siblings *siblings = value;
    free(siblings->subjects[OLD]);
    free(siblings->subjects[NEW]);
    free(siblings);
}

static int compare_lines(const void *left, const void *right)
{
    const struct subject *a = *(const struct subject *const *)left;
    const struct subject *b = *(const struct subject *const *)right;
    return a->line != b->line ? COMPARE(a->line, b->line) : strverscmp(a->key, b->key);
}

/* Takes over `label`, for the pair that was added last. */
static void relabel(struct comparison *comparison, char *label)
{
    comparison->pairs[comparison->pair_count - 1].label = map_intern(&comparison->labels, label);
    free(label);
}

/* `paired` says, for each side, which of its subjects have a pair. */
static void add_pair(struct comparison *comparison, bool *const paired[SIDES],
                     const struct subject *old, const struct subject *new)
{
    const struct subject *named = new ? new : old;
    if (!named)
        return;
    /* To a side that took no samples, every function would look new. */
    if (named->kind == SUBJECT_FUNCTION &&
        !(comparison->sides[OLD]->profiled && comparison->sides[NEW]->profiled))
        return;
    *APPEND(comparison->pairs, comparison->pair_count) =
        (struct pair){named->kind, named->label, {old, new}};
    if (named->kind == SUBJECT_FUNCTION && strcmp(named->label, named->qualifier) != 0)
        relabel(comparison, must_format("%s (%s)", named->label, named->qualifier));
    if (old)
        paired[OLD][old->index] = true;
    if (new)
        paired[NEW][new->index] = true;
}

/* An edit moves lines, so a function's regions match in their order if their number is the same. */
static void match_by_function(struct comparison *comparison, bool *const paired[SIDES])
{
    struct map functions = {0};
    for (size_t side = 0; side < SIDES; side++) {
        const struct repeats *repeats = &comparison->sides[side]->repeats;
        for (size_t i = 0; i < repeats->subject_count; i++) {
            const struct subject *subject = repeats->subjects[i];
            if (!subject->function)
                continue;
            void **slot = map_slot(&functions, subject->function, strlen(subject->function));
            if (!*slot)
                *slot = must_allocate(1, sizeof(struct siblings));
            struct siblings *siblings = *slot;
            *APPEND(siblings->subjects[side], siblings->counts[side]) = subject;
        }
    }
    MAP_FOR_EACH (entry, &functions) {
        struct siblings *siblings = map_entry_value(entry);
        if (siblings->counts[OLD] != siblings->counts[NEW])
            continue;
        for (size_t side = 0; side < SIDES; side++)
            qsort(siblings->subjects[side], siblings->counts[side], sizeof(void *), compare_lines);
        for (size_t i = 0; i < siblings->counts[OLD]; i++)
            add_pair(comparison, paired, siblings->subjects[OLD][i], siblings->subjects[NEW][i]);
    }
    map_clear(&functions, free_siblings);
}

/* The row that is named after a side's program, unless the other side has that row too. */
static const struct subject *own_program_row(const struct comparison *comparison, size_t side)
{
    const char *path = comparison->sides[side]->catalog.chosen[0]->program;
    const char *program = path ? basename(path) : NULL;
    if (!program || repeats_subject(&comparison->sides[1 - side]->repeats, SUBJECT_ROW, program))
        return NULL;
    return repeats_subject(&comparison->sides[side]->repeats, SUBJECT_ROW, program);
}

/* Two builds of a program are often `app-old` and `app-new`, and name their main threads so. */
static void match_programs(struct comparison *comparison, bool *const paired[SIDES])
{
    const struct subject *rows[SIDES] = {own_program_row(comparison, OLD),
                                         own_program_row(comparison, NEW)};
    if (!rows[OLD] || !rows[NEW])
        return;
    add_pair(comparison, paired, rows[OLD], rows[NEW]);
    relabel(comparison, must_format("%s -> %s", rows[OLD]->label, rows[NEW]->label));
}

void comparison_match(struct comparison *comparison)
{
    const struct repeats *old = &comparison->sides[OLD]->repeats;
    const struct repeats *new = &comparison->sides[NEW]->repeats;
    bool *const paired[SIDES] = {must_allocate(old->subject_count, sizeof(bool)),
                                 must_allocate(new->subject_count, sizeof(bool))};
    add_pair(comparison, paired, old->subjects[0], new->subjects[0]);
    match_by_function(comparison, paired);
    match_programs(comparison, paired);
    for (size_t i = 0; i < old->subject_count; i++) {
        const struct subject *subject = old->subjects[i];
        if (!paired[OLD][i])
            add_pair(comparison, paired, subject, repeats_counterpart(new, subject));
    }
    for (size_t i = 0; i < new->subject_count; i++) {
        if (!paired[NEW][i])
            add_pair(comparison, paired, NULL, new->subjects[i]);
    }
    free(paired[OLD]);
    free(paired[NEW]);
}
