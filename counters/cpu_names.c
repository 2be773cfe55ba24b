#include "counters/cpu_names.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "base/array.h"
#include "base/spelling.h"
#include "counters/papi_library.h"
#include "counters/papi_names.h"

/* PFM_PMU_MAX may be lower in the header than in the library. */
enum { MOST_PMUS = 2048 };

static bool get_pmu(int id, pfm_pmu_info_t *info)
{
    *info = (pfm_pmu_info_t){.size = sizeof(*info)};
    return papi.pfm_get_pmu_info((pfm_pmu_t)id, info) == PFM_SUCCESS;
}

bool cpu_names_is_foreign(const char *event)
{
    const char *end = strstr(event, "::");
    pfm_pmu_info_t info;
    for (int id = 0; end && id < MOST_PMUS; id++) {
        if (get_pmu(id, &info) && strlen(info.name) == (size_t)(end - event) &&
            spelling_starts_with(event, info.name))
            return !info.is_present;
    }
    return false;
}

static const char *find_detected(uint32_t core_type)
{
    pfm_pmu_info_t info;
    for (int id = 0; id < MOST_PMUS; id++) {
        /* Intel's architectural events are on every one of its CPUs. */
        if (get_pmu(id, &info) && info.is_present && info.type == PFM_PMU_TYPE_CORE &&
            strcmp(info.name, "ix86arch") != 0 &&
            (!core_type || papi_names_core_type(info.name) == core_type))
            return info.name;
    }
    return NULL;
}

#if defined(__x86_64__)
/* Debian 12 and Ubuntu 24.04 have a libpfm4 that knows none of these. */
static struct cpu_name find_relative(uint32_t core_type)
{
    enum { INTEL = 6, ZEN_5 = 0x1a };
    static const struct {
        unsigned family, first_model, last_model;
        struct cpu_name big_core;
        const char *small_core;
    } cpus[] = {
        {INTEL, 0xcf, 0xcf, {"emr", "spr"}, NULL},
        {INTEL, 0xad, 0xae, {"gnr", "spr"}, NULL},
        {INTEL, 0x97, 0x97, {"adl_glc", "spr"}, "adl_grt"},
        {INTEL, 0x9a, 0x9a, {"adl_glc", "spr"}, "adl_grt"},
        {INTEL, 0xb7, 0xb7, {"adl_glc", "spr"}, "adl_grt"},
        {INTEL, 0xba, 0xba, {"adl_glc", "spr"}, "adl_grt"},
        {INTEL, 0xbf, 0xbf, {"adl_glc", "spr"}, "adl_grt"},
        {INTEL, 0xbe, 0xbe, {"adl_grt", NULL}, NULL},
        /* Meteor Lake's E-cores are wider than Alder Lake's. */
        {INTEL, 0xaa, 0xaa, {"adl_glc", "spr"}, NULL},
        {INTEL, 0xac, 0xac, {"adl_glc", "spr"}, NULL},
        {ZEN_5, 0x00, 0x2f, {"amd64_fam1ah_zen5", "amd64_fam19h_zen4"}, NULL},
        {ZEN_5, 0x40, 0x4f, {"amd64_fam1ah_zen5", "amd64_fam19h_zen4"}, NULL},
        {ZEN_5, 0x60, 0x7f, {"amd64_fam1ah_zen5", "amd64_fam19h_zen4"}, NULL},
    };
    unsigned signature, ebx, ecx, edx;
    __cpuid(1, signature, ebx, ecx, edx);
    unsigned family = (signature >> 8 & 0xf) + (signature >> 20 & 0xff);
    unsigned model = (signature >> 4 & 0xf) | (signature >> 12 & 0xf0);
    for (size_t i = 0; i < ARRAY_LENGTH(cpus); i++) {
        if (family != cpus[i].family || model < cpus[i].first_model || model > cpus[i].last_model)
            continue;
        /* The kernel gives the P-cores the type that the only PMU has on other CPUs. */
        bool is_big = !core_type || core_type == PERF_TYPE_RAW;
        return is_big ? cpus[i].big_core : (struct cpu_name){cpus[i].small_core, NULL};
    }
    return (struct cpu_name){0};
}
#else
static struct cpu_name find_relative(uint32_t core_type)
{
    (void)core_type;
    return (struct cpu_name){0};
}
#endif

struct cpu_name cpu_names_find(uint32_t core_type)
{
    static struct {
        uint32_t core_type;
        struct cpu_name found;
    } known[1 + MAX_CORE_TYPES];
    static size_t known_count;
    for (size_t i = 0; i < known_count; i++) {
        if (known[i].core_type == core_type)
            return known[i].found;
    }
    const char *name = find_detected(core_type);
    struct cpu_name found = name ? (struct cpu_name){name, name} : find_relative(core_type);
    if (known_count < ARRAY_LENGTH(known)) {
        known[known_count].core_type = core_type;
        known[known_count++].found = found;
    }
    return found;
}
