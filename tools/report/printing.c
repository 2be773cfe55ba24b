#include "tools/report/printing.h"

#include "tools/util/cli.h"

void findings_print(const struct findings *findings, const struct page *page)
{
    static const char *const leads[] = {"> ", "! ", "- "};
    static const enum style styles[] = {STYLE_BOLD, STYLE_WARNING, STYLE_DIM};
    for (enum finding_level level = FINDING_INSIGHT; level <= FINDING_NOTE; level++) {
        for (size_t i = 0; i < findings->count; i++) {
            if (findings->items[i].level == level)
                page_print_paragraph(page, styles[level], leads[level], findings->items[i].text);
        }
    }
}

void findings_warn(const struct findings *findings)
{
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];
        bool is_hint = strncmp(finding->kind, HINT_PREFIX, strlen(HINT_PREFIX)) == 0;
        if (finding->level != FINDING_INSIGHT && !is_hint)
            cli_warn("%s", finding->text);
    }
}

void write_findings(struct json_writer *out, const struct findings *findings)
{
    write_array(out, "findings");
    for (size_t i = 0; i < findings->count; i++) {
        write_object(out, NULL);
        write_string(out, "level", finding_level_names[findings->items[i].level]);
        write_string(out, "kind", findings->items[i].kind);
        write_string(out, "text", findings->items[i].text);
        write_end(out);
    }
    write_end(out);
}

void write_summary(struct json_writer *out, const struct summary *summary)
{
    write_integer(out, "runs", (int64_t)summary->runs);
    write_value(out, "mean", summary->mean);
    write_value(out, "std_dev", summary->deviation);
    write_value(out, "min", summary->min);
    write_value(out, "max", summary->max);
    write_marks(out, "marks", summary->mean.marks);
}

bool quantity_is_usual(const struct quantity *quantity, const struct summary *summary)
{
    if (quantity->is_event || quantity->is_metric)
        return summary->runs;
    return summary->max.number != 0 && strcmp(quantity->name, os_columns[OS_WALL_NS].name) != 0;
}
