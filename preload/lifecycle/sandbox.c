#include "preload/lifecycle/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/futex.h>
#include <linux/kcmp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/environment.h"
#include "counters/kernel.h"
#include "preload/guard/descriptors.h"
#include "preload/guard/filter.h"
#include "preload/lifecycle/ending.h"
#include "preload/lifecycle/features.h"
#include "preload/lifecycle/signals.h"
#include "preload/lifecycle/start.h"
#include "preload/lifecycle/threads.h"
#include "preload/state/process.h"

#if defined(__x86_64__)
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64
#endif

/* Stand-ins for the arguments that vary. */
enum { FD = 1024, ADDRESS = 0x10000, OTHERS_CLOCK = -8194 };
#define CAREFULLY (O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY)

struct own_call {
    int number;
    enum verdict worst; /* that the shim can live with */
    long arguments[4];
};

/* What a running shim calls, with arguments of the kinds that filters look at. */
static const struct own_call own_calls[] = {
    {SYS_getpid, VERDICT_ALLOWS, {0}},
    {SYS_gettid, VERDICT_ALLOWS, {0}},
    {SYS_geteuid, VERDICT_ALLOWS, {0}},
    {SYS_rt_sigprocmask, VERDICT_ALLOWS, {SIG_SETMASK, ADDRESS, ADDRESS}},
    {SYS_rt_sigaction, VERDICT_ALLOWS, {SIGTERM, ADDRESS}},
    {SYS_rt_sigreturn, VERDICT_ALLOWS, {0}},
    {SYS_kill, VERDICT_ALLOWS, {FD, SIGTERM}},
    {SYS_futex, VERDICT_ALLOWS, {ADDRESS, FUTEX_WAIT_PRIVATE}},
    {SYS_clock_gettime, VERDICT_ALLOWS, {CLOCK_THREAD_CPUTIME_ID, ADDRESS}},
    {SYS_getrusage, VERDICT_ALLOWS, {RUSAGE_THREAD, ADDRESS}},
    {SYS_mmap,
     VERDICT_ALLOWS,
     {0, ADDRESS, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE}},
    {SYS_read, VERDICT_ALLOWS, {FD, ADDRESS}},
    {SYS_write, VERDICT_ALLOWS, {FD, ADDRESS}},
    {SYS_close, VERDICT_ALLOWS, {FD}},
    {SYS_fstat, VERDICT_ALLOWS, {FD, ADDRESS}},
    {SYS_fcntl, VERDICT_ALLOWS, {3, F_DUPFD_CLOEXEC, FD}},
    {SYS_fcntl, VERDICT_ALLOWS, {FD, F_GETSIG}},
    {SYS_prlimit64, VERDICT_ALLOWS, {0, RLIMIT_NOFILE, 0, ADDRESS}},
    {SYS_prlimit64, VERDICT_REFUSES, {0, RLIMIT_FSIZE, 0, ADDRESS}},
    {SYS_prlimit64, VERDICT_REFUSES, {0, RLIMIT_AS, 0, ADDRESS}},
    {SYS_getrusage, VERDICT_ALLOWS, {RUSAGE_SELF, ADDRESS}},
    {SYS_getrusage, VERDICT_REFUSES, {RUSAGE_CHILDREN, ADDRESS}},
    {SYS_clock_gettime, VERDICT_ALLOWS, {CLOCK_PROCESS_CPUTIME_ID, ADDRESS}},
    {SYS_clock_gettime, VERDICT_REFUSES, {OTHERS_CLOCK, ADDRESS}},
    {SYS_rt_sigprocmask, VERDICT_ALLOWS, {SIG_BLOCK, ADDRESS, ADDRESS}},
    {SYS_futex, VERDICT_ALLOWS, {ADDRESS, FUTEX_WAKE_PRIVATE}},
    {SYS_openat, VERDICT_REFUSES, {AT_FDCWD, ADDRESS, O_RDONLY | O_CLOEXEC}},
    {SYS_openat, VERDICT_REFUSES, {AT_FDCWD, ADDRESS, O_PATH | O_DIRECTORY | CAREFULLY}},
    {SYS_openat, VERDICT_REFUSES, {3, ADDRESS, O_RDWR | CAREFULLY}},
    {SYS_openat, VERDICT_REFUSES, {3, ADDRESS, O_WRONLY | O_APPEND | O_CREAT | CAREFULLY}},
    {SYS_fcntl, VERDICT_REFUSES, {FD, F_SETSIG}},
    {SYS_fcntl, VERDICT_REFUSES, {FD, F_GETFD}},
    {SYS_ioctl, VERDICT_REFUSES, {FD, PERF_EVENT_IOC_ID, ADDRESS}},
    {SYS_mmap, VERDICT_REFUSES, {0, ADDRESS, PROT_READ, MAP_SHARED}},
    {SYS_mprotect, VERDICT_REFUSES, {ADDRESS, ADDRESS, PROT_NONE}},
    {SYS_mprotect, VERDICT_REFUSES, {ADDRESS, ADDRESS, PROT_READ | PROT_WRITE}},
    {SYS_madvise, VERDICT_REFUSES, {ADDRESS, ADDRESS, MADV_WIPEONFORK}},
    {SYS_prctl, VERDICT_REFUSES, {PR_GET_SECCOMP}},
    {SYS_prctl, VERDICT_REFUSES, {PR_GET_NO_NEW_PRIVS}},
    {SYS_sched_getaffinity, VERDICT_REFUSES, {0, ADDRESS, ADDRESS}},
    {SYS_getcpu, VERDICT_REFUSES, {ADDRESS, ADDRESS}},
    {SYS_getuid, VERDICT_ALLOWS, {0}},
    {SYS_getgid, VERDICT_ALLOWS, {0}},
    {SYS_getxattr, VERDICT_REFUSES, {ADDRESS}},
    {SYS_statfs, VERDICT_REFUSES, {ADDRESS}},
    {SYS_ioctl, VERDICT_REFUSES, {FD, PERF_EVENT_IOC_ENABLE}},
    {SYS_prctl, VERDICT_REFUSES, {PR_GET_NAME, ADDRESS}},
    {SYS_madvise, VERDICT_REFUSES, {ADDRESS, ADDRESS, MADV_NOHUGEPAGE}},
    {SYS_clone, VERDICT_REFUSES, {ROOMY_THREAD_FLAGS, ADDRESS}},
    {SYS_munmap, VERDICT_REFUSES, {ADDRESS}},
    {SYS_sigaltstack, VERDICT_REFUSES, {ADDRESS}},
    {SYS_rt_tgsigqueueinfo, VERDICT_REFUSES, {FD, FD, SIGTERM}},
    {SYS_rt_sigtimedwait, VERDICT_REFUSES, {ADDRESS}},
    {SYS_nanosleep, VERDICT_REFUSES, {ADDRESS}},
    {SYS_ppoll, VERDICT_REFUSES, {ADDRESS}},
    {SYS_getppid, VERDICT_REFUSES, {0}},
    {SYS_getcwd, VERDICT_REFUSES, {ADDRESS}},
    {SYS_getdents64, VERDICT_REFUSES, {3}},
    {SYS_fstatfs, VERDICT_REFUSES, {3}},
    {SYS_pread64, VERDICT_REFUSES, {3}},
    {SYS_pwrite64, VERDICT_REFUSES, {3}},
    {SYS_ftruncate, VERDICT_REFUSES, {FD}},
    {SYS_getpgid, VERDICT_REFUSES, {0}},
    {SYS_tgkill, VERDICT_REFUSES, {FD, FD, SIGUSR2}},
    {SYS_mkdirat, VERDICT_REFUSES, {3}},
    {SYS_newfstatat, VERDICT_REFUSES, {3}},
    {SYS_faccessat, VERDICT_REFUSES, {AT_FDCWD}},
    {SYS_readlinkat, VERDICT_REFUSES, {AT_FDCWD}},
};

