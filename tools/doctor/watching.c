#include "tools/doctor/watching.h"

#include <linux/capability.h>
#include <stdint.h>

#include "base/system.h"
#include "counters/machine.h"
#include "counters/os.h"

static bool has_capability(int capability)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    SYSTEM_CALL(SYS_capget, &header, sets);
    return sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

static void check_attach(struct checkup *checkup)
{
    if (has_capability(CAP_SYS_PTRACE)) {
        checkup_say(checkup, VERDICT_OK, "attach", "to any process");
        return;
    }
    checkup_say(checkup, VERDICT_NOTE, "attach", "to this user's processes only");
    checkup_remedy(checkup, "for others', use sudo (Docker: --cap-add SYS_PTRACE)");
}

/* A blocked thread's system call can be read only with the right to trace it, which Yama limits. */
static void check_wait_reasons(struct checkup *checkup)
{
    enum { ONLY_DESCENDANTS = 1, NOBODY = 3 };
    static const char subject[] = "wait reasons";
    int scope = machine_read_number("/proc/sys/kernel/yama/ptrace_scope");
    if (scope < ONLY_DESCENDANTS || (scope < NOBODY && has_capability(CAP_SYS_PTRACE))) {
        checkup_say(checkup, VERDICT_OK, subject, "in full");
        return;
    }
    checkup_say(checkup, scope == ONLY_DESCENDANTS ? VERDICT_NOTE : VERDICT_LIMIT, subject,
                "ptrace_scope is %d, so %s cannot tell a lock from a condition", scope,
                scope == ONLY_DESCENDANTS ? "`attach`, unlike `run`," : "the watcher");
    checkup_remedy(checkup, scope < NOBODY
                                ? "use sudo, or as root `sysctl kernel.yama.ptrace_scope=0`"
                                : "lower kernel.yama.ptrace_scope in /etc/sysctl.d, and reboot");
}

static void check_ring_memory(struct checkup *checkup)
{
    enum { USUAL_KB = 516 };
    static const char subject[] = "ring buffers";
    int allowed_kb = machine_read_number("/proc/sys/kernel/perf_event_mlock_kb");
    if (allowed_kb == MACHINE_UNKNOWN)
        return;
    if (has_capability(CAP_IPC_LOCK)) {
        checkup_say(checkup, VERDICT_OK, subject, "of any size");
    } else if (allowed_kb >= USUAL_KB) {
        checkup_say(checkup, VERDICT_OK, subject, "%d KB for each CPU, and then `ulimit -l`",
                    allowed_kb);
    } else {
        checkup_say(checkup, VERDICT_LIMIT, subject,
                    "only %d KB for each CPU, so short threads and profile samples may be lost",
                    allowed_kb);
        checkup_remedy(checkup, "as root, `sysctl kernel.perf_event_mlock_kb=516`");
    }
}

static void check_thread_files(struct checkup *checkup)
{
    static const char subject[] = "/proc";
    uint64_t slots[OS_SLOT_LIMIT];
    bool has_queue = os_read_run_queue(0, slots);
    bool has_io = os_read_io(&(struct proc_task){0}, slots);
    if (has_queue && has_io) {
        checkup_say(checkup, VERDICT_OK, subject, "has each thread's run queue and bytes");
        return;
    }
    checkup_say(checkup, VERDICT_LIMIT, subject, "lacks %s%s%s", has_queue ? "" : "run_queue_ns",
                has_queue || has_io ? "" : " and ", has_io ? "" : "the group io");
    checkup_remedy(
        checkup,
        "mount /proc, and use a kernel built with CONFIG_SCHED_INFO and CONFIG_TASK_IO_ACCOUNTING");
}

void checkup_watching(struct checkup *checkup)
{
    check_thread_files(checkup);
    check_attach(checkup);
    check_wait_reasons(checkup);
    check_ring_memory(checkup);
}
