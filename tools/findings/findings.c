#include "tools/findings/findings.h"

#include <stdarg.h>
#include <stdlib.h>

#include "tools/util/cli.h"

const char *const finding_level_names[] = {"insight", "warning", "note"};

void findings_add(struct findings *findings, enum finding_level level, const char *kind,
                  const char *format, ...)
{
    va_list list;
    va_start(list, format);
    *APPEND(findings->items, findings->count) =
        (struct finding){level, kind, must_format_list(format, list)};
    va_end(list);
}

bool findings_cite_column(const struct findings *findings, const struct column *column)
{
    for (size_t i = 0; i < findings->cited_count; i++) {
        if (findings->cited[i] == column)
            return true;
    }
    return false;
}

void findings_cite(struct findings *findings, const struct column *column)
{
    if (!findings_cite_column(findings, column))
        *APPEND(findings->cited, findings->cited_count) = column;
}

bool findings_have(const struct findings *findings, const char *kind)
{
    for (size_t i = 0; i < findings->count; i++) {
        if (strcmp(findings->items[i].kind, kind) == 0)
            return true;
    }
    return false;
}

void findings_release(struct findings *findings)
{
    for (size_t i = 0; i < findings->count; i++)
        free(findings->items[i].text);
    free(findings->items);
    free(findings->cited);
    *findings = (struct findings){0};
}
