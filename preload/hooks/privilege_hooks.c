/* Calls that fail, or make glibc abort, in a process that has a second thread. */
#include "preload/hooks/privilege_hooks.h"
#include "preload/hooks/real.h"
#include "preload/sampler.h"

/* glibc repeats these in every thread, and the sampler would lack a capability that was kept. */
#define WITHOUT_SAMPLER(name, condition)           \
    REAL_FUNCTION(name);                           \
    HOOK(int, name, long a, long b, long c)        \
    {                                              \
        if (!(condition) || !sampler_step_aside()) \
            return NEXT(name)(a, b, c);            \
        int result = NEXT(name)(a, b, c);          \
        sampler_come_back();                       \
        return result;                             \
    }

WITHOUT_SAMPLER(setuid, true)
WITHOUT_SAMPLER(setgid, true)
WITHOUT_SAMPLER(seteuid, true)
WITHOUT_SAMPLER(setegid, true)
WITHOUT_SAMPLER(setreuid, true)
WITHOUT_SAMPLER(setregid, true)
WITHOUT_SAMPLER(setresuid, true)
WITHOUT_SAMPLER(setresgid, true)
WITHOUT_SAMPLER(setgroups, true)
WITHOUT_SAMPLER(initgroups, true)

WITHOUT_SAMPLER(setns, true)
WITHOUT_SAMPLER(unshare, unshare_minds_threads(a))
