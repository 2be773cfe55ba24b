#include "tools/doctor/checks.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "base/array.h"
#include "base/text.h"
#include "counters/kernel.h"
#include "counters/machine.h"
#include "counters/papi_library.h"

enum { USUAL_DESCRIPTORS = 1024, AMPLE_DESCRIPTORS = 4096, NAME_SIZE = 64 };

/* What opening a counter gives: 0 or a negative errno. */
struct trials {
    int in_user, in_kernel, hardware;
    bool kills;
};

static int try_software(bool in_kernel)
{
    struct counter_spec faults = {.type = PERF_TYPE_SOFTWARE,
                                  .config = PERF_COUNT_SW_PAGE_FAULTS,
                                  .exclude_kernel = !in_kernel};
    return kernel_try_counter(&faults);
}

/* Returns false on bare metal, as far as can be told. */
static bool find_hypervisor(char name[NAME_SIZE])
{
#if defined(__x86_64__)
    enum { HYPERVISOR_LEAF = 0x40000000, HYPERVISOR_BIT = 31 };
    unsigned highest = 0, words[4] = {0};
    __cpuid(1, highest, words[0], words[1], words[2]);
    if (!(words[1] >> HYPERVISOR_BIT))
        return false;
    __cpuid(HYPERVISOR_LEAF, highest, words[0], words[1], words[2]);
    memcpy(name, words, sizeof(words));
    return true;
#else
    static const char *const files[] = {"/sys/hypervisor/type", "/proc/device-tree/compatible",
                                        "/sys/class/dmi/id/sys_vendor",
                                        "/sys/class/dmi/id/product_name"};
    static const char *const signs[] = {"xen", "virt", "qemu", "kvm", "vmware", "Compute Engine"};
    for (size_t file = 0; file < ARRAY_LENGTH(files); file++) {
        if (read_small_file(files[file], name, NAME_SIZE) <= 0)
            continue;
        name[strcspn(name, "\n")] = '\0';
        for (size_t sign = 0; sign < ARRAY_LENGTH(signs); sign++) {
            if (strcasestr(name, signs[sign]))
                return true;
        }
    }
    return false;
#endif
}

static void check_pmu(struct checkup *checkup, const struct trials *trials)
{
    char hypervisor[NAME_SIZE] = "";
    bool is_virtual = find_hypervisor(hypervisor);
    if (is_virtual)
        checkup_say(checkup, VERDICT_NOTE, "virtual machine", "yes (%s)", hypervisor);
    else
        checkup_say(checkup, VERDICT_OK, "virtual machine", "no sign of one");

    if (!trials->hardware) {
        char counters[256];
        struct text text = TEXT_IN(counters);
        machine_add_counters(&text);
        checkup_say(checkup, VERDICT_OK, "PMU", "counters for each thread: %s", counters);
    } else if (trials->in_user) {
        checkup_say(checkup, VERDICT_NOTE, "PMU", "unknown, since no counter may be opened");
    } else {
        checkup_say(checkup, VERDICT_LIMIT, "PMU", "none, so no hardware event can be counted");
        checkup_remedy(checkup,
                       is_virtual ? "turn on the virtual machine's PMU (QEMU: -cpu host; VMware: "
                                    "virtual CPU performance counters), or use bare metal"
                                  : "see `dmesg | grep -i -e pmu -e perf`; a newer kernel may know "
                                    "this CPU");
    }
}

static void check_paranoia(struct checkup *checkup, const struct trials *trials)
{
    static const char subject[] = "perf_event_paranoid";
    int level = machine_paranoid();
    if (level == MACHINE_UNKNOWN && trials->in_user) {
        checkup_say(checkup, VERDICT_LIMIT, subject, "absent: this kernel has no perf events");
        checkup_remedy(checkup, "use a kernel built with CONFIG_PERF_EVENTS");
    } else if (level == MACHINE_UNKNOWN) {
        checkup_say(checkup, VERDICT_NOTE, subject, "cannot be read");
    } else if (level > 2) {
        checkup_say(checkup, VERDICT_LIMIT, subject, "%d, which %s", level,
                    trials->in_user ? "forbids this user all counters"
                                    : "makes PAPI turn itself off");
        checkup_remedy(checkup, "as root, `sysctl kernel.perf_event_paranoid=2`");
    } else if (level == 2 && !trials->in_user && trials->in_kernel) {
        checkup_say(checkup, VERDICT_LIMIT, subject,
                    "2, so this user cannot count in the kernel: no `domain = all`, no migrations");
        checkup_remedy(checkup, "as root, `sysctl kernel.perf_event_paranoid=1`");
    } else {
        checkup_say(checkup, VERDICT_OK, subject, "%d", level);
    }
}

static void check_seccomp(struct checkup *checkup, const struct trials *trials)
{
    /* The kernel's own refusal is EACCES. */
    bool filtered = machine_seccomp_filters() > 0;
    if (filtered && trials->in_user && trials->in_user != -EACCES) {
        checkup_say(checkup, VERDICT_LIMIT, "seccomp", "a filter %s perf_event_open",
                    trials->kills ? "kills a program that calls" : "denies");
        checkup_remedy(checkup, "allow that call (Docker: --cap-add PERFMON; systemd: "
                                "SystemCallFilter=perf_event_open)");
        return;
    }
    checkup_say(checkup, VERDICT_OK, "seccomp", "%s",
                filtered ? "a filter that lets perf_event_open through" : "no filter");
    int level = machine_paranoid();
    if (trials->in_user && level != MACHINE_UNKNOWN && level <= 2) {
        checkup_say(checkup, VERDICT_LIMIT, "security policy", "perf_event_open fails: %s",
                    strerror(-trials->in_user));
        checkup_remedy(checkup, "allow perf events in SELinux or AppArmor, or grant CAP_PERFMON");
    }
}

