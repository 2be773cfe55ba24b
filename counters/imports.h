/* Redirecting the calls that one loaded library makes to others. */
#ifndef THREADSTAT_IMPORTS_H
#define THREADSTAT_IMPORTS_H

#include <link.h>
#include <stdbool.h>
#include <stddef.h>

struct redirection {
    const char *name;
    void *replacement;
    bool essential;
};

/*
 * `library` is a handle that was opened with RTLD_NOW. Returns whether it imports all the essential
 * names. There may be up to 32.
 */
bool imports_redirect(void *library, const struct redirection *redirections, size_t count);

/* NULL if it has none. Only for a shared library, whose header is at its load address. */
const Elf64_Phdr *imports_find_segment(const struct link_map *map, uint32_t type);

#endif
