#include "preload/guard/workspace.h"

#include <stdatomic.h>

#include "base/arena.h"
#include "base/array.h"
#include "preload/guard/stack_switch.h"
#include "preload/guard/valgrind.h"

enum { STACK_SIZE = 256 * 1024, WORKSPACE_SIZE = STACK_SIZE + WORKSPACE_TEXT_SIZE };

static _Atomic(char *) idle[8];

static char *take(void)
{
    for (size_t i = 0; i < ARRAY_LENGTH(idle); i++) {
        char *workspace = idle[i] ? atomic_exchange(&idle[i], NULL) : NULL;
        if (workspace)
            return workspace;
    }
    char *workspace = pages_map_thinly(WORKSPACE_SIZE);
    /* Valgrind would take a switch from a nearby stack for a large, undefined frame. */
    if (workspace)
        valgrind_request(VALGRIND_KNOW_STACK, (intptr_t)workspace,
                         (intptr_t)workspace + STACK_SIZE);
    return workspace;
}

static void give_back(char *workspace)
{
    for (size_t i = 0; i < ARRAY_LENGTH(idle); i++) {
        char *none = NULL;
        if (atomic_compare_exchange_strong(&idle[i], &none, workspace))
            return;
    }
    pages_unmap(workspace, WORKSPACE_SIZE);
}

bool workspace_run(void (*job)(void *argument, struct text *scratch), void *argument)
{
    char *workspace = take();
    if (!workspace)
        return false;
    /* The stack grows down and the text up from the middle of one page, which serves most jobs. */
    char *middle = workspace + STACK_SIZE - 1024;
    struct text scratch = text_in(middle, WORKSPACE_TEXT_SIZE);
    /* Memcheck does not know the string functions of PAPI's own libc, and reports errors. */
    valgrind_request(VALGRIND_MUTE_THREAD, 1, 0);
    call_on_stack(argument, &scratch, job, middle);
    valgrind_request(VALGRIND_MUTE_THREAD, -1, 0);
    give_back(workspace);
    return true;
}
