/* Interposing libc's functions, and reaching the real ones. */
#ifndef THREADSTAT_REAL_H
#define THREADSTAT_REAL_H

#include <stdatomic.h>
#include <stddef.h>

/* Declares that this file calls the next definition of `name`, which libc must have. */
#define REAL_FUNCTION(name) static _Atomic(void *) real_##name

/* Each is found at its first call: most programs use a few of them. Async-signal-safe. */
__attribute__((cold)) void *real_function_find(_Atomic(void *) *known, const char *name);

static inline void *real_function_address(_Atomic(void *) *known, const char *name)
{
    void *address = atomic_load_explicit(known, memory_order_relaxed);
    return address ? address : real_function_find(known, name);
}

#define REAL_POINTER(name) real_function_address(&real_##name, #name)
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
