/* What a function's name says about redirecting its calls. Async-signal-safe. */
#ifndef THREADSTAT_FUNCTION_NAMES_H
#define THREADSTAT_FUNCTION_NAMES_H

#include <stdbool.h>

/* Why its calls cannot be counted safely, as in "it returns twice"; or NULL if they can. */
const char *function_refusal(const char *name);

enum { MPI_NAME_SIZE = 64 };

/*
 * Whether it has the form of a call into MPI, in any of its spellings for C, Fortran and profiling
 * tools. If so, `c_name` gets the one that the standard uses, such as MPI_Send for
 * `pmpi_send_f08_`.
 */
bool function_mpi_name(const char *name, char c_name[MPI_NAME_SIZE]);

#endif
