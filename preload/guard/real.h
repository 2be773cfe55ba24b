/* Interposing libc's functions, and reaching the real ones. */
#ifndef THREADSTAT_REAL_H
#define THREADSTAT_REAL_H

#include <stdatomic.h>
#include <stddef.h>

struct real_function {
    const char *name;
    _Atomic(void *) address;
};

/* Declares that this file calls the next definition of `name`. */
#define REAL_FUNCTION(name)                         \
    __attribute__((section("real_functions"), used, \
                   aligned(16))) static struct real_function real_##name = {#name, NULL}

/* The shim's file, as the loader found it. */
const char *real_own_path(void);

/* Finds them all, the first time. Later, the search would be charged to the program. */
void real_functions_find(void);

static inline void *real_function_address(struct real_function *function)
{
    if (__builtin_expect(!atomic_load_explicit(&function->address, memory_order_relaxed), 0))
        real_functions_find();
    return atomic_load_explicit(&function->address, memory_order_relaxed);
}

/* NULL if this libc has no such function. */
#define REAL_POINTER(name) real_function_address(&real_##name)
#define REAL(name) ((__typeof__(&(name)))REAL_POINTER(name))

/*
 * Starts the definition of an interposer. It has a C name of its own, so that libc's headers, which
 * rename, fortify and declare arguments non-null, have no say in it. preload/exports.list has it.
 */
#define HOOK(type, name, ...)                                                            \
    __attribute__((visibility("default"))) type hook_##name(__VA_ARGS__) __asm__(#name); \
    type hook_##name(__VA_ARGS__)
/* The next definition, with the type of the hook. */
#define NEXT(name) ((__typeof__(&hook_##name))REAL_POINTER(name))

#endif
