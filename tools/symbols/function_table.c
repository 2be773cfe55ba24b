#include "tools/symbols/function_table.h"

#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "tools/symbols/debug_file.h"
#include "tools/symbols/demangle.h"
#include "tools/util/cli.h"
#include "tools/util/spans.h"

/* Templates can make a name of any length, and a line of the record holds a hundred. */
enum { LONGEST_NAME = 500 };

struct function {
    const char *name; /* NULL until it is asked for */
    char symbol[];
};

struct function_table {
    struct arena arena;
    struct spans functions;
    struct code_segment *segments;
    size_t segment_count;
    bool is_of_jit;
};

static void add_function(void *context, const char *symbol, uint64_t start, uint64_t size)
{
    struct function_table *table = context;
    size_t length = strlen(symbol);
    struct function *function =
        must_exist(arena_alloc(&table->arena, sizeof(*function) + length + 1));
    memcpy(function->symbol, symbol, length + 1);
    /* A file's symbols come with the best alias first. A JIT compiler reuses addresses. */
    size_t index = table->functions.count;
    struct span span = {start, size, table->is_of_jit ? ~index : index, function};
    *APPEND(table->functions.items, table->functions.count) = span;
}

struct function_table *function_table_of_file(const char *path)
{
    struct function_table *table = must_allocate(1, sizeof(*table));
    struct debug_file *file = debug_file_open(path);
    if (file) {
        table->segments = debug_file_code_segments(file, &table->segment_count);
        debug_file_visit_functions(file, add_function, table);
        spans_sort(&table->functions, spans_by_place);
    }
    debug_file_close(file);
    return table;
}

/* Each line has a start and a size in hex, and then a name. */
struct function_table *function_table_of_jit(FILE *map)
{
    struct function_table *table = must_allocate(1, sizeof(*table));
    table->is_of_jit = true;
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t length; (length = getline(&line, &capacity, map)) > 0;) {
        char *rest = line;
        uint64_t start = strtoull(rest, &rest, 16);
        uint64_t size = strtoull(rest, &rest, 16);
        /* The last line may still be being written. */
        if (!start || !size || *rest != ' ' || line[length - 1] != '\n')
            continue;
        line[length - 1] = '\0';
        add_function(table, rest + 1, start, size);
    }
    free(line);
    spans_sort(&table->functions, spans_by_place);
    return table;
}

void function_table_free(struct function_table *table)
{
    if (!table)
        return;
    arena_release(&table->arena);
    free(table->functions.items);
    free(table->segments);
    free(table);
}

static const struct span *find_by_offset(const struct function_table *table, uint64_t offset)
{
    for (size_t i = 0; i < table->segment_count; i++) {
        const struct code_segment *segment = &table->segments[i];
        if (offset - segment->offset < segment->size)
            return spans_find(&table->functions, offset - segment->offset + segment->address);
    }
    return NULL;
}

const char *function_table_find(struct function_table *table, uint64_t place)
{
    const struct span *span =
        table->is_of_jit ? spans_find(&table->functions, place) : find_by_offset(table, place);
    if (!span)
        return NULL;
    struct function *function = span->owner;
    if (!function->name) {
        char *name =
            table->is_of_jit ? must_copy(function->symbol) : demangle(function->symbol, false);
        function->name =
            must_exist(arena_strndup(&table->arena, name, strnlen(name, LONGEST_NAME)));
        free(name);
    }
    return function->name;
}
