/* Numbers about this CPU, which the definition of an event may use by name. */
#ifndef THREADSTAT_CPU_FACTS_H
#define THREADSTAT_CPU_FACTS_H

enum { CPU_FACT_UNKNOWN = -1, CPU_FACT_ABSENT = -2 };

/* The number, CPU_FACT_ABSENT if this CPU has none, or CPU_FACT_UNKNOWN for any other name. */
int cpu_fact(const char *name);

#endif
