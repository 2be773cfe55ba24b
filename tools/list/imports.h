/* What a program imports, from its files alone. None of its code runs. */
#ifndef THREADSTAT_LIST_IMPORTS_H
#define THREADSTAT_LIST_IMPORTS_H

#include <stdbool.h>
#include <stddef.h>

struct imported_function {
    char *name;
    bool is_own; /* the file defines it too, but calls it as it would another's */
};

struct imported_functions {
    struct imported_function *items; /* in order of their names, and each once */
    size_t count;
};

/* The path itself, and the libraries that are loaded with it. NULL after a message. */
char **imports_find_files(const char *path, size_t *count);

/* A file that cannot be read has none. */
struct imported_functions imports_of_file(const char *path);
void imports_release(struct imported_functions *functions);

#endif
