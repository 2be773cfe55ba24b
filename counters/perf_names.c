#include "counters/perf_names.h"

#include "base/array.h"
#include "base/spelling.h"
#include "base/text.h"
#include "config/columns.h"

struct perf_name {
    const char *name;
    const char *alias;
    uint32_t type;
    uint64_t config;
    const char *description;
};

#define HARDWARE(event) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##event
#define SOFTWARE(event) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##event

static const struct perf_name plain_names[] = {
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "Core cycles"},
    {"instructions", NULL, HARDWARE(INSTRUCTIONS), "Instructions completed"},
    {"cache-references", NULL, HARDWARE(CACHE_REFERENCES),
     "Cache accesses, usually the last level"},
    {"cache-misses", NULL, HARDWARE(CACHE_MISSES), "Cache misses, usually the last level"},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "Branches completed"},
    {"branch-misses", NULL, HARDWARE(BRANCH_MISSES), "Branches mispredicted"},
    {"bus-cycles", NULL, HARDWARE(BUS_CYCLES), "Bus cycles"},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
     "Cycles with nothing to issue"},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
     "Cycles with nothing to retire"},
    {"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), "Cycles at the nominal frequency"},
    {"task-clock", NULL, SOFTWARE(TASK_CLOCK), "Nanoseconds on a core"},
    {"cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "Nanoseconds on a core, by the core's timer"},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS), "Page faults"},
    {"minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "Page faults served from memory"},
    {"major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that waited for storage"},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "Times that the thread left its core"},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "Moves to another core"},
    {"alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS), "Unaligned accesses the kernel mended"},
    {"emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS), "Instructions the kernel emulated"},
};

static const struct preset_equivalent equivalents[] = {
    {"PAPI_TOT_CYC", "cycles", true},        {"PAPI_TOT_INS", "instructions", true},
    {"PAPI_REF_CYC", "ref-cycles", false},   {"PAPI_BR_INS", "branches", false},
    {"PAPI_BR_MSP", "branch-misses", false},
};

/* In the order of the kernel's ids: caches, then operations with their two results. */
static const char *const caches[][2] = {{"L1-dcache", "Level 1 data cache"},
                                        {"L1-icache", "Level 1 instruction cache"},
                                        {"LLC", "Last-level cache"},
                                        {"dTLB", "Data TLB"},
                                        {"iTLB", "Instruction TLB"},
                                        {"branch", "Branch predictor"},
                                        {"node", "Local memory"}};
static const char *const accesses[] = {"loads",        "load-misses", "stores",
                                       "store-misses", "prefetches",  "prefetch-misses"};
#define CACHE_NAME_COUNT (ARRAY_LENGTH(caches) * ARRAY_LENGTH(accesses))

struct cache_name {
    char name[32];
    char description[48];
    uint64_t config;
};

static struct cache_name cache_name(size_t index)
{
    size_t cache = index / ARRAY_LENGTH(accesses);
    size_t access = index % ARRAY_LENGTH(accesses);
    struct cache_name result = {.config = cache | access / 2 << 8 | access % 2 << 16};
    struct text text = TEXT_IN(result.name);
    TEXT_ADD(&text, caches[cache][0], "-", accesses[access]);
    text = TEXT_IN(result.description);
    TEXT_ADD(&text, caches[cache][1], " ", accesses[access]);
    return result;
}

static bool find_raw(const char *name, struct counter_spec *spec)
{
    size_t digits = name[0] == 'r' ? strspn(name + 1, "0123456789abcdefABCDEF") : 0;
    if (!digits || digits > 16 || name[1 + digits])
        return false;
    spec->type = PERF_TYPE_RAW;
    for (const char *digit = name + 1; *digit; digit++)
        spec->config = spec->config << 4 | (uint64_t)((*digit & 15) + (*digit > '9' ? 9 : 0));
    return true;
}

static bool find_spec(const char *name, struct counter_spec *spec)
{
    for (size_t i = 0; i < ARRAY_LENGTH(plain_names); i++) {
        const struct perf_name *known = &plain_names[i];
        if (spelling_same(name, known->name) ||
            (known->alias && spelling_same(name, known->alias))) {
            spec->type = known->type;
            spec->config = known->config;
            return true;
        }
    }
    for (size_t i = 0; i < CACHE_NAME_COUNT; i++) {
        struct cache_name known = cache_name(i);
        if (spelling_same(name, known.name)) {
            spec->type = PERF_TYPE_HW_CACHE;
            spec->config = known.config;
            return true;
        }
    }
    return find_raw(name, spec);
}

/* By the name without its modifiers. */
static bool find_bare_spec(const char *name, struct counter_spec *spec)
{
    char bare[32];
    struct text text = TEXT_IN(bare);
    text_add_bytes(&text, name, strcspn(name, ":"));
    return !text.overflowed && find_spec(bare, spec);
}

bool perf_names_find(const char *name, struct event_recipe *recipe)
{
    const char *modifiers = name + strcspn(name, ":");
    struct counter_spec spec = {.exclude_guest = true};
    if (modifiers[strspn(modifiers, ":uk")] || !find_bare_spec(name, &spec))
        return false;
    bool user = strchr(modifiers, 'u');
    bool kernel = strchr(modifiers, 'k');
    spec.exclude_user = kernel && !user;
    spec.exclude_kernel = user && !kernel;
    *recipe = (struct event_recipe){{spec}, .term_count = 1, .domain_given = user || kernel};
    return true;
}

const char *perf_names_explain_syntax(const char *name)
{
    if (strpbrk(name, "{}"))
        return "no such event; leave out the braces: events that fit are counted together anyway";
    if (strchr(name, '/'))
        return "no such event; for perf's `pmu/.../`, give a raw code such as r003c, or the name "
               "that `threadstat list` shows";
    if (find_bare_spec(name, &(struct counter_spec){0}))
        return "no such event; of perf's modifiers, only :u and :k are taken";
    return NULL;
}

const struct preset_equivalent *perf_names_equivalent(const char *preset)
{
    for (size_t i = 0; i < ARRAY_LENGTH(equivalents); i++) {
        if (spelling_same(preset, equivalents[i].preset))
            return &equivalents[i];
    }
    return NULL;
}

size_t perf_names_os_columns(const struct counter_spec *spec, uint8_t *columns)
{
    static const struct {
        uint8_t count, columns[2];
    } sums[] = {
        [PERF_COUNT_SW_CPU_CLOCK] = {1, {OS_CPU_NS}},
        [PERF_COUNT_SW_TASK_CLOCK] = {1, {OS_CPU_NS}},
        [PERF_COUNT_SW_PAGE_FAULTS] = {2, {OS_MINOR_FAULTS, OS_MAJOR_FAULTS}},
        [PERF_COUNT_SW_CONTEXT_SWITCHES] = {2, {OS_VOLUNTARY_SWITCHES, OS_INVOLUNTARY_SWITCHES}},
        [PERF_COUNT_SW_PAGE_FAULTS_MIN] = {1, {OS_MINOR_FAULTS}},
        [PERF_COUNT_SW_PAGE_FAULTS_MAJ] = {1, {OS_MAJOR_FAULTS}},
    };
    if (spec->type != PERF_TYPE_SOFTWARE || spec->config >= ARRAY_LENGTH(sums))
        return 0;
    memcpy(columns, sums[spec->config].columns, sums[spec->config].count);
    return sums[spec->config].count;
}

void perf_names_visit(name_visitor *visit, void *context)
{
    for (size_t i = 0; i < ARRAY_LENGTH(plain_names); i++)
        visit(context, plain_names[i].name, plain_names[i].description);
    for (size_t i = 0; i < CACHE_NAME_COUNT; i++) {
        struct cache_name known = cache_name(i);
        visit(context, known.name, known.description);
    }
}
