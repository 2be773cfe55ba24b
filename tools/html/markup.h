/* Writing HTML, and the parts that the pages of `report` and `diff` share. */
#ifndef THREADSTAT_MARKUP_H
#define THREADSTAT_MARKUP_H

#include "tools/findings/findings.h"
#include "tools/report/request.h"
#include "tools/util/cli.h"

/*
 * Like fprintf, for %s, %d, %zu, %lld, %.Nf and %%. Only the format is markup: every %s is escaped,
 * so that it stays text in an element and in an attribute within double quotes.
 */
void html(FILE *page, const char *format, ...) PRINTF_LIKE(2);

/* `title` is users' text. The page's header is left open. */
void html_begin(FILE *page, const char *kind, const char *title);
/* Explains the marks, and ends the page. */
void html_end(FILE *page);
/* Ends the header, with what the filter and the window leave. */
void html_end_header(FILE *page, const struct request *request);

/*
 * Pointing at it gives the exact number. A count then takes its unit from the nearest `data-of`
 * attribute around it, or else from its column's heading.
 */
void html_value(FILE *page, struct figure value, enum unit unit);
/* One entry of a <dl class=facts>, unless the value is missing. */
void html_fact(FILE *page, const char *name, struct figure value, enum unit unit);
/* A bar of `length`, from 0 to 1, whose shape shows the marks. `style` is its classes. */
void html_bar(FILE *page, double length, unsigned marks, const char *style);
void html_findings(FILE *page, const struct findings *findings);

/* Panels of which one shows at a time, without scripts. Set the first two, and zero the rest. */
struct tabs {
    FILE *page;
    const char *id;
    size_t count;
};

/* Starts a panel. The first one shows, unless a later one is `chosen`. */
void tabs_add(struct tabs *tabs, const char *label, bool chosen);
/* A label with nothing behind it. */
void tabs_add_absent(struct tabs *tabs, const char *label, const char *reason);
void tabs_end(const struct tabs *tabs);

#endif
