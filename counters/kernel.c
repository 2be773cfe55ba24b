#include "counters/kernel.h"

#include <errno.h>

#include "base/system.h"

/* Kinds of core are read one after the other, so their times never quite add up. */
#define CORE_TYPE_SKEW_NS (20 * NS_PER_US)

static atomic_bool sandboxed;

void kernel_stop_opening(void)
{
    sandboxed = true;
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
static int open_counter(const struct counter_spec *spec, uint32_t core_type, int leader,
                        struct descriptor *descriptor)
{
    if (sandboxed)
        return KERNEL_SANDBOXED;
    struct perf_event_attr attr = {
        .type = spec->type,
        .size = PERF_ATTR_SIZE_VER5,
        .config = spec->config | (uint64_t)core_type << 32,
        .config1 = spec->config1,
        .config2 = spec->config2,
        .read_format =
            PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .disabled = leader < 0,
        .exclude_user = spec->exclude_user,
        .exclude_kernel = spec->exclude_kernel,
        .exclude_hv = spec->exclude_kernel || spec->exclude_user,
        .exclude_host = spec->exclude_host,
        .bp_type = spec->bp_type,
        .exclude_guest = spec->exclude_guest && counter_spec_is_hardware(spec),
    };
#if defined(__aarch64__)
    /* Arm's PMU lets a thread read a counter itself only on request. Other PMUs have other bits. */
    enum { ARM_USER_ACCESS = 2 };
    if (!spec->config1 && (counter_spec_is_generic(spec) || spec->type == PERF_TYPE_RAW))
        attr.config1 = ARM_USER_ACCESS;
#endif
    keeper.borrow_begin();
    long fd = SYSTEM_CALL(SYS_perf_event_open, &attr, 0, -1, leader, PERF_FLAG_FD_CLOEXEC);
    int error = keeper.adopt(descriptor, fd, DESCRIPTOR_COUNTER);
    keeper.borrow_end();
    return error;
}

int kernel_group_open(const struct plan *plan, const struct plan_group *group,
                      struct descriptor *descriptors)
{
    const struct counter_spec *specs = group->counters + group->clock_is_time;
    size_t count = group_opened_count(group);
    int error = 0;
    keeper.borrow_begin();
    for (size_t copy = 0; copy < group_copy_count(plan, group) && !error; copy++) {
        struct descriptor *members = descriptors + group->first_descriptor + copy * count;
        uint32_t core_type = group->on_each_core_type ? plan->core_types[copy] : 0;
        for (size_t i = 0; i < count && !error; i++)
            error = open_counter(&specs[i], core_type, i ? members->fd : -1, &members[i]);
        if (!error)
            error = (int)SYSTEM_CALL(SYS_ioctl, members->fd, PERF_EVENT_IOC_ENABLE, 0);
    }
    keeper.borrow_end();
    if (error)
        kernel_group_close(plan, group, descriptors);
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

void kernel_add_core_type(uint64_t *sum, const uint64_t *share, size_t counter_count)
{
    for (size_t slot = GROUP_RUNNING_NS; slot < GROUP_FIRST_COUNT + counter_count; slot++)
        sum[slot] += share[slot];
    if (sum[GROUP_RUNNING_NS] && sum[GROUP_RUNNING_NS] + CORE_TYPE_SKEW_NS >= sum[GROUP_ENABLED_NS])
        sum[GROUP_ENABLED_NS] = sum[GROUP_RUNNING_NS];
}

int kernel_add_other_core_types(const struct plan *plan, const struct plan_group *group,
                                struct descriptor *leader, bool verify, uint64_t *sum)
{
    uint64_t share[1 + GROUP_FIRST_COUNT + GROUP_MAX_COUNTERS] = {0};
    for (size_t copy = 1; copy < plan->core_type_count; copy++) {
        leader += group->counter_count;
        if (!kernel_read_leader(group, leader, verify, share + 1))
            return -EBADF;
        kernel_add_core_type(sum, share + 1, group->counter_count);
    }
    return 0;
}

void kernel_group_close(const struct plan *plan, const struct plan_group *group,
                        struct descriptor *descriptors)
{
    /* Leaders last, or the kernel makes a group of each orphan first. */
    for (size_t i = group_opened_count(group) * group_copy_count(plan, group); i--;)
        keeper.close(&descriptors[group->first_descriptor + i]);
}

int kernel_try_counter(struct counter_spec *spec)
{
    struct descriptor trial = {0};
    spec->exclude_guest = !spec->with_guest;
    int error = open_counter(spec, 0, -1, &trial);
    if (error == -EINVAL || error == -EOPNOTSUPP) {
        spec->exclude_guest = false;
        error = open_counter(spec, 0, -1, &trial);
    }
    keeper.close(&trial);
    return error;
}

int kernel_try_group(const struct plan *plan, const struct plan_group *group)
{
    struct descriptor descriptors[GROUP_MAX_COUNTERS * PLAN_MAX_CORE_TYPES] = {0};
    uint64_t slots[1 + GROUP_FIRST_COUNT + GROUP_MAX_COUNTERS] = {0};
    struct plan_group trial = *group;
    trial.first_slot = 1;
    trial.first_descriptor = 0;
    int error = kernel_group_open(plan, &trial, descriptors);
    if (!error)
        error = kernel_group_read(plan, &trial, descriptors, false, slots);
    kernel_group_close(plan, &trial, descriptors);
    /* On a hybrid CPU, native events do not run while we happen to be on the other kind of core. */
    bool should_run = !plan->core_type_count || group->on_each_core_type;
    return !error && should_run && !slots[trial.first_slot + GROUP_RUNNING_NS] ? -EBUSY : error;
}

unsigned kernel_count_counters(void)
{
    /* The kernel refuses a member that would not fit. Arm's check overlooks a disabled leader. */
    struct counter_spec leader = {PERF_TYPE_SOFTWARE, .exclude_kernel = true,
                                  .config = PERF_COUNT_SW_DUMMY};
    struct counter_spec member = {PERF_TYPE_HARDWARE, .exclude_kernel = true,
                                  .config = PERF_COUNT_HW_BRANCH_MISSES};
    struct descriptor group[1 + GROUP_MAX_COUNTERS] = {0};
    if (kernel_try_counter(&member) < 0)
        member.config = PERF_COUNT_HW_INSTRUCTIONS;
    if (kernel_try_counter(&member) < 0 || open_counter(&leader, 0, -1, group) < 0)
        return 0;
    unsigned count = 0;
    while (count < GROUP_MAX_COUNTERS &&
           open_counter(&member, 0, group->fd, &group[count + 1]) == 0)
        count++;
    for (size_t i = count + 1; i--;)
        keeper.close(&group[i]);
    return count;
}
