/* Programs that this process starts, and that the shim cannot follow. */
#ifndef THREADSTAT_LOST_PROGRAMS_H
#define THREADSTAT_LOST_PROGRAMS_H

#include <stdbool.h>
#include <sys/types.h>

/*
 * Names in the record the program that process `pid` runs; 0 if that is not known. `reason` follows
 * its name in a sentence, such as "uses the musl C library". With `hides_children`, the shim will
 * not reach them either. Async-signal-safe, also in a child of vfork, where it takes no lock and
 * changes no memory.
 */
void lost_program_note(pid_t pid, const char *path, const char *reason, bool hides_children);

#endif
