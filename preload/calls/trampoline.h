/*
 * The machine code between a caller and a function whose prototype we do not know.
 *
 * A redirected import leads to a numbered stub, which saves the argument registers and calls
 * `crossing_enter`. To see the function return, the caller's return address is then taken off the
 * stack, and a thunk calls the function in its place. So arguments on the stack stay where they
 * are, and calls and returns stay paired, as a shadow stack demands.
 *
 * Each return address has a thunk of its own for good, whose unwinding information points to that
 * address in `trampoline_returns`. So the way back needs no state, and no exception, longjmp or
 * change of stacks can lose it.
 */
#ifndef THREADSTAT_TRAMPOLINE_H
#define THREADSTAT_TRAMPOLINE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define IMPORT_STUB_COUNT 8192
#define IMPORT_STUB_SIZE 16
#define THUNK_COUNT 16384
#if defined(__x86_64__)
#define THUNK_SIZE 16
#else
#define THUNK_SIZE 32
#endif

/* What the trampoline has put on the stack, just below the caller's own frame. */
struct crossing {
    uintptr_t target;        /* `crossing_enter` sets the function to go to, */
    uintptr_t thunk;         /* and the thunk to call it from, or 0 to jump to it */
    uintptr_t number;        /* of the stub */
    uintptr_t registers[11]; /* the first arguments come first */
    uintptr_t frame_pointer;
    uintptr_t return_address;
};

/* The trampoline calls these. They must leave the vector registers alone. */
void crossing_enter(struct crossing *crossing);
void crossing_leave(const struct crossing *crossing);

#define HIDDEN __attribute__((visibility("hidden")))
extern const char trampoline_stubs[] HIDDEN;
extern const char trampoline_thunks[] HIDDEN;
extern _Atomic uintptr_t trampoline_returns[THUNK_COUNT] HIDDEN;

static inline void *trampoline_stub(unsigned number)
{
    return (void *)((uintptr_t)trampoline_stubs + (uintptr_t)number * IMPORT_STUB_SIZE);
}

static inline bool trampoline_is_stub(const void *address)
{
    return (uintptr_t)address - (uintptr_t)trampoline_stubs <
           (uintptr_t)IMPORT_STUB_COUNT * IMPORT_STUB_SIZE;
}

static inline bool trampoline_is_thunk(uintptr_t address)
{
    return address - (uintptr_t)trampoline_thunks < (uintptr_t)THUNK_COUNT * THUNK_SIZE;
}

/* Before the first import is redirected. */
void trampoline_prepare(void);

/* For `crossing_enter` and `crossing_leave`: calls ordinary code, and keeps the vector registers.
 */
void trampoline_call_out(void (*function)(void *argument), void *argument);

#endif
