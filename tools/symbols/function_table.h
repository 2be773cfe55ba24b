/* The functions of a file or a JIT compiler, for naming many addresses. It keeps no file open. */
#ifndef THREADSTAT_FUNCTION_TABLE_H
#define THREADSTAT_FUNCTION_TABLE_H

#include <stdint.h>
#include <stdio.h>

/* Of an ELF file, to be asked by offsets in the file. It is empty if the file cannot be used. */
struct function_table *function_table_of_file(const char *path);
/* Of a perf-PID.map, to be asked by addresses. */
struct function_table *function_table_of_jit(FILE *map);
void function_table_free(struct function_table *table);

/* The demangled name of the function there, or NULL. It lives as long as the table. */
const char *function_table_find(struct function_table *table, uint64_t place);

#endif
