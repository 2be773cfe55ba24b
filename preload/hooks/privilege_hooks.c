/* Calls that give up rights, or need the process to share nothing. The sampler starts anew. */
#include "preload/hooks/privilege_hooks.h"

#include "preload/guard/real.h"
#include "preload/samples/sampler.h"

#define WITHOUT_SAMPLER(name, condition)      \
    REAL_FUNCTION(name);                      \
    HOOK(int, name, long a, long b, long c)   \
    {                                         \
        if (!(condition) || !sampler_pause()) \
            return NEXT(name)(a, b, c);       \
        int result = NEXT(name)(a, b, c);     \
        sampler_resume();                     \
        return result;                        \
    }

/* seteuid and setegid give up nothing that the program could not take back. */
WITHOUT_SAMPLER(setuid, true)
WITHOUT_SAMPLER(setgid, true)
WITHOUT_SAMPLER(setreuid, true)
WITHOUT_SAMPLER(setregid, true)
WITHOUT_SAMPLER(setresuid, true)
WITHOUT_SAMPLER(setresgid, true)
WITHOUT_SAMPLER(setgroups, true)
WITHOUT_SAMPLER(initgroups, true)
WITHOUT_SAMPLER(capset, true)
WITHOUT_SAMPLER(setns, true)
WITHOUT_SAMPLER(unshare, unshare_concerns_sampler(a))

REAL_FUNCTION(chroot);

HOOK(int, chroot, const char *path)
{
    int result = NEXT(chroot)(path);
    if (result == 0)
        sampler_note_new_root();
    return result;
}
