#include "counters/perf_names.h"

#include "base/array.h"
#include "base/spelling.h"
#include "base/text.h"
#include "config/columns.h"
#include "config/scan.h"

struct perf_name {
    const char *name;
    const char *alias;
    uint32_t type;
    uint64_t config;
    const char *description;
};

/* Older kernel headers lack it. */
enum { CGROUP_SWITCHES = 11 };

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
    {"cgroup-switches", NULL, PERF_TYPE_SOFTWARE, CGROUP_SWITCHES,
     "Switches to a task of another cgroup"},
};

static const struct preset_equivalent equivalents[] = {
    {"PAPI_TOT_CYC", "cycles", true},        {"PAPI_TOT_INS", "instructions", true},
    {"PAPI_REF_CYC", "ref-cycles", false},   {"PAPI_BR_INS", "branches", false},
    {"PAPI_BR_MSP", "branch-misses", false},
};

/* The usual spellings, in the order of the kernel's ids. */
static const char *const caches[][2] = {{"L1-dcache", "Level 1 data cache"},
                                        {"L1-icache", "Level 1 instruction cache"},
                                        {"LLC", "Last-level cache"},
                                        {"dTLB", "Data TLB"},
                                        {"iTLB", "Instruction TLB"},
                                        {"branch", "Branch predictor"},
                                        {"node", "Local memory"}};
static const char *const accesses[] = {"loads",        "load-misses", "stores",
                                       "store-misses", "prefetches",  "prefetch-misses"};

/* Steps over the longest of the words, which '|' separates, if the text starts with one. */
static bool skip_word(const char **cursor, const char *words)
{
    size_t longest = 0;
    for (char word[24]; *words; words += *words == '|') {
        struct text text = TEXT_IN(word);
        text_add_bytes(&text, words, strcspn(words, "|"));
        words += text.length;
        const char *rest = skip_prefix(*cursor, word);
        if (rest && strchr("-", *rest) && text.length > longest)
            longest = text.length;
    }
    *cursor += longest;
    return longest;
}

/* Returns the index of the entry of `choices` that it stepped over, or -1. */
static int skip_choice(const char **cursor, const char *const *choices)
{
    for (int i = 0; choices[i]; i++) {
        if (skip_word(cursor, choices[i]))
            return i;
    }
    return -1;
}

/* A cache, then perhaps an operation and a result in either order, in any of perf's spellings. */
static bool find_cache(const char *name, struct counter_spec *spec)
{
    /* perf also takes L2 for the last level, which would be a false name for most. */
    static const char *const cache_words[] = {"L1-dcache|l1-d|l1d|L1-data",
                                              "L1-icache|l1-i|l1i|L1-instruction",
                                              "LLC",
                                              "dTLB|d-tlb|Data-TLB",
                                              "iTLB|i-tlb|Instruction-TLB",
                                              "branch|branches|bpu|btb|bpc",
                                              "node",
                                              NULL};
    static const char *const operation_words[] = {
        "load|loads|read", "store|stores|write",
        "prefetch|prefetches|speculative-read|speculative-load", NULL};
    static const char *const result_words[] = {"refs|Reference|ops|access", "misses|miss", NULL};
    int cache = skip_choice(&name, cache_words);
    int operation = -1;
    int result = -1;
    /* Alone, `L1D` is a native event of Intel's, with masks after it. */
    if (cache < 0 || !*name)
        return false;
    while (*name++) {
        if (operation < 0 && (operation = skip_choice(&name, operation_words)) >= 0)
            continue;
        if (result >= 0 || (result = skip_choice(&name, result_words)) < 0)
            return false;
    }
    spec->type = PERF_TYPE_HW_CACHE;
    spec->config = (uint64_t)(cache | (operation < 0 ? 0 : operation) << 8 | (result > 0) << 16);
    return true;
}

static bool find_raw(const char *name, struct counter_spec *spec)
{
    if (name[0] != 'r')
        return false;
    name += skip_prefix(name, "r0x") ? strlen("r0x") : 1;
    spec->type = PERF_TYPE_RAW;
    return scan_hex(&name, &spec->config) && !*name;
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
    return find_cache(name, spec) || find_raw(name, spec);
}

static bool find_stem(const char *name, struct event_recipe *recipe)
{
    char stem[48];
    struct text text = TEXT_IN(stem);
    text_add_bytes(&text, name, strcspn(name, ":"));
    *recipe = (struct event_recipe){{{.exclude_guest = true}}, .term_count = 1};
    if (spelling_same(stem, "duration_time")) {
        *recipe = (struct event_recipe){.is_duration = true};
        return true;
    }
    if (spelling_same(stem, "user_time") || spelling_same(stem, "system_time"))
        return find_spec("task-clock", &recipe->terms[0]) &&
               perf_names_add_modifiers(spelling_same(stem, "user_time") ? "u" : "k", recipe);
    return !text.overflowed && find_spec(stem, &recipe->terms[0]);
}

bool perf_names_know_stem(const char *name)
{
    return find_stem(name, &(struct event_recipe){0});
}

bool perf_names_add_modifiers(const char *modifiers, struct event_recipe *recipe)
{
    bool user = strchr(modifiers, 'u');
    bool kernel = strchr(modifiers, 'k');
    bool guest = strchr(modifiers, 'G');
    /* No thread is ever in the hypervisor, so `:h` alone would be a certain zero. */
    if (modifiers[strspn(modifiers, ":" PERF_MODIFIERS)] ||
        (strchr(modifiers, 'h') && !user && !kernel))
        return false;
    recipe->domain_given |= user || kernel;
    for (size_t i = 0; i < recipe->term_count; i++) {
        struct counter_spec *spec = &recipe->terms[i];
        if (user || kernel) {
            spec->exclude_user = !user;
            spec->exclude_kernel = !kernel;
        }
        spec->with_guest = guest;
        spec->exclude_host = guest && !strchr(modifiers, 'H');
    }
    return true;
}

bool perf_names_find(const char *name, struct event_recipe *recipe)
{
    return find_stem(name, recipe) && perf_names_add_modifiers(name + strcspn(name, ":"), recipe);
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
    for (size_t cache = 0; cache < ARRAY_LENGTH(caches); cache++) {
        for (size_t access = 0; access < ARRAY_LENGTH(accesses); access++) {
            char name[32];
            char description[48];
            struct text text = TEXT_IN(name);
            TEXT_ADD(&text, caches[cache][0], "-", accesses[access]);
            text = TEXT_IN(description);
            TEXT_ADD(&text, caches[cache][1], " ", accesses[access]);
            visit(context, name, description);
        }
    }
    visit(context, "duration_time", "Nanoseconds of real time, as wall_ns");
    visit(context, "user_time", "Nanoseconds on a core in the program, as user_ns");
    visit(context, "system_time", "Nanoseconds on a core in the kernel, as system_ns");
}
