#include "tools/model/filter.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <strings.h>

#include "tools/util/cli.h"

enum field { NAME, PROGRAM, HOST, PID, TID, RANK, REGION, MPI, FUNCTION, LIBRARY, ANY_NAME };

static const struct {
    const char *prefix;
    enum breakdown breakdown;
} fields[ANY_NAME + 1] = {
    [NAME] = {"name=", BREAKDOWN_NONE},
    [PROGRAM] = {"program=", BREAKDOWN_NONE},
    [HOST] = {"host=", BREAKDOWN_NONE},
    [PID] = {"pid=", BREAKDOWN_NONE},
    [TID] = {"tid=", BREAKDOWN_NONE},
    [RANK] = {"rank=", BREAKDOWN_NONE},
    [REGION] = {"region=", BREAKDOWN_REGION},
    [MPI] = {"mpi=", BREAKDOWN_MPI},
    [FUNCTION] = {"function=", BREAKDOWN_PROFILE},
    [LIBRARY] = {"library=", BREAKDOWN_PROFILE},
};

struct condition {
    const char *text;
    enum field field;
    const char *pattern;
};

void filter_add(struct filter *filter, const char *text)
{
    struct condition *condition = APPEND(filter->conditions, filter->count);
    *condition = (struct condition){text, ANY_NAME, text};
    for (enum field field = NAME; field < ANY_NAME; field++) {
        size_t length = strlen(fields[field].prefix);
        if (strncasecmp(text, fields[field].prefix, length) == 0)
            *condition = (struct condition){text, field, text + length};
    }
}

static bool matches(const struct condition *condition, const char *name)
{
    if (strcmp(condition->pattern, name) == 0 || fnmatch(condition->pattern, name, 0) == 0)
        return true;
    return condition->field == ANY_NAME && strcasestr(name, condition->pattern);
}

static bool matches_number(const struct condition *condition, int64_t number)
{
    char buffer[24];
    struct text text = TEXT_IN(buffer);
    text_add_signed(&text, number);
    return number >= 0 && matches(condition, buffer);
}

static bool holds(const struct condition *condition, const struct thread *thread,
                  const struct part *part)
{
    const struct image *image = thread->image;
    switch (condition->field) {
    case PROGRAM:
        return matches(condition, image->program);
    case HOST:
        return matches(condition, image->process->host);
    case REGION:
    case MPI:
    case FUNCTION:
        return !part || matches(condition, part->label);
    case LIBRARY:
        return !part || (part->library && matches(condition, part->library));
    case PID:
        return matches_number(condition, image->process->pid);
    case TID:
        return matches_number(condition, thread->tid);
    case RANK:
        return matches_number(condition, image->process->rank);
    case ANY_NAME:
    case NAME:
        break;
    }
    if (condition->field == ANY_NAME && part &&
        (matches(condition, part->label) || (part->library && matches(condition, part->library))))
        return true;
    return matches(condition, thread->name) || matches(condition, thread->role);
}

bool filter_accepts(const struct filter *filter, const struct thread *thread,
                    const struct part *part)
{
    for (size_t i = 0; filter && i < filter->count; i++) {
        if (!holds(&filter->conditions[i], thread, part))
            return false;
    }
    return true;
}

enum breakdown filter_breakdown(const struct filter *filter)
{
    enum breakdown breakdown = BREAKDOWN_NONE;
    for (size_t i = 0; filter && i < filter->count && !breakdown; i++)
        breakdown = fields[filter->conditions[i].field].breakdown;
    return breakdown;
}

bool filter_fits(const struct filter *filter, enum breakdown breakdown)
{
    for (size_t i = 0; filter && i < filter->count; i++) {
        enum breakdown named = fields[filter->conditions[i].field].breakdown;
        if (named && named != breakdown)
            return false;
    }
    return true;
}

bool filter_admits(const struct filter *filter, const struct image *image)
{
    for (size_t i = 0; filter && i < filter->count; i++) {
        enum field field = filter->conditions[i].field;
        if ((field == PROGRAM || field == HOST || field == PID || field == RANK) &&
            !holds(&filter->conditions[i], &(struct thread){.image = image}, NULL))
            return false;
    }
    return true;
}

void filter_describe(const struct filter *filter, struct text *text)
{
    for (size_t i = 0; i < filter->count; i++)
        TEXT_ADD(text, i ? " and '" : "'", filter->conditions[i].text, "'");
}

void filter_release(struct filter *filter)
{
    free(filter->conditions);
}
