#include "tools/compare/environment.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/run/shim.h"
#include "tools/util/cli.h"

struct saved_environment environment_save(void)
{
    char **entries = NULL;
    size_t count = 0;
    for (char **entry = environ; entry && *entry; entry++)
        *APPEND(entries, count) = must_copy(*entry);
    *APPEND(entries, count) = NULL;
    return (struct saved_environment){entries};
}

void environment_restore(const struct saved_environment *saved)
{
    clearenv();
    for (char **entry = saved->entries; *entry; entry++) {
        const char *equals = strchr(*entry, '=');
        if (!equals || equals == *entry)
            continue;
        char *name = must_exist(strndup(*entry, (size_t)(equals - *entry)));
        must_set_variable(name, equals + 1);
        free(name);
    }
}

void environment_release(struct saved_environment *saved)
{
    for (char **entry = saved->entries; entry && *entry; entry++)
        free(*entry);
    free(saved->entries);
}
