/* The table of functions that a Go program keeps for its own tracebacks, even when stripped. */
#ifndef THREADSTAT_GO_FUNCTIONS_H
#define THREADSTAT_GO_FUNCTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef void function_visitor(void *context, const char *symbol, uint64_t start, uint64_t size);

struct go_text {
    uint64_t start, size; /* of the program's .text section */
};

/* Looks for the table of Go 1.18 or later in a section's bytes. Returns whether it is there. */
bool go_functions_visit(const char *bytes, size_t size, struct go_text text,
                        function_visitor *visit, void *context);

#endif
