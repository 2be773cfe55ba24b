/* The pages, which main.c hands to the subcommands that print them. */
#ifndef THREADSTAT_HTML_PAGES_H
#define THREADSTAT_HTML_PAGES_H

#include "tools/diff/formats.h"
#include "tools/report/contents.h"

extern const struct report_format report_as_html;
experiment_printer diff_print_html;

#endif
