/* Following LLVM's and Intel's runtimes, as an OMPT tool. */
#ifndef THREADSTAT_OMPT_H
#define THREADSTAT_OMPT_H

#include "base/system.h"

/* For code from GCC, whose call reaches the runtime through us: the region that it starts. */
extern THREAD_LOCAL struct site *ompt_next_site;

#endif
