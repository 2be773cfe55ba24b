#include "tools/html/markup.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

#include "tools/html/assets.h"
#include "tools/output/json_writer.h"

enum { MOST_TEXT_BYTES = 1200, KEPT_END_BYTES = 300 };

static void print_escaped(FILE *page, const char *string, size_t most_bytes)
{
    char buffer[MOST_TEXT_BYTES + 1];
    struct text text = text_in(buffer, most_bytes + 1);
    text_add_printable(&text, string);
    for (const char *byte = buffer; *byte; byte++) {
        if (strchr("<>&\"", *byte))
            fprintf(page, "&#%d;", *byte);
        else
            putc_unlocked(*byte, page);
    }
}

/* A very long name loses its middle, since the end often tells it from its neighbours. */
static void print_text(FILE *page, const char *string)
{
    size_t length = strlen(string);
    if (length > MOST_TEXT_BYTES) {
        print_escaped(page, string, MOST_TEXT_BYTES - KEPT_END_BYTES);
        fputs("…", page);
        string += length - KEPT_END_BYTES;
        while ((*string & 0xc0) == 0x80)
            string++;
    }
    print_escaped(page, string, MOST_TEXT_BYTES);
}

/* Returns the format behind the conversion. */
static const char *convert(FILE *page, const char *format, va_list *arguments)
{
    switch (*format) {
    case 's':
        print_text(page, va_arg(*arguments, const char *));
        return format + 1;
    case 'd':
        fprintf(page, "%d", va_arg(*arguments, int));
        return format + 1;
    case 'z':
        fprintf(page, "%zu", va_arg(*arguments, size_t));
        return format + strlen("zu");
    case 'l':
        fprintf(page, "%lld", va_arg(*arguments, long long));
        return format + strlen("lld");
    case '.':
        fprintf(page, "%.*f", format[1] - '0', va_arg(*arguments, double));
        return format + strlen(".Nf");
    case '%':
        putc_unlocked('%', page);
        return format + 1;
    default:
        abort();
    }
}

void html(FILE *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    while (*format) {
        size_t plain = strcspn(format, "%");
        fwrite_unlocked(format, 1, plain, page);
        format += plain;
        if (*format)
            format = convert(page, format + 1, &arguments);
    }
    va_end(arguments);
}

void html_begin(FILE *page, const char *kind, const char *title)
{
    html(page,
         "<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
         "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "
         "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
         "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n"
         "<title>%s · threadstat %s</title>\n<style>\n",
         title, kind);
    fputs(page_css, page);
    html(page, "</style>\n<body>\n<header><p class=brand><b>threadstat</b> %s</p><h1>%s</h1>\n",
         kind, title);
}

void html_end_header(FILE *page, const struct request *request)
{
    char buffer[1024];
    struct text selection = TEXT_IN(buffer);
    request_describe_selection(request, &selection);
    if (selection.length)
        html(page, "<p class=selection>%s</p>", buffer);
    html(page, "</header>\n");
}

void html_end(FILE *page)
{
    html(page, "<footer><ul class=legend><li><span class=key>");
    html_bar(page, 1, MARK_ESTIMATED, "");
    html(page, "</span><b>~</b> estimated<li><span class=key>");
    html_bar(page, 0.7, MARK_INCOMPLETE, "");
    html(page, "</span><b>+</b> incomplete: there may be more"
               "<li><b>?</b> from incomplete counts: it may be higher or lower"
               "<li><b>*</b> partial: some threads have no value<li><b>-</b> not counted</ul>"
               "<p>threadstat " THREADSTAT_VERSION "</p></footer>\n<script>\n");
    fputs(page_js, page);
    html(page, "</script>\n</html>\n");
}

void html_value(FILE *page, struct figure value, enum unit unit)
{
    if (!value.present) {
        html(page, "<span class=none title=\"no value\">-</span>");
        return;
    }
    html(page, "<data value=");
    print_number(page, value);
    if (unit == UNIT_TIME || unit == UNIT_BYTES)
        html(page, " class=%s", unit == UNIT_TIME ? "ns" : "bytes");
    else if (unit != UNIT_COUNT && unit != UNIT_RATIO)
        html(page, " class=percent");
    if (value.marks & MARK_ESTIMATED && value.coverage < 1)
        html(page, " title=\"estimated from as little as %s\"", words_percent(value.coverage).text);
    html(page, ">%s</data>", words_value(value, unit).text);
}

void html_fact(FILE *page, const char *name, struct figure value, enum unit unit)
{
    if (!value.present)
        return;
    html(page, "<div data-of=\"%s\"><dt>%s<dd>", name, name);
    html_value(page, value, unit);
    html(page, "</div>");
}

void html_bar(FILE *page, double length, unsigned marks, const char *style)
{
    html(page, "<i class=\"bar %s%s%s\" style=\"width:%.1f%%\"></i>", style,
         marks & MARK_ESTIMATED ? " estimated" : "",
         marks & (MARK_INCOMPLETE | MARK_PARTIAL) ? " open" : "", 100 * fmin(fmax(length, 0), 1));
}

void html_findings(FILE *page, const struct findings *findings)
{
    static const char *const labels[] = {"Finding", "Warning", "Note"};
    if (!findings->count)
        return;
    html(page, "<section id=findings><ul>\n");
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];
        html(page, "<li class=%s><b>%s</b><span>%s</span>\n", finding_level_names[finding->level],
             labels[finding->level], finding->text);
    }
    html(page, "</ul></section>\n");
}

void tabs_add(struct tabs *tabs, const char *label, bool chosen)
{
    if (tabs->count)
        html(tabs->page, "</div>\n");
    else
        html(tabs->page, "<div class=tabs>");
    html(tabs->page,
         "<input type=radio name=%s id=%s-%zu%s><label for=%s-%zu>%s</label><div class=panel>\n",
         tabs->id, tabs->id, tabs->count, chosen || !tabs->count ? " checked" : "", tabs->id,
         tabs->count, label);
    tabs->count++;
}

void tabs_add_absent(struct tabs *tabs, const char *label, const char *reason)
{
    if (tabs->count)
        html(tabs->page, "</div><s title=\"%s\">%s</s><div hidden>", reason, label);
}

void tabs_end(const struct tabs *tabs)
{
    if (tabs->count)
        html(tabs->page, "</div></div>\n");
}
