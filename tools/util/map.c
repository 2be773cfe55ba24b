#include "tools/util/map.h"

#include "tools/util/cli.h"

#define uthash_malloc(size) must_allocate(1, size)
#include <uthash.h>

/* In a large map each step along a chain is a cache miss, and uthash would allow ten. */
#undef HASH_BKT_CAPACITY_THRESH
#define HASH_BKT_CAPACITY_THRESH 6U

struct map_entry {
    UT_hash_handle hh;
    void *value;
    char key[];
};

/* NOLINTBEGIN: the checks would judge the bodies of uthash's macros. */
static struct map_entry *find(const struct map *map, const void *key, size_t size)
{
    struct map_entry *entry = NULL;
    HASH_FIND(hh, map->head, key, size, entry);
    return entry;
}

static struct map_entry *find_or_add(struct map *map, const void *key, size_t size)
{
    struct map_entry *entry = NULL;
    unsigned hash = 0;
    HASH_VALUE(key, size, hash);
    HASH_FIND_BYHASHVALUE(hh, map->head, key, size, hash, entry);
    if (!entry) {
        entry = must_allocate(1, sizeof(*entry) + size + 1);
        memcpy(entry->key, key, size);
        HASH_ADD_KEYPTR_BYHASHVALUE(hh, map->head, entry->key, size, hash, entry);
    }
    return entry;
}

static void *take(struct map *map, struct map_entry *entry)
{
    void *value = entry->value;
    HASH_DEL(map->head, entry);
    free(entry);
    return value;
}
/* NOLINTEND */

void *map_get(const struct map *map, const void *key, size_t size)
{
    struct map_entry *entry = find(map, key, size);
    return entry ? entry->value : NULL;
}

void **map_slot(struct map *map, const void *key, size_t size)
{
    return &find_or_add(map, key, size)->value;
}

const char *map_slot_key(void *const *slot)
{
    return (const char *)slot - offsetof(struct map_entry, value) + offsetof(struct map_entry, key);
}

void *map_take(struct map *map, const void *key, size_t size)
{
    struct map_entry *entry = find(map, key, size);
    return entry ? take(map, entry) : NULL;
}

const char *map_intern(struct map *map, const char *string)
{
    return find_or_add(map, string, strlen(string))->key;
}

void map_clear(struct map *map, void (*release)(void *value))
{
    struct map_entry *entry = map->head;
    HASH_CLEAR(hh, map->head);
    while (entry) {
        struct map_entry *next = entry->hh.next;
        if (release && entry->value)
            release(entry->value);
        free(entry);
        entry = next;
    }
}

struct map_entry *map_entry_next(const struct map_entry *entry)
{
    return entry->hh.next;
}

void *map_entry_value(const struct map_entry *entry)
{
    return entry->value;
}
