#include <sys/wait.h>
#include <unistd.h>

#include "preload/guard/real.h"
#include "preload/lifecycle/ending.h"
#include "preload/lifecycle/forks.h"
#include "preload/samples/sampler.h"

REAL_FUNCTION(_exit);
REAL_FUNCTION(quick_exit);
REAL_FUNCTION(daemon);
REAL_FUNCTION(_Fork);
REAL_FUNCTION(__register_atfork);
REAL_FUNCTION(waitpid);
REAL_FUNCTION(wait4);
REAL_FUNCTION(waitid);

HOOK(void, _exit, int status)
{
    ending_write_final(ENDING_EXIT, status);
    NEXT(_exit)(status);
}

HOOK(void, _Exit, int status)
{
    ending_write_final(ENDING_EXIT, status);
    NEXT(_exit)(status);
}

HOOK(void, quick_exit, int status)
{
    ending_note_quick_exit(status);
    NEXT(quick_exit)(status);
}

HOOK(int, daemon, int keep_directory, int keep_descriptors)
{
    forks_daemon_begin();
    int result = NEXT(daemon)(keep_directory, keep_descriptors);
    forks_daemon_end();
    return result;
}

HOOK(pid_t, _Fork, void)
{
    /* Before glibc 2.34 there is none, but a program that looks for it finds ours. */
    if (!NEXT(_Fork))
        return fork();
    forks_prepare();
    pid_t child = NEXT(_Fork)();
    if (child == 0)
        forks_resume_child();
    else
        forks_resume_parent();
    return child;
}

/* Where pthread_atfork leads. */
HOOK(int, __register_atfork, void (*prepare)(void), void (*parent)(void), void (*child)(void),
     void *library)
{
    forks_watch();
    return NEXT(__register_atfork)(prepare, parent, child, library);
}

HOOK(pid_t, waitpid, pid_t child, int *status, int options)
{
    sampler_note_wait(child == -1, options);
    return NEXT(waitpid)(child, status, options);
}

HOOK(pid_t, wait4, pid_t child, int *status, int options, void *usage)
{
    sampler_note_wait(child == -1, options);
    return NEXT(wait4)(child, status, options, usage);
}

HOOK(int, waitid, idtype_t kind, id_t id, siginfo_t *info, int options)
{
    sampler_note_wait(kind == P_ALL, options);
    return NEXT(waitid)(kind, id, info, options);
}

/* GCC's ASan refuses to run behind a preloaded library, lest it replace malloc. We do not. */
HOOK(const char *, __asan_default_options, void)
{
    return "verify_asan_link_order=0";
}
