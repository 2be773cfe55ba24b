#include "record/format.h"

#include <string.h>

/* Arrays of characters, since the loader would have to relocate pointers in every process. */
enum { NAME_SIZE = 16 };

static const char type_names[LINE_TYPE_COUNT][NAME_SIZE] = {
    [LINE_PROCESS] = "process",       [LINE_THREAD] = "thread", [LINE_SAMPLE] = "sample",
    [LINE_REGION] = "region",         [LINE_EXIT] = "exit",     [LINE_COMMAND] = "command",
    [LINE_UNMEASURED] = "unmeasured", [LINE_WAITS] = "waits",   [LINE_PROFILE] = "profile",
};

static const char ending_names[ENDING_COUNT][NAME_SIZE] = {
    [ENDING_UNKNOWN] = "unfinished", [ENDING_EXIT] = "exit",       [ENDING_SIGNAL] = "signal",
    [ENDING_EXEC] = "exec",          [ENDING_SANDBOX] = "sandbox", [ENDING_GONE] = "gone",
    [ENDING_DETACHED] = "detached",
};

static const char account_names[ACCOUNT_COUNT][NAME_SIZE] = {
    [ACCOUNT_STARTUP] = "startup",
    [ACCOUNT_OVERHEAD] = "overhead",
    [ACCOUNT_EXCLUDED] = "excluded",
    [ACCOUNT_UNATTRIBUTED] = "unattributed",
};

const char *line_type_name(enum line_type type)
{
    return type_names[type];
}

const char *ending_name(enum ending_kind kind)
{
    return ending_names[kind];
}

const char *account_name(enum account account)
{
    return account_names[account];
}

/* Returns the index, or 0 if the name is not there. */
static unsigned find_name(const char (*names)[NAME_SIZE], unsigned count, const char *name)
{
    for (unsigned i = 1; i < count; i++) {
        if (strcmp(names[i], name) == 0)
            return i;
    }
    return 0;
}

enum line_type line_type_named(const char *name)
{
    return find_name(type_names, LINE_TYPE_COUNT, name);
}

enum ending_kind ending_named(const char *name)
{
    return find_name(ending_names, ENDING_COUNT, name);
}
