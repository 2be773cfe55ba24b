/* A hash map from bytes to pointers, in order of insertion. Zero-initialise to start. */
#ifndef THREADSTAT_MAP_H
#define THREADSTAT_MAP_H

#include <stddef.h>

struct map {
    struct map_entry *head;
};

/* The key's value, or NULL. */
void *map_get(const struct map *map, const void *key, size_t size);
/* Where the key's value is kept. A new key is copied, and starts with NULL. */
void **map_slot(struct map *map, const void *key, size_t size);
/* The map's copy of a slot's key, with a NUL behind it. */
const char *map_slot_key(void *const *slot);
/* Removes the key, and returns its value or NULL. */
void *map_take(struct map *map, const void *key, size_t size);
/* The map's own copy of the string, so that equal strings have one address. */
const char *map_intern(struct map *map, const char *string);
/* `release`, if not NULL, gets each value. */
void map_clear(struct map *map, void (*release)(void *value));

struct map_entry *map_entry_next(const struct map_entry *entry);
void *map_entry_value(const struct map_entry *entry);
#define MAP_FOR_EACH(entry, map) \
    for (struct map_entry * (entry) = (map)->head; (entry); (entry) = map_entry_next(entry))

#endif
