/* Calls that fail, or make glibc abort, in a process that has a second thread. */
#include "preload/hooks/privilege_hooks.h"
#include "preload/guard/real.h"
#include "preload/samples/sampler.h"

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

/* glibc repeats these in every thread, and aborts if the results differ. */
WITHOUT_SAMPLER(setuid, sampler_has_other_capabilities())
WITHOUT_SAMPLER(setgid, sampler_has_other_capabilities())
WITHOUT_SAMPLER(seteuid, sampler_has_other_capabilities())
WITHOUT_SAMPLER(setegid, sampler_has_other_capabilities())
WITHOUT_SAMPLER(setreuid, sampler_has_other_capabilities())
WITHOUT_SAMPLER(setregid, sampler_has_other_capabilities())
WITHOUT_SAMPLER(setresuid, sampler_has_other_capabilities())
WITHOUT_SAMPLER(setresgid, sampler_has_other_capabilities())
WITHOUT_SAMPLER(setgroups, sampler_has_other_capabilities())
WITHOUT_SAMPLER(initgroups, sampler_has_other_capabilities())

WITHOUT_SAMPLER(setns, true)
WITHOUT_SAMPLER(unshare, unshare_minds_threads(a))
