#include "record/command.h"

#include <limits.h>
#include <string.h>

static const char *copy_program(struct arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    return arena_strndup(arena, name, strnlen(name, NAME_MAX));
}

struct command command_copy(struct arena *arena, char *const *arguments)
{
    size_t whole_size = 0;
    for (size_t i = 0; arguments[i] && whole_size <= LONGEST_COMMAND; i++)
        whole_size += strlen(arguments[i]) + 1;
    size_t size = whole_size < LONGEST_COMMAND ? whole_size : LONGEST_COMMAND;

    const char *original = arguments[0] ? arguments[0] : "";
    const char *program = copy_program(arena, original);
    char *words = arena_alloc(arena, size + 1);
    if (!program || !words)
        return (struct command){.program = "", .cut = true};
    for (size_t used = 0; used < size && *arguments; arguments++) {
        size_t length = strnlen(*arguments, size - used - 1);
        memcpy(words + used, *arguments, length);
        used += length + 1;
    }
    return (struct command){program, words, original, size, size < whole_size};
}
