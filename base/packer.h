/*
 * Values as text for an environment variable. One function describes a structure for both
 * directions, so writer and reader cannot disagree. Writing is async-signal-safe.
 */
#ifndef THREADSTAT_PACKER_H
#define THREADSTAT_PACKER_H

#include "base/arena.h"
#include "base/text.h"

/* To write, set `output`. To read, set `input`, and `arena` if there are strings or arrays. */
struct packer {
    struct text *output;
    const char *input;
    struct arena *arena;
    bool failed;
};

/* Each returns the value that it was given or that it read. A damaged input yields zeros. */
uint64_t pack_number(struct packer *packer, uint64_t number);
uint64_t pack_below(struct packer *packer, uint64_t number, uint64_t limit);
const char *pack_string(struct packer *packer, const char *string_or_null);
/* Packs the count and, when reading, makes room for that many items. */
void *pack_array(struct packer *packer, void *items, size_t *count, size_t item_size);

#define PACK(packer, field) ((field) = (__typeof__(field))pack_number(packer, (uint64_t)(field)))
#define PACK_BELOW(packer, field, limit) \
    ((field) = (__typeof__(field))pack_below(packer, (uint64_t)(field), limit))
#define PACK_STRING(packer, field) ((field) = pack_string(packer, field))
#define PACK_ARRAY(packer, items, count) \
    ((items) = pack_array(packer, items, &(count), sizeof(*(items))))

#endif
