#include "base/environment.h"

#include <string.h>

const char *environment_entry_value(const char *entry, const char *name)
{
    if (entry[0] != name[0])
        return NULL;
    size_t length = strlen(name);
    return strncmp(entry, name, length) == 0 && entry[length] == '=' ? entry + length + 1 : NULL;
}

const char *environment_get(char *const *environment, const char *name)
{
    for (; environment && *environment; environment++) {
        const char *value = environment_entry_value(*environment, name);
        if (value)
            return value;
    }
    return NULL;
}

size_t environment_count(char *const *environment)
{
    size_t count = 0;
    while (environment && environment[count])
        count++;
    return count;
}
