#include "tools/doctor/checkup.h"

#include <stdarg.h>
#include <stdlib.h>

enum { VERDICT_WIDTH = 7, SUBJECT_WIDTH = 20 };

void checkup_say(struct checkup *checkup, enum verdict verdict, const char *subject,
                 const char *format, ...)
{
    static const struct {
        const char *word;
        enum style style;
    } looks[VERDICT_COUNT] = {[VERDICT_OK] = {"ok", STYLE_PLAIN},
                              [VERDICT_NOTE] = {"note", STYLE_PLAIN},
                              [VERDICT_LIMIT] = {"limit", STYLE_WARNING},
                              [VERDICT_FAILED] = {"FAILED", STYLE_WORSE}};
    va_list list;
    va_start(list, format);
    char *finding = must_format_list(format, list);
    va_end(list);
    char *lead =
        must_format("%-*s%-*s ", VERDICT_WIDTH, looks[verdict].word, SUBJECT_WIDTH, subject);
    page_print_paragraph(&checkup->page, looks[verdict].style, lead, finding);
    free(lead);
    free(finding);
    checkup->verdicts[verdict]++;
}

void checkup_remedy(const struct checkup *checkup, const char *remedy)
{
    char *lead = must_format("%*s Remedy: ", VERDICT_WIDTH + SUBJECT_WIDTH, "");
    page_print_paragraph(&checkup->page, STYLE_PLAIN, lead, remedy);
    free(lead);
}