/* What the sampler calls besides. It is started again under the filter. */
static const struct own_call sampler_calls[] = {
    {SYS_clone, VERDICT_REFUSES, {SHARING_CHILD_FLAGS, ADDRESS}},
    {SYS_clone, VERDICT_REFUSES, {SHARING_THREAD_FLAGS, ADDRESS}},
    {SYS_prctl, VERDICT_REFUSES, {PR_SET_NAME, ADDRESS}},
    {SYS_prctl, VERDICT_REFUSES, {PR_SET_PDEATHSIG, 32}},
    {SYS_setsid, VERDICT_REFUSES, {0}},
    {SYS_kcmp, VERDICT_REFUSES, {FD, FD, KCMP_VM}},
    {SYS_rt_sigtimedwait, VERDICT_ALLOWS, {ADDRESS}},
    {SYS_nanosleep, VERDICT_ALLOWS, {ADDRESS}},
    {SYS_getppid, VERDICT_ALLOWS, {0}},
    {SYS_tgkill, VERDICT_ALLOWS, {FD, FD, 0}},
    {SYS_wait4, VERDICT_ALLOWS, {FD, 0, WNOHANG | __WCLONE}},
    {SYS_exit, VERDICT_ALLOWS, {0}},
};

/* What it takes to tell the watcher of an exec. */
static const struct own_call watcher_calls[] = {
    {SYS_socket, VERDICT_REFUSES, {AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC}},
    {SYS_connect, VERDICT_REFUSES, {3, ADDRESS}},
    {SYS_sendto, VERDICT_REFUSES, {3, ADDRESS, ADDRESS, MSG_NOSIGNAL}},
    {SYS_recvfrom, VERDICT_REFUSES, {3, ADDRESS}},
};

