#include "counters/machine.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/directory.h"
#include "base/errors.h"
#include "base/keeper.h"
#include "base/system.h"
#include "base/text.h"
#include "counters/kernel.h"
#include "counters/proc.h"

int machine_read_number(const char *path)
{
    char content[32];
    if (read_small_file(path, content, sizeof(content)) <= 0)
        return MACHINE_UNKNOWN;
    const char *digits = content + (content[0] == '-');
    int number = (int)text_read_unsigned(&digits);
    return content[0] == '-' ? -number : number;
}

int machine_paranoid(void)
{
    return machine_read_number("/proc/sys/kernel/perf_event_paranoid");
}

bool machine_has_watchdog(void)
{
    return machine_read_number("/proc/sys/kernel/nmi_watchdog") > 0;
}

unsigned machine_seccomp_filters(void)
{
    if (SYSTEM_CALL(SYS_prctl, PR_GET_SECCOMP) <= 0)
        return 0;
    char status[PROC_STATUS_SIZE];
    uint64_t filters = 1;
    proc_read(&(struct proc_task){0}, "status", status, sizeof(status));
    proc_status_number(status, "\nSeccomp_filters:", &filters);
    return (unsigned)filters;
}

static bool kills_for_counting(void)
{
    /* With no exit signal, neither a SIGCHLD handler nor the program's wait sees this child. */
    long child = SYSTEM_CALL(SYS_clone, 0, NULL, NULL, NULL, NULL);
    if (child == 0) {
        SYSTEM_CALL(SYS_prctl, PR_SET_DUMPABLE, 0);
        SYSTEM_CALL(SYS_rt_sigprocmask, SIG_BLOCK, &(uint64_t){UINT64_MAX}, NULL, sizeof(uint64_t));
        SYSTEM_CALL(SYS_perf_event_open, NULL, 0, -1, -1, 0);
        SYSTEM_CALL(SYS_exit_group, 0);
    }
    int status = 0;
    while (child > 0 && SYSTEM_CALL(SYS_wait4, child, &status, __WALL, NULL) == -EINTR)
        ;
    return WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS;
}

bool machine_heed_seccomp(void)
{
    static bool tried;
    static bool kills;
    if (!tried)
        kills = machine_seccomp_filters() && kills_for_counting();
    tried = true;
    if (kills)
        kernel_stop_opening();
    return kills;
}

struct core_search {
    const char *directory;
    struct machine_pmu *found;
};

static int read_pmu_number(const struct core_search *search, const char *pmu, const char *file)
{
    char path[PATH_MAX];
    struct text text = TEXT_IN(path);
    TEXT_ADD(&text, search->directory, "/", pmu, "/", file);
    return machine_read_number(path);
}

static void note_core_pmu(void *context, const char *pmu)
{
    /* A core PMU that covers only some CPUs lists them in `cpus`. Others have `cpumask`. */
    struct core_search *search = context;
    struct machine_pmu *found = search->found;
    if (found->core_type_count == MAX_CORE_TYPES || read_pmu_number(search, pmu, "cpus") < 0)
        return;
    int type = read_pmu_number(search, pmu, "type");
    if (type < 0)
        return;
    struct text name = TEXT_IN(found->core_names[found->core_type_count]);
    text_add(&name, pmu);
    found->core_types[found->core_type_count++] = (uint32_t)type;
}

void machine_find_core_types(const char *directory, struct machine_pmu *pmu)
{
    pmu->core_type_count = 0;
    directory_visit(directory, note_core_pmu, &(struct core_search){directory, pmu});
    if (pmu->core_type_count == 1)
        pmu->core_type_count = 0;
}

const struct machine_pmu *machine_pmu(void)
{
    static bool tried;
    static struct machine_pmu pmu;
    if (tried)
        return &pmu;
    tried = true;
    struct counter_spec cycles = counter_spec_generic(PERF_COUNT_HW_CPU_CYCLES, 0);
    pmu.error = kernel_try_counter(&cycles);
    if (!pmu.error)
        machine_find_core_types(MACHINE_PMU_DIRECTORY, &pmu);
    return &pmu;
}

unsigned machine_core_kind(const struct machine_pmu *pmu, uint32_t type)
{
    for (unsigned i = 0; i < pmu->core_type_count; i++) {
        if (pmu->core_types[i] == type)
            return i + 1;
    }
    return 0;
}

void machine_add_counters(struct text *text)
{
    const struct machine_pmu *pmu = machine_pmu();
    if (!pmu->core_type_count || !kernel_count_counters_of(pmu->core_types[0])) {
        text_add_unsigned(text, kernel_count_counters());
        return;
    }
    for (size_t i = 0; i < pmu->core_type_count; i++) {
        text_add(text, i ? ", " : "");
        text_add_unsigned(text, kernel_count_counters_of(pmu->core_types[i]));
        TEXT_ADD(text, " on ", pmu->core_names[i]);
    }
}

static const char *explain_denial(struct arena *arena, const struct counter_spec *spec, int error)
{
    /* The kernel's own refusal is EACCES. Container runtimes answer EPERM or ENOSYS. */
    if (error != -EACCES && machine_seccomp_filters())
        return "a seccomp filter, as containers have, denies perf_event_open; allow that call "
               "(Docker: --cap-add PERFMON)";
    if (error == -ENOSYS)
        return "this kernel has no perf_event_open; use one built with CONFIG_PERF_EVENTS";
    int paranoid = machine_paranoid();
    int needed = spec->exclude_kernel ? 2 : 1;
    if (paranoid <= needed)
        return "a security policy denies perf_event_open; allow it, or run with CAP_PERFMON";
    return arena_printf(arena,
                        "perf_event_paranoid is %d, which forbids %s; "
                        "run `sysctl kernel.perf_event_paranoid=%d` as root",
                        paranoid, paranoid > 2 ? "all counters" : "counting in the kernel", needed);
}

static bool is_denial(int error)
{
    return kernel_is_denial(error) || error == -ENOSYS;
}

const char *machine_explain(struct arena *arena, const struct counter_spec *spec, int error)
{
    if (error == -EMFILE || error == -ENFILE || error == KERNEL_SANDBOXED)
        return kernel_failure(error);
    int pmu_error = counter_spec_is_hardware(spec) ? machine_pmu()->error : 0;
    if (pmu_error && !is_denial(pmu_error))
        return "this machine has no PMU; enable the virtual machine's, or run on bare metal";
    if (is_denial(error))
        return explain_denial(arena, spec, error);
    if (error == -ENOENT || error == -EINVAL || error == -EOPNOTSUPP || error == -ENODEV)
        return "this CPU and kernel cannot count it; `threadstat list` shows what they can";
    if (error == -ENOSPC && spec->type == PERF_TYPE_BREAKPOINT)
        return "a debugger or another tool holds all of the CPU's breakpoints";
    char meaning[80];
    struct text text = TEXT_IN(meaning);
    text_add_error(&text, error);
    return arena_printf(arena, "perf_event_open failed: %s", meaning);
}

const char *machine_explain_no_pmu(struct arena *arena)
{
    struct counter_spec any = {.type = PERF_TYPE_HARDWARE, .exclude_kernel = true};
    return machine_explain(arena, &any, machine_pmu()->error);
}
