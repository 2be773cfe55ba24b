#include "counters/kernel.h"

#include <errno.h>

#include "base/system.h"

static atomic_bool sandboxed;

void kernel_stop_opening(void)
{
    sandboxed = true;
}

bool kernel_may_open(void)
{
    return !sandboxed;
}

const char *kernel_failure(int error)
{
    switch (error) {
    case -EMFILE:
    case -ENFILE:
        return "the program is near its descriptor limit; raise `ulimit -n`";
    case -EBADF:
        return "the program took the counters' descriptors by a raw system call";
    case -EACCES:
    case -EPERM:
        return "the program gave up the right to open counters";
    case KERNEL_SANDBOXED:
        return "a seccomp filter may kill the program for perf_event_open; allow that call";
    case -ENOMEM:
        return "out of memory";
    default:
        return "the kernel refused this thread's counters";
    }
}

/* Never pinned: a pinned group that loses the PMU stops for good, and takes it from the program. */
int kernel_open_counter(const struct counter_spec *spec, const struct counter_target *target,
                        int leader, struct descriptor *descriptor)
{
    if (sandboxed)
        return KERNEL_SANDBOXED;
    struct perf_event_attr attr = {0};
    if (target->base)
        attr = *target->base;
    if (!attr.read_format)
        attr.read_format =
            PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attr.size = PERF_ATTR_SIZE_VER5;
    attr.type = spec->type;
    attr.config = spec->config;
    attr.config1 = spec->config1;
    attr.config2 = spec->config2;
    attr.bp_type = spec->bp_type;
    attr.disabled = leader < 0;
    attr.exclude_user = spec->exclude_user;
    attr.exclude_kernel = spec->exclude_kernel || target->user_mode_only;
    attr.exclude_hv = attr.exclude_kernel || attr.exclude_user;
    attr.exclude_host = spec->exclude_host;
    attr.exclude_guest = spec->exclude_guest && counter_spec_is_hardware(spec);
#if defined(__aarch64__)
    /* Arm's PMU lets a thread read a counter itself only on request. Other PMUs have other bits. */
    enum { ARM_USER_ACCESS = 2 };
    if (!spec->config1 && (counter_spec_is_generic(spec) || spec->type == PERF_TYPE_RAW))
        attr.config1 = ARM_USER_ACCESS;
#endif
    keeper.borrow_begin();
    long fd = SYSTEM_CALL(SYS_perf_event_open, &attr, target->tid, target->cpu, leader,
                          PERF_FLAG_FD_CLOEXEC);
    int error = keeper.adopt(descriptor, fd, DESCRIPTOR_COUNTER);
    keeper.borrow_end();
    return error;
}

int kernel_group_open(const struct plan_group *group, const struct counter_target *target,
                      struct descriptor *descriptors)
{
    const struct counter_spec *specs = group->counters + group->clock_is_time;
    struct descriptor *members = descriptors + group->first_descriptor;
    int error = 0;
    keeper.borrow_begin();
    for (size_t i = 0; i < group_opened_count(group) && !error; i++)
        error = kernel_open_counter(&specs[i], target, i ? members->fd : -1, &members[i]);
    if (!error && !(target->base && target->base->enable_on_exec))
        error = (int)SYSTEM_CALL(SYS_ioctl, members->fd, PERF_EVENT_IOC_ENABLE, 0);
    keeper.borrow_end();
    if (error)
        kernel_group_close(group, descriptors);
    return error;
}

void kernel_revive(struct descriptor *descriptors, size_t count)
{
    /* Backwards, so that each group's members are ready when its leader starts. */
    while (count--) {
        int fd = keeper.verify(&descriptors[count]);
        if (fd >= 0)
            SYSTEM_CALL(SYS_ioctl, fd, PERF_EVENT_IOC_ENABLE, 0);
    }
}

void kernel_group_close(const struct plan_group *group, struct descriptor *descriptors)
{
    /* Leaders last, or the kernel makes a group of each orphan first. */
    for (size_t i = group_opened_count(group); i--;)
        keeper.close(&descriptors[group->first_descriptor + i]);
}

int kernel_try_counter(struct counter_spec *spec)
{
    struct descriptor trial = {0};
    spec->exclude_guest = !spec->with_guest;
    int error = kernel_open_counter(spec, TARGET_THIS_THREAD, -1, &trial);
    if (error == -EINVAL || error == -EOPNOTSUPP) {
        spec->exclude_guest = false;
        error = kernel_open_counter(spec, TARGET_THIS_THREAD, -1, &trial);
    }
    keeper.close(&trial);
    return error;
}

int kernel_try_group(const struct plan_group *group)
{
    struct descriptor descriptors[GROUP_MAX_COUNTERS] = {0};
    uint64_t slots[1 + GROUP_FIRST_COUNT + GROUP_MAX_COUNTERS] = {0};
    struct plan_group trial = *group;
    trial.first_slot = 1;
    trial.first_descriptor = 0;
    int error = kernel_group_open(&trial, TARGET_THIS_THREAD, descriptors);
    if (!error)
        error = kernel_group_read_counts(&trial, descriptors, false, slots);
    kernel_group_close(&trial, descriptors);
    return !error && !slots[trial.first_slot + GROUP_RUNNING_NS] ? -EBUSY : error;
}

unsigned kernel_count_counters_of(uint32_t pmu)
{
    /* The kernel refuses a member that would not fit. Arm's check overlooks a disabled leader. */
    struct counter_spec leader = {PERF_TYPE_SOFTWARE, .exclude_kernel = true,
                                  .config = PERF_COUNT_SW_DUMMY};
    struct counter_spec member = counter_spec_generic(PERF_COUNT_HW_BRANCH_MISSES, pmu);
    struct descriptor group[1 + GROUP_MAX_COUNTERS] = {0};
    if (kernel_try_counter(&member) < 0)
        member = counter_spec_generic(PERF_COUNT_HW_INSTRUCTIONS, pmu);
    if (kernel_try_counter(&member) < 0 ||
        kernel_open_counter(&leader, TARGET_THIS_THREAD, -1, group) < 0)
        return 0;
    unsigned count = 0;
    while (count < GROUP_MAX_COUNTERS &&
           kernel_open_counter(&member, TARGET_THIS_THREAD, group->fd, &group[count + 1]) == 0)
        count++;
    for (size_t i = count + 1; i--;)
        keeper.close(&group[i]);
    return count;
}
