/* The regions that a program names itself. Each returns 0 or a THREADSTAT_ERROR. */
#ifndef THREADSTAT_NAMED_H
#define THREADSTAT_NAMED_H

int named_region_begin(const char *name);
int named_region_end(const char *name);

#endif
