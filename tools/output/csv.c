#include "tools/output/csv.h"

#include <stdlib.h>
#include <string.h>

#include "tools/output/json_writer.h"
#include "tools/util/cli.h"

static void start_field(struct csv *csv)
{
    if (csv->line_started)
        putc_unlocked(',', csv->stream);
    csv->line_started = true;
}

void csv_text(struct csv *csv, const char *text)
{
    start_field(csv);
    if (!text || !*text)
        return;
    char *printable = printable_copy(text);
    char first = printable[strspn(printable, " ")];
    /* Spreadsheets in many locales split at semicolons, too. */
    bool quoted = strpbrk(printable, "\",;") != NULL;
    fputs_unlocked(quoted ? "\"" : "", csv->stream);
    fputs_unlocked(first && strchr("=+-@", first) ? "'" : "", csv->stream);
    for (const char *character = printable; *character; character++) {
        if (*character == '"')
            putc_unlocked('"', csv->stream);
        putc_unlocked(*character, csv->stream);
    }
    fputs_unlocked(quoted ? "\"" : "", csv->stream);
    free(printable);
}

void csv_value(struct csv *csv, struct figure value)
{
    start_field(csv);
    if (value.present)
        print_number(csv->stream, value);
}

void csv_end_line(struct csv *csv)
{
    putc_unlocked('\n', csv->stream);
    csv->line_started = false;
}
