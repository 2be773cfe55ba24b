#include "preload/guard/workspace.h"

#include <stdatomic.h>

#include "base/arena.h"
#include "base/array.h"
#include "preload/guard/valgrind.h"

enum { STACK_SIZE = 256 * 1024, WORKSPACE_SIZE = STACK_SIZE + WORKSPACE_TEXT_SIZE };

static _Atomic(char *) idle[8];

/* swapcontext would cost two system calls, and makes sanitizers print a warning. */
void call_on_stack(void *argument, struct text *scratch, void (*job)(void *, struct text *),
                   char *stack_top);
__asm__(".pushsection .text\n"
        ".globl call_on_stack\n"
        ".hidden call_on_stack\n"
        ".type call_on_stack, %function\n"
        ".p2align 4\n"
        "call_on_stack:\n"
        ".cfi_startproc\n"
#if defined(__x86_64__)
        "push %rbp\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset %rbp, -16\n"
        "mov %rsp, %rbp\n"
        ".cfi_def_cfa_register %rbp\n"
        "mov %rcx, %rsp\n"
        "call *%rdx\n"
        "leave\n"
        ".cfi_def_cfa %rsp, 8\n"
#else
        "stp x29, x30, [sp, #-16]!\n"
        "mov x29, sp\n"
        ".cfi_def_cfa x29, 16\n"
        ".cfi_offset x29, -16\n"
        ".cfi_offset x30, -8\n"
        "mov sp, x3\n"
        "blr x2\n"
        "mov sp, x29\n"
        "ldp x29, x30, [sp], #16\n"
#endif
        "ret\n"
        ".cfi_endproc\n"
        ".size call_on_stack, . - call_on_stack\n"
        ".popsection\n");

static char *take(void)
{
    for (size_t i = 0; i < ARRAY_LENGTH(idle); i++) {
        char *workspace = idle[i] ? atomic_exchange(&idle[i], NULL) : NULL;
        if (workspace)
            return workspace;
    }
    char *workspace = pages_map_thinly(WORKSPACE_SIZE);
    /* Or Valgrind takes the change from a nearby stack for a frame, and all between for undefined.
     */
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
    /* Memcheck does not know the string functions of PAPI's own libc, and would fail the program.
     */
    valgrind_request(VALGRIND_MUTE_THREAD, 1, 0);
    call_on_stack(argument, &scratch, job, middle);
    valgrind_request(VALGRIND_MUTE_THREAD, -1, 0);
    give_back(workspace);
    return true;
}
