/* Which row of the old side is which of the new. */
#include <stdlib.h>

#include "tools/cli.h"
#include "tools/diff/comparison.h"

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
    return a->line != b->line ? (a->line > b->line) - (a->line < b->line)
                              : strverscmp(a->key, b->key);
}

static void add_pair(struct comparison *comparison, struct map *paired, const struct subject *old,
                     const struct subject *new)
{
    const struct subject *named = new ? new : old;
    if (!named)
        return;
    *APPEND(comparison->pairs, comparison->pair_count) =
        (struct pair){named->kind, named->label, {old, new}};
    const uintptr_t addresses[SIDES] = {(uintptr_t)old, (uintptr_t) new};
    for (size_t side = 0; side < SIDES; side++)
        *map_slot(paired, &addresses[side], sizeof(addresses[side])) = paired;
}

static bool is_paired(const struct map *paired, const struct subject *subject)
{
    uintptr_t address = (uintptr_t)subject;
    return map_get(paired, &address, sizeof(address));
}

/* An edit moves lines, so a function's regions match in their order if their number is the same. */
static void match_by_function(struct comparison *comparison, struct map *paired)
{
    struct map functions = {0};
    for (size_t side = 0; side < SIDES; side++) {
        const struct repeats *repeats = &comparison->sides[side].repeats;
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

void comparison_match(struct comparison *comparison)
{
    const struct repeats *old = &comparison->sides[OLD].repeats;
    const struct repeats *new = &comparison->sides[NEW].repeats;
    struct map paired = {0};
    add_pair(comparison, &paired, old->subjects[0], new->subjects[0]);
    match_by_function(comparison, &paired);
    for (size_t i = 0; i < old->subject_count; i++) {
        const struct subject *subject = old->subjects[i];
        if (!is_paired(&paired, subject))
            add_pair(comparison, &paired, subject,
                     repeats_subject(new, subject->kind, subject->key));
    }
    for (size_t i = 0; i < new->subject_count; i++) {
        if (!is_paired(&paired, new->subjects[i]))
            add_pair(comparison, &paired, NULL, new->subjects[i]);
    }
    map_clear(&paired, NULL);
}
