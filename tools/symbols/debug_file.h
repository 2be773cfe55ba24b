/* An ELF file's symbols and source lines, through libdw, which is loaded on first use. */
#ifndef THREADSTAT_DEBUG_FILE_H
#define THREADSTAT_DEBUG_FILE_H

#include <stdbool.h>
#include <stdint.h>

#include "tools/symbols/go_functions.h"

/* Returns NULL if the file cannot be used. */
struct debug_file *debug_file_open(const char *path);
bool debug_file_is(const struct debug_file *file_or_null, const char *path);
void debug_file_close(struct debug_file *file);

/* As the record has it, and empty if there is none. Free the result. */
char *debug_file_build_id(struct debug_file *file);
/* The symbol of the function that holds the address, or NULL. Valid until the file is closed. */
const char *debug_file_function(struct debug_file *file, uint64_t address, bool *at_start);
/* The same for a variable. */
const char *debug_file_variable(struct debug_file *file, uint64_t address);
/* The source file of a function's start or of a return address, or NULL. */
const char *debug_file_source(struct debug_file *file, uint64_t address, bool at_start, int *line);

/* Gets every function, Go's too. Of those at one address, the best known name comes first. */
void debug_file_visit_functions(struct debug_file *file, function_visitor *visit, void *context);

struct code_segment {
    uint64_t offset, size; /* in the file */
    uint64_t address;
};

/* Free the result. */
struct code_segment *debug_file_code_segments(struct debug_file *file, size_t *count);

#endif
