/* What the machine allows. */
#ifndef THREADSTAT_CHECKS_H
#define THREADSTAT_CHECKS_H

#include "tools/doctor/checkup.h"

void checkup_machine(struct checkup *checkup);

#endif
