/* An OMPT tool that does nothing: with EMPTY_TOOL_LISTENS, in the callbacks that threadstat needs.
 */
#include <stdlib.h>

#include "base/array.h"

static void nothing(void)
{
}

static int initialize(void *(*lookup)(const char *name))
{
    /* A parallel region's begin, a change of task, an implicit task and a wait. */
    static const int events[] = {3, 6, 7, 16};
    int (*set_callback)(int event, void *callback) = lookup("ompt_set_callback");
    for (size_t i = 0; getenv("EMPTY_TOOL_LISTENS") && i < ARRAY_LENGTH(events); i++)
        set_callback(events[i], nothing);
    return 1;
}

__attribute__((visibility("default"))) void *ompt_start_tool(void);

void *ompt_start_tool(void)
{
    static void *tool[] = {initialize, nothing, NULL};
    return tool;
}
