/* The parts of `threadstat doctor`. */
#ifndef THREADSTAT_DOCTOR_H
#define THREADSTAT_DOCTOR_H

#include "tools/output/words.h"
#include "tools/util/cli.h"

/* The option with which the self-test runs this command under the shim. */
#define DOCTOR_WORKLOAD_OPTION "workload"

enum verdict { VERDICT_OK, VERDICT_NOTE, VERDICT_LIMIT, VERDICT_FAILED, VERDICT_COUNT };

struct checkup {
    struct page page;
    size_t verdicts[VERDICT_COUNT];
};

void checkup_say(struct checkup *checkup, enum verdict verdict, const char *subject,
                 const char *format, ...) PRINTF_LIKE(4);
/* Follows the line that it is the remedy for. */
void checkup_remedy(const struct checkup *checkup, const char *remedy);

void checkup_machine(struct checkup *checkup);
void checkup_self_test(struct checkup *checkup);

/* Does the self-test's work of known size. Returns the exit status. */
int self_test_work(void);

#endif
