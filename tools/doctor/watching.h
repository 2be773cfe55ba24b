/* What the machine allows the watcher, which counts other processes from outside. */
#ifndef THREADSTAT_WATCHING_H
#define THREADSTAT_WATCHING_H

#include "tools/doctor/checkup.h"

void checkup_watching(struct checkup *checkup);

#endif
