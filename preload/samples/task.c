#include "preload/samples/task.h"

#include <errno.h>
#include <link.h>
#include <linux/kcmp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/arena.h"
#include "preload/guard/numbers.h"
#include "preload/guard/state_lock.h"
#include "preload/lifecycle/sandbox.h"
#include "preload/state/known_threads.h"
#include "preload/state/process.h"

/* glibc keeps this signal for cancellation, so the program never sends it to the process. */
enum { WAKE_SIGNAL = 32 };
enum { STACK_SIZE = 128 * 1024, BLOCK_SIZE = 16 * 1024 };

static char *stack_top;
static uintptr_t *thread_pointer;

static enum task_kind kind;
static void (*routine)(enum task_kind kind);
static atomic_int task_id; /* 0 if there is no task, or it is being stopped */
static atomic_bool stopping;
static atomic_bool exists;

static int add_thread_locals_size(struct dl_phdr_info *module, size_t unused, void *sum)
{
    (void)unused;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        if (module->dlpi_phdr[i].p_type == PT_TLS)
            *(size_t *)sum += module->dlpi_phdr[i].p_memsz + module->dlpi_phdr[i].p_align;
    }
    return 0;
}

/*
 * The task needs an errno and our thread-local variables, which all start as zeros. They lie below
 * the thread pointer on x86-64 and above it on arm64, with libc's own block on the other side.
 */
bool task_prepare(void)
{
    size_t side = 0;
    dl_iterate_phdr(add_thread_locals_size, &side);
    side = (side / BLOCK_SIZE + 2) * BLOCK_SIZE;
    char *memory = pages_map_stack(STACK_SIZE + 2 * side);
    if (!memory)
        return false;
    stack_top = memory + STACK_SIZE;
    thread_pointer = (void *)(stack_top + side);
#if defined(__x86_64__)
    thread_pointer[0] = thread_pointer[2] = (uintptr_t)thread_pointer;
#endif
    return true;
}

static int run_task(void *unused)
{
    (void)unused;
    SYSTEM_CALL(SYS_prctl, PR_SET_NAME, "threadstat");
    if (kind == TASK_CHILD) {
        /* It also comes when the thread that started us ends, so it must not kill. */
        SYSTEM_CALL(SYS_prctl, PR_SET_PDEATHSIG, WAKE_SIGNAL);
        /* What is sent to the program's group must not stop us while we hold the lock. */
        SYSTEM_CALL(SYS_setsid);
    }
    proc_act_for(kind == TASK_CHILD ? process.self.owner.pid : 0);
    routine(kind);
    return 0;
}

bool task_start(enum task_kind new_kind, void (*new_routine)(enum task_kind kind))
{
    if (!stack_top || atomic_exchange(&exists, true))
        return false;
    kind = new_kind;
    routine = new_routine;
    stopping = false;
    int saved_errno = errno;
    uint64_t mask = signal_mask_set(~UINT64_C(0));
    int id =
        clone(run_task, stack_top, kind == TASK_CHILD ? SHARING_CHILD_FLAGS : SHARING_THREAD_FLAGS,
              NULL, NULL, thread_pointer);
    if (id > 0 && kind == TASK_THREAD)
        known_threads_add(id);
    task_id = id > 0 ? id : 0;
    exists = id > 0;
    signal_mask_set(mask);
    errno = saved_errno;
    return id > 0;
}

static long send_to(pid_t id, int signal)
{
    if (kind == TASK_CHILD)
        return SYSTEM_CALL(SYS_kill, id, signal);
    return SYSTEM_CALL(SYS_tgkill, process.self.owner.pid, id, signal);
}

void task_send(int signal)
{
    pid_t id = task_id;
    if (id)
        send_to(id, signal);
}

void task_wake(void)
{
    task_send(WAKE_SIGNAL);
}

static bool has_gone(pid_t id)
{
    if (kind == TASK_CHILD)
        return SYSTEM_CALL(SYS_wait4, id, NULL, WNOHANG | __WCLONE, NULL) != 0;
    return send_to(id, 0) != 0;
}

bool task_stop(void)
{
    pid_t id = task_id ? atomic_exchange(&task_id, 0) : 0;
    if (!id)
        return false;
    stopping = true;
    send_to(id, WAKE_SIGNAL);
    /* One that a debugger holds keeps its stack, so no other can be started. */
    for (int naps = 0; exists && naps < 3 * LONG_WAIT_NAPS; naps++) {
        state_lock_nap();
        exists = !has_gone(id);
    }
    return true;
}

void task_forget_parents(void)
{
    task_id = 0;
    exists = false;
}

bool task_exists(void)
{
    return exists;
}

bool task_is_child(void)
{
    return task_id && kind == TASK_CHILD;
}

/* SIGKILL, or an exit or exec by a raw system call, leaves a child behind with the open files. */
bool task_must_end(void)
{
    pid_t program = process.self.owner.pid;
    return stopping || (kind == TASK_CHILD &&
                        (SYSTEM_CALL(SYS_getppid) != program ||
                         SYSTEM_CALL(SYS_kcmp, program, SYSTEM_CALL(SYS_getpid), KCMP_VM) > 0));
}

bool task_wait(uint64_t ns, int signal)
{
    uint64_t wanted = SIGNAL_BIT(WAKE_SIGNAL) | (signal ? SIGNAL_BIT(signal) : 0);
    /* Never for long: past `ulimit -i`, or after a raw change of user, we cannot be woken. */
    struct timespec time = timespec_from_ns(ns < NS_PER_SECOND ? ns : NS_PER_SECOND);
    long result = SYSTEM_CALL(SYS_rt_sigtimedwait, &wanted, NULL, &time, sizeof(wanted));
    return signal && result == signal;
}
