/* The shim's start in a program. */
#ifndef THREADSTAT_START_H
#define THREADSTAT_START_H

/* Starts the shim, the first time. A library's constructor may need it before ours has run. */
void process_start(void);

#endif
