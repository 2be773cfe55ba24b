#include "preload/calls/imports.h"

#include <string.h>

#include "base/arena.h"
#include "base/hash.h"

enum { BUCKETS = 512 };

/* Common, so that they lie behind the variables that every process uses, and not between them. */
__attribute__((common)) struct import imports[IMPORT_STUB_COUNT];
__attribute__((common)) struct import *imports_by_target[BUCKETS];
__attribute__((common)) struct function *imports_functions[BUCKETS];

struct function *imports_find_function(const char *name, bool is_mpi)
{
    static struct arena arena;
    static unsigned count;
    struct function **bucket = &imports_functions[hash_string(0, name) % BUCKETS];
    for (struct function *function = *bucket; function; function = function->next_in_bucket) {
        if (function->is_mpi == is_mpi && strcmp(function->name, name) == 0)
            return function;
    }
    struct function *function = arena_alloc(&arena, sizeof(*function));
    if (!function || !(function->name = arena_strdup(&arena, name)))
        return NULL;
    function->number = count++;
    function->is_mpi = is_mpi;
    function->next_in_bucket = *bucket;
    return *bucket = function;
}

void *imports_find_stub(const struct import *model)
{
    static unsigned count;
    struct import **bucket = &imports_by_target[hash_word((uintptr_t)model->target) % BUCKETS];
    struct import *import = *bucket;
    while (import && (import->target != model->target || import->function != model->function ||
                      import->kind != model->kind || import->lazy_slot != model->lazy_slot))
        import = import->next_in_bucket;
    if (!import && count < IMPORT_STUB_COUNT) {
        if (!count)
            trampoline_prepare();
        import = memcpy(&imports[count++], model, sizeof(*import));
        import->next_in_bucket = *bucket;
        *bucket = import;
    }
    return import ? trampoline_stub((unsigned)(import - imports)) : NULL;
}
