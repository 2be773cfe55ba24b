/* Names for addresses in modules. Nothing is fetched from a network. */
#ifndef THREADSTAT_SYMBOLS_H
#define THREADSTAT_SYMBOLS_H

#include <stdbool.h>
#include <stdint.h>

#include "tools/util/map.h"

struct address {
    const char *module;
    int64_t offset;
    const char *build_id;   /* NULL if unknown */
    bool is_region;         /* else a thread's start routine */
    bool on_this_host;      /* else our file of that name may be another one */
    int64_t loaded_unix_ns; /* a file that changed later is not the one that ran */
};

struct symbol {
    const char *label;    /* `solve`, `solve (heat.c:42)` for a region, or `app+0x1c40` */
    const char *function; /* NULL if unknown */
    int line;             /* 0 if unknown */
};

/* Zero-initialise to start. */
struct symbols {
    struct map known;
};

/*
 * A module's file name, the same in every run: runtimes unpack libraries under random names, whose
 * numbers become `*`. Free the result.
 */
char *symbols_file_name(const char *path);

/* The result lives as long as `symbols`. */
struct symbol symbols_find(struct symbols *symbols, const struct address *address);
/* Keep the names found so far beside a record, so that they outlive a rebuild of the program. */
void symbols_save(const struct symbols *symbols, const char *path);
void symbols_load(struct symbols *symbols, const char *path);
void symbols_release(struct symbols *symbols);

#endif
