/* Reading /proc and /sys. Call under the state lock. Async-signal-safe. */
#ifndef THREADSTAT_PROC_H
#define THREADSTAT_PROC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum { PROC_STATUS_SIZE = 32 * 1024 };

/* In place of a tid, for the files that do not add up the whole process there: `schedstat`. */
enum { PROC_MAIN_THREAD = -1 };

/* Reads a file of a thread of this process, or of the caller if `tid` is 0. */
bool proc_read_thread_file(pid_t tid, const char *file, char *buffer, size_t size);
/* The number in field `index`, from 0, of text that spaces separate. */
uint64_t proc_field(const char *text, unsigned index);
/* Finds the number after `label`. Leaves `number` alone if there is no such label. */
bool proc_status_number(const char *status, const char *label, uint64_t *number);
/* Gets each entry that does not start with a dot. */
void proc_visit_directory(const char *path, void (*visit)(void *context, const char *name),
                          void *context);

#endif
