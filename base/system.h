/* Reaching the kernel and the thread without libc, whose functions a program may replace. */
#ifndef THREADSTAT_SYSTEM_H
#define THREADSTAT_SYSTEM_H

#include <stdint.h>

#include "base/clock.h"
#include "base/system_call.h"

/* A signal's bit in the kernel's own form of a signal set. */
#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

/* Thread-local storage that needs no allocation, and so is safe in signal handlers. */
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

#endif
