/* An ELF file's symbols and source lines, through libdw, which is loaded on first use. */
#ifndef THREADSTAT_DEBUG_FILE_H
#define THREADSTAT_DEBUG_FILE_H

#include <stdbool.h>
#include <stdint.h>

/* Returns NULL if the file cannot be used. */
struct debug_file *debug_file_open(const char *path);
bool debug_file_is(const struct debug_file *file_or_null, const char *path);
void debug_file_close(struct debug_file *file);

/* As the record has it, and empty if there is none. Free the result. */
char *debug_file_build_id(struct debug_file *file);
/* The symbol of the function that holds the address, or NULL. Valid until the file is closed. */
const char *debug_file_function(struct debug_file *file, uint64_t address, bool *at_start);
/* The source file of a function's start or of a return address, or NULL. */
const char *debug_file_source(struct debug_file *file, uint64_t address, bool at_start, int *line);

/* A C++ or Rust symbol as people write it; any other as it is. Free the result. */
char *demangle(const char *symbol);

#endif
