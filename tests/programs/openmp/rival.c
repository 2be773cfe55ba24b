/* An OMPT tool that says when the runtime has chosen it. */
#include <stdio.h>

static int initialize(void)
{
    return puts("the rival is running") >= 0;
}

static void finalize(void)
{
}

__attribute__((visibility("default"))) void *ompt_start_tool(void);

void *ompt_start_tool(void)
{
    static void *tool[] = {initialize, finalize, NULL};
    return tool;
}
