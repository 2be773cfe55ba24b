#include "tools/output/words.h"

#include <stdlib.h>
#include <sys/ioctl.h>

#include "tools/util/cli.h"

enum { LEAST_WIDTH = 40 };

struct page page_on(FILE *stream)
{
    struct page page = {
        .stream = stream, .width = PAGE_DEFAULT_WIDTH, .colour = cli_wants_colour(stream)};
    struct winsize size;
    if (ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col)
        page.width = size.ws_col < LEAST_WIDTH ? LEAST_WIDTH : size.ws_col;
    return page;
}

void page_print_paragraph(const struct page *page, enum style style, const char *lead,
                          const char *text)
{
    char *printable = printable_copy(text);
    page_print_wrapped(page, style, lead, printable);
    free(printable);
}

void page_print_line(const struct page *page, enum style style, const char *text)
{
    char *printable = printable_copy(text);
    page_print_cut(page, style, printable, page->width);
    page_print(page, "\n");
    free(printable);
}