static bool tolerates(const struct sock_fprog *filter, const struct own_call *own)
{
    struct seccomp_data call = {.nr = own->number, .arch = OWN_ARCHITECTURE};
    memcpy(call.args, own->arguments, sizeof(own->arguments));
    return filter && filter_judge(filter, &call) <= own->worst;
}

static bool tolerates_all(const struct sock_fprog *filter, const struct own_call *calls,
                          size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!tolerates(filter, &calls[i]))
            return false;
    }
    return true;
}

static void close_everything(void)
{
    signals_stop_watching();
    descriptors_close_all(DESCRIPTOR_COUNTER);
    descriptors_close_all(DESCRIPTOR_FILE);
    descriptors_close_all(DESCRIPTOR_LENT);
    this_thread = NULL;
    process.phase = PHASE_ENDED;
    process.sandboxed = true;
}

static void end_measurement(void)
{
    pid_t pid = (pid_t)SYSTEM_CALL(SYS_getpid);
    if (pid == process.self.owner.pid) {
        features_end_process();
        ending_write_final(ENDING_SANDBOX, 0);
        struct lock_scope scope;
        state_lock_alone(&scope);
        close_everything();
        state_unlock(&scope);
    } else if (SYSTEM_CALL(SYS_kcmp, pid, process.self.owner.pid, KCMP_VM) != 0) {
        /* A child of a raw clone, with memory of its own and nothing in the record. */
        close_everything();
    }
}

void sandbox_prepare(const struct sock_fprog *filter)
{
    if (process.sandboxed || (filter && !filter->filter))
        return;
    bool samples = run.settings.interval_ns || run.settings.signal || run.settings.delay_ns;
    bool tolerable =
        tolerates_all(filter, own_calls, ARRAY_LENGTH(own_calls)) &&
        (!samples || tolerates_all(filter, sampler_calls, ARRAY_LENGTH(sampler_calls))) &&
        (!run.settings.watcher ||
         tolerates_all(filter, watcher_calls, ARRAY_LENGTH(watcher_calls)));
    if (!tolerates(filter, &(struct own_call){SYS_perf_event_open, VERDICT_REFUSES, {ADDRESS}}))
        kernel_stop_opening();
    if (tolerable)
        return;
    process_start();
    end_measurement();
}

char *sandbox_handover(void)
{
    static char entry[] = PROCESS_VARIABLE "=" SANDBOXED_HANDOVER;
    return process.sandboxed ? entry : NULL;
}
