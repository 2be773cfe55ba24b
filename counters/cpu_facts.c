#include "counters/cpu_facts.h"

#include <sys/prctl.h>

#include "base/array.h"
#include "base/keeper.h"
#include "base/spelling.h"
#include "config/scan.h"
#include "counters/machine.h"

/* Absent without SMT, so that the next definition holds. */
static int threads_per_core(void)
{
    return machine_read_number("/sys/devices/system/cpu/smt/active") == 1 ? 2 : CPU_FACT_ABSENT;
}

/* Without SVE no scalable operation runs, so any length gives the right count. */
static int sve_bits(void)
{
    enum { SHORTEST_BITS = 128 };
    long result = SYSTEM_CALL(SYS_prctl, PR_SVE_GET_VL, 0, 0, 0, 0);
    return result < 0 ? SHORTEST_BITS : (int)(result & PR_SVE_VL_LEN_MASK) * 8;
}

/* Before revision r0p3, a Neoverse N2 counts one stalled slot too many in each cycle. */
static int false_stalls(void)
{
    enum { N2_R0P0 = 0x410fd490, N2_R0P3 = 0x410fd493 };
    char content[32];
    const char *cursor = content;
    uint64_t id = 0;
    if (read_small_file("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1", content,
                        sizeof(content)) <= 0 ||
        !scan_number(&cursor, &id))
        return CPU_FACT_ABSENT;
    return id >= N2_R0P0 && id < N2_R0P3;
}

int cpu_fact(const char *name)
{
    static const struct {
        const char *name;
        int (*find)(void);
    } facts[] = {{"threads_per_core", threads_per_core},
                 {"sve_bits", sve_bits},
                 {"false_stalls", false_stalls}};
    for (size_t i = 0; i < ARRAY_LENGTH(facts); i++) {
        if (spelling_same(name, facts[i].name))
            return facts[i].find();
    }
    return CPU_FACT_UNKNOWN;
}
