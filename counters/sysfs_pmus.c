#include "counters/sysfs_pmus.h"

#include "base/directory.h"
#include "base/keeper.h"
#include "config/scan.h"
#include "counters/machine.h"

enum { PATH_SIZE = 512 };

/* Reads PMU/FOLDER NAME SUFFIX. Users' names must not lead out of the folder. */
static bool read_attribute(const char *pmu, const char *folder, const char *name,
                           const char *suffix, char content[PMU_EVENT_SIZE])
{
    char path[PATH_SIZE];
    struct text text = TEXT_IN(path);
    TEXT_ADD(&text, MACHINE_PMU_DIRECTORY, "/", pmu, "/", folder, name, suffix);
    if (text.overflowed || strpbrk(name, "/.") ||
        read_small_file(path, content, PMU_EVENT_SIZE) <= 0)
        return false;
    trim_blanks(content);
    return true;
}

bool sysfs_pmu_find(const char *name, struct sysfs_pmu *pmu)
{
    char content[PMU_EVENT_SIZE];
    struct text copy = TEXT_IN(pmu->name);
    text_add(&copy, name);
    if (copy.overflowed || !read_attribute(name, "", "type", "", content))
        return false;
    pmu->type = (uint32_t)parse_natural(content);
    pmu->is_core = strcmp(name, "cpu") == 0 || read_attribute(name, "", "cpus", "", content);
    pmu->is_shared = !pmu->is_core && read_attribute(name, "", "cpumask", "", content);
    return true;
}

bool sysfs_pmu_read_event(const struct sysfs_pmu *pmu, const char *event, const char *suffix,
                          char terms[PMU_EVENT_SIZE])
{
    return read_attribute(pmu->name, "events/", event, suffix, terms);
}

struct search {
    uint32_t core_type;
    const char *event; /* NULL to look for a core's PMU */
    struct sysfs_pmu *pmu;
    bool found;
};

static void consider_pmu(void *context, const char *name)
{
    struct search *search = context;
    struct sysfs_pmu *pmu = search->pmu;
    char terms[PMU_EVENT_SIZE];
    if (search->found)
        return;
    if (search->event)
        search->found = read_attribute(name, "events/", search->event, "", terms) &&
                        sysfs_pmu_find(name, pmu) && !pmu->is_shared;
    else
        search->found = sysfs_pmu_find(name, pmu) && pmu->is_core &&
                        (!search->core_type || search->core_type == pmu->type);
}

bool sysfs_pmu_find_core(uint32_t core_type, struct sysfs_pmu *pmu)
{
    /* A server has a hundred other PMUs, which this saves reading. */
    struct search search = {core_type, NULL, pmu, !core_type && sysfs_pmu_find("cpu", pmu)};
    if (!search.found)
        directory_visit(MACHINE_PMU_DIRECTORY, consider_pmu, &search);
    return search.found;
}

bool sysfs_pmu_find_with_event(const char *event, struct sysfs_pmu *pmu)
{
    struct search search = {0, event, pmu, false};
    directory_visit(MACHINE_PMU_DIRECTORY, consider_pmu, &search);
    return search.found;
}

static uint64_t *find_word(const char *name, size_t length, struct counter_spec *spec)
{
    if (length < strlen("config") || length > strlen("config1") || !skip_prefix(name, "config"))
        return NULL;
    if (length == strlen("config"))
        return &spec->config;
    return name[length - 1] == '1'   ? &spec->config1
           : name[length - 1] == '2' ? &spec->config2
                                     : NULL;
}

int sysfs_pmu_set_field(const struct sysfs_pmu *pmu, const char *field, uint64_t value,
                        struct counter_spec *spec)
{
    uint64_t *word = find_word(field, strlen(field), spec);
    if (word) {
        *word = value;
        return 0;
    }
    /* The format is like `config:0-7,32-35`: the value's bits go to these, lowest first. */
    char format[PMU_EVENT_SIZE];
    if (!read_attribute(pmu->name, "format/", field, "", format) ||
        !(word = find_word(format, strcspn(format, ":"), spec)))
        return -ENOENT;
    for (const char *cursor = strchr(format, ':'); cursor && *cursor;
         cursor = strchr(cursor, ',')) {
        cursor++;
        uint64_t first = text_read_unsigned(&cursor);
        uint64_t last = first;
        if (*cursor == '-') {
            cursor++;
            last = text_read_unsigned(&cursor);
        }
        for (uint64_t bit = first; bit <= last && bit < 64; bit++, value >>= 1)
            *word = (*word & ~(UINT64_C(1) << bit)) | (value & 1) << bit;
    }
    return value ? -ERANGE : 0;
}

struct listing {
    name_visitor *visit;
    void *context;
    struct sysfs_pmu pmu;
};

static void list_event(void *context, const char *event)
{
    const struct listing *listing = context;
    char terms[PMU_EVENT_SIZE];
    char name[PATH_SIZE];
    struct text text = TEXT_IN(name);
    TEXT_ADD(&text, listing->pmu.name, "/", event, "/");
    if (sysfs_pmu_read_event(&listing->pmu, event, "", terms))
        listing->visit(listing->context, name, terms);
}

static void list_pmu(void *context, const char *name)
{
    struct listing *listing = context;
    char path[PATH_SIZE];
    struct text text = TEXT_IN(path);
    TEXT_ADD(&text, MACHINE_PMU_DIRECTORY "/", name, "/events");
    if (sysfs_pmu_find(name, &listing->pmu) && !listing->pmu.is_shared)
        directory_visit(path, list_event, listing);
}

void sysfs_pmus_visit(name_visitor *visit, void *context)
{
    directory_visit(MACHINE_PMU_DIRECTORY, list_pmu,
                    &(struct listing){.visit = visit, .context = context});
}
