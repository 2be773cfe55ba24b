/* The lines that `threadstat doctor` prints. */
#ifndef THREADSTAT_CHECKUP_H
#define THREADSTAT_CHECKUP_H

#include "tools/output/words.h"
#include "tools/util/cli.h"

enum verdict { VERDICT_OK, VERDICT_NOTE, VERDICT_LIMIT, VERDICT_FAILED, VERDICT_COUNT };

struct checkup {
    struct page page;
    size_t verdicts[VERDICT_COUNT];
};

void checkup_say(struct checkup *checkup, enum verdict verdict, const char *subject,
                 const char *format, ...) PRINTF_LIKE(4);
/* Follows the line that it is the remedy for. */
void checkup_remedy(const struct checkup *checkup, const char *remedy);

#endif