static void check_watchdog(struct checkup *checkup, const struct trials *trials)
{
    bool on = machine_has_watchdog();
    if (on && !trials->hardware) {
        checkup_say(checkup, VERDICT_NOTE, "NMI watchdog", "on, and may hold one of the counters");
        checkup_remedy(checkup, "as root, `sysctl kernel.nmi_watchdog=0`");
    } else {
        checkup_say(checkup, VERDICT_OK, "NMI watchdog", "%s", on ? "on" : "off");
    }
}

static void check_tracepoints(struct checkup *checkup, const struct trials *trials)
{
    static const char subject[] = "tracepoints";
    int error = access("/sys/kernel/tracing/events", R_OK) == 0 ? 0 : errno;
    if (error && access("/sys/kernel/debug/tracing/events", R_OK) == 0)
        error = 0;
    if (error == EACCES) {
        checkup_say(checkup, VERDICT_NOTE, subject, "this user may not read tracefs");
        checkup_remedy(checkup,
                       "as root, `mount -o remount,gid=GROUP,mode=750 /sys/kernel/tracing`");
    } else if (error) {
        checkup_say(checkup, VERDICT_NOTE, subject, "tracefs is not mounted");
        checkup_remedy(checkup, "as root, `mount -t tracefs nodev /sys/kernel/tracing`");
    } else if (trials->in_kernel) {
        checkup_say(checkup, VERDICT_NOTE, subject, "they count in the kernel, which is denied");
    } else {
        checkup_say(checkup, VERDICT_OK, subject, "can be counted");
    }
}

static void check_descriptors(struct checkup *checkup)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    enum verdict verdict = limit.rlim_cur >= AMPLE_DESCRIPTORS   ? VERDICT_OK
                           : limit.rlim_cur >= USUAL_DESCRIPTORS ? VERDICT_NOTE
                                                                 : VERDICT_LIMIT;
    checkup_say(checkup, verdict, "descriptor limit",
                "%" PRIuMAX " (hard: %" PRIuMAX "); each live thread takes one for each counter",
                (uintmax_t)limit.rlim_cur, (uintmax_t)limit.rlim_max);
    if (verdict != VERDICT_OK)
        checkup_remedy(checkup, limit.rlim_max >= AMPLE_DESCRIPTORS
                                    ? "for hundreds of threads, `ulimit -Sn hard`"
                                    : "for hundreds of threads, raise `nofile` in "
                                      "/etc/security/limits.conf (Docker: --ulimit nofile=65536)");
}

static void check_components(struct checkup *checkup)
{
    char working_names[1024];
    char other_names[1024];
    struct text working = TEXT_IN(working_names);
    struct text off = TEXT_IN(other_names);
    for (int i = 0; i < papi.PAPI_num_components(); i++) {
        const PAPI_component_info_t *component = papi.PAPI_get_component_info(i);
        struct text *names = component && component->disabled ? &off : &working;
        if (component)
            TEXT_ADD(names, names->length ? ", " : "", component->name);
    }
    if (off.length)
        TEXT_ADD(&working, working.length ? "; " : "", "off: ", other_names,
                 " (`papi_component_avail` says why)");
    checkup_say(checkup, VERDICT_OK, "PAPI's components", "%s", working_names);
}

static void check_papi(struct checkup *checkup, const struct trials *trials)
{
    int major = PAPI_VERSION_MAJOR(PAPI_VERSION);
    int minor = PAPI_VERSION_MINOR(PAPI_VERSION);
    const char *problem = papi_library_load(NULL);
    if (problem) {
        checkup_say(checkup, VERDICT_LIMIT, "PAPI", "%d.%d: %s", major, minor, problem);
        checkup_remedy(checkup, "install the PAPI that threadstat was built with, or put its "
                                "directory in LD_LIBRARY_PATH; perf's names work without it");
        return;
    }
    if (papi.cpu_problem) {
        checkup_say(checkup, VERDICT_LIMIT, "PAPI",
                    "%d.%d, which has no presets or native events here: %s", major, minor,
                    papi.cpu_problem);
        checkup_remedy(checkup, trials->in_user || machine_paranoid() > 2
                                    ? "lift the limits above"
                                    : "build with a newer PAPI that knows this CPU; perf's names "
                                      "and the basic presets work without it");
    } else {
        checkup_say(checkup, VERDICT_OK, "PAPI", "%d.%d", major, minor);
    }
    check_components(checkup);
}

void checkup_machine(struct checkup *checkup)
{
    struct utsname system = {0};
    uname(&system);
    checkup_say(checkup, VERDICT_OK, "system", "Linux %s on %s, threadstat " THREADSTAT_VERSION,
                system.release, system.machine);

    struct trials trials = {.kills = machine_heed_seccomp()};
    trials.in_user = try_software(false);
    trials.in_kernel = try_software(true);
    trials.hardware = machine_pmu()->error;
    check_pmu(checkup, &trials);
    check_paranoia(checkup, &trials);
    check_seccomp(checkup, &trials);
    check_watchdog(checkup, &trials);
    check_tracepoints(checkup, &trials);
    check_descriptors(checkup);
    check_papi(checkup, &trials);
}
