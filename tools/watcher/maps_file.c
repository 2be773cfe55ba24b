#include "tools/watcher/maps_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/util/cli.h"

/* A line is `start-end rights offset device inode path`. */
static bool parse_line(char *text, struct maps_line *line)
{
    char *rest = text;
    text[strcspn(text, "\n")] = '\0';
    line->start = strtoull(rest, &rest, 16);
    line->end = *rest ? strtoull(rest + 1, &rest, 16) : 0;
    if (strnlen(rest, strlen(" r-xp ")) < strlen(" r-xp "))
        return false;
    line->is_code = rest[3] == 'x';
    line->offset = strtoull(rest + strlen(" r-xp "), &rest, 16);
    rest += strspn(rest, " ");
    line->inode = strtoull(rest + strcspn(rest, " "), &rest, 10);
    line->path = rest + strspn(rest, " ");
    return true;
}

void maps_file_visit(pid_t pid, void (*visit)(void *context, const struct maps_line *line),
                     void *context)
{
    char *path = must_format("/proc/%d/maps", pid);
    FILE *stream = fopen(path, "re");
    free(path);
    if (!stream)
        return;
    char *text = NULL;
    size_t capacity = 0;
    struct maps_line line;
    while (getline(&text, &capacity, stream) > 0) {
        if (parse_line(text, &line))
            visit(context, &line);
    }
    free(text);
    fclose(stream);
}
