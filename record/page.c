#include "record/page.h"

#include "base/array.h"

#define ELLIPSIS "..."

static void print_bytes(const struct page *page, const char *bytes, size_t length)
{
    if (page->text)
        text_add_bytes(page->text, bytes, length);
    else
        fwrite_unlocked(bytes, 1, length, page->stream);
}

void page_print(const struct page *page, const char *printable)
{
    print_bytes(page, printable, strlen(printable));
}

void page_print_spaces(const struct page *page, size_t count)
{
    static const char spaces[] = "                                ";
    for (; count > strlen(spaces); count -= strlen(spaces))
        page_print(page, spaces);
    print_bytes(page, spaces, count);
}

static void print_part(const struct page *page, enum style style, const char *bytes, size_t length,
                       const char *ending)
{
    static const char codes[][8] = {
        [STYLE_BOLD] = "\033[1m",   [STYLE_DIM] = "\033[2m",     [STYLE_WARNING] = "\033[33m",
        [STYLE_WORSE] = "\033[31m", [STYLE_BETTER] = "\033[32m",
    };
    bool coloured = page->colour && style != STYLE_PLAIN && length;
    if (coloured)
        page_print(page, codes[style]);
    print_bytes(page, bytes, length);
    if (ending)
        page_print(page, ending);
    if (coloured)
        page_print(page, "\033[0m");
}

void page_print_styled(const struct page *page, enum style style, const char *printable)
{
    print_part(page, style, printable, strlen(printable), NULL);
}

/* The start of a text: so many bytes, which take so many columns. */
struct extent {
    size_t length;
    size_t columns;
};

/* The most whole characters that stay within both limits. */
static struct extent measure(const char *printable, struct extent most)
{
    struct extent taken = {0};
    while (taken.length < most.length) {
        const char *rest = printable + taken.length;
        char character[5] = {rest[0]};
        size_t length = 1;
        for (; length < 4 && (rest[length] & 0xc0) == 0x80; length++)
            character[length] = rest[length];
        size_t columns = taken.columns + text_columns(character);
        if (columns > most.columns)
            break;
        taken = (struct extent){taken.length + length, columns};
    }
    return taken;
}

static struct extent part_before_ellipsis(const char *printable, size_t width)
{
    size_t room = width > strlen(ELLIPSIS) ? width - strlen(ELLIPSIS) : 0;
    return measure(printable, (struct extent){strlen(printable), room});
}

void cut_to_width(char *printable, size_t width)
{
    /* More than 3 columns are cut off, and they took at least as many bytes. */
    if (text_columns(printable) > width)
        memcpy(printable + part_before_ellipsis(printable, width).length, ELLIPSIS,
               sizeof(ELLIPSIS));
}

size_t page_print_cut(const struct page *page, enum style style, const char *printable,
                      size_t width)
{
    size_t columns = text_columns(printable);
    if (columns <= width) {
        page_print_styled(page, style, printable);
        return columns;
    }
    struct extent part = part_before_ellipsis(printable, width);
    print_part(page, style, printable, part.length, ELLIPSIS);
    return part.columns + strlen(ELLIPSIS);
}

size_t page_print_name(const struct page *page, enum style style, const char *printable,
                       size_t width)
{
    size_t columns = text_columns(printable);
    if (columns <= width)
        return page_print_cut(page, style, printable, width);
    /* One column more is skipped if the cut would fall within a wide character. */
    size_t end_width = width / 3;
    struct extent skipped =
        measure(printable, (struct extent){strlen(printable), columns - end_width});
    if (columns - skipped.columns > end_width)
        skipped = measure(printable, (struct extent){strlen(printable), columns - end_width + 1});
    size_t used = page_print_cut(page, style, printable, width - end_width);
    page_print_styled(page, style, printable + skipped.length);
    return used + columns - skipped.columns;
}

void page_print_wrapped(const struct page *page, enum style style, const char *lead,
                        const char *printable)
{
    size_t indent = text_columns(lead);
    size_t used = indent;
    page_print_styled(page, style, lead);
    while (*(printable += strspn(printable, " "))) {
        struct extent word = measure(printable, (struct extent){strcspn(printable, " "), SIZE_MAX});
        if (used > indent && used + 1 + word.columns > page->width) {
            page_print(page, "\n");
            page_print_spaces(page, indent);
            used = indent;
        } else if (used > indent) {
            page_print(page, " ");
            used++;
        }
        print_part(page, *lead ? STYLE_PLAIN : style, printable, word.length, NULL);
        used += word.columns;
        printable += word.length;
    }
    page_print(page, "\n");
}

void page_print_legend(const struct page *page)
{
    static const char meanings[][56] = {"~ estimated", "* partial: some threads have no value",
                                        "+ incomplete: there may be more",
                                        "? from incomplete counts: may be higher or lower"};
    char buffer[256];
    struct text text = TEXT_IN(buffer);
    for (unsigned i = 0; i < ARRAY_LENGTH(meanings); i++) {
        if (page->marks_shown & 1U << i)
            TEXT_ADD(&text, text.length ? ";  " : "", meanings[i]);
    }
    if (text.length)
        page_print_wrapped(page, STYLE_DIM, "", buffer);
}
