#include "base/spelling.h"

#include <string.h>

#include "base/array.h"

static int lower(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

bool spelling_same(const char *a, const char *b)
{
    for (; *a && lower(*a) == lower(*b); a++, b++)
        ;
    return *a == *b;
}

bool spelling_starts_with(const char *name, const char *prefix)
{
    for (; *prefix && lower(*name) == lower(*prefix); name++, prefix++)
        ;
    return !*prefix;
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

void spelling_offer(struct spelling *spelling, const char *known)
{
    size_t known_length = strlen(known);
    size_t typed_length = strlen(spelling->typed);
    size_t edits[sizeof(spelling->nearest)];
    if (known_length >= ARRAY_LENGTH(edits) || typed_length >= ARRAY_LENGTH(edits))
        return;

    /* Levenshtein's distance, one row at a time. */
    for (size_t k = 0; k <= known_length; k++)
        edits[k] = k;
    for (size_t t = 1; t <= typed_length; t++) {
        size_t diagonal = edits[0];
        edits[0] = t;
        for (size_t k = 1; k <= known_length; k++) {
            size_t replaced = diagonal + (lower(spelling->typed[t - 1]) != lower(known[k - 1]));
            diagonal = edits[k];
            edits[k] = smaller(replaced, smaller(edits[k], edits[k - 1]) + 1);
        }
    }
    size_t distance = edits[known_length];
    if (distance <= typed_length / 3 + 1 &&
        (!spelling->nearest[0] || distance < spelling->distance)) {
        spelling->distance = distance;
        memcpy(spelling->nearest, known, known_length + 1);
    }
}
