/* Measures a thread that does work of a known size, through the real shim and watcher. */
#ifndef THREADSTAT_SELF_TEST_H
#define THREADSTAT_SELF_TEST_H

#include "tools/doctor/checkup.h"

/* The option with which the self-test runs this command under the shim. */
#define DOCTOR_WORKLOAD_OPTION "workload"

void checkup_self_test(struct checkup *checkup);

/* Does the work of known size. Returns the exit status. */
int self_test_work(void);

#endif
