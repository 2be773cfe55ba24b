#include "tools/symbols/demangle.h"

#include <stdlib.h>
#include <string.h>

/* Without this, libiberty's header declares a basename of its own. */
#define HAVE_DECL_BASENAME 1
#include <demangle.h>

#include "base/array.h"
#include "tools/util/cli.h"

/* Not any dot will do: Go's and Rust's own names have them. */
const char *symbol_suffix(const char *symbol)
{
    static const char *const marks[] = {
        "._omp_fn.",   ".cold",      ".constprop.", ".isra.",   ".llvm.",
        ".localalias", ".lto_priv.", ".part.",      ".__uniq.", "@"};
    const char *first = strchr(symbol, '\0');
    for (size_t i = 0; i < ARRAY_LENGTH(marks); i++) {
        const char *found = strstr(symbol, marks[i]);
        if (found && found > symbol && found < first)
            first = found;
    }
    return first;
}

char *demangle(const char *symbol, bool with_parameters)
{
    char *stem = must_exist(strndup(symbol, (size_t)(symbol_suffix(symbol) - symbol)));
    /* Rust's older symbols are valid C++ too, so it comes first. */
    char *name = rust_demangle(stem, DMGL_NO_OPTS);
    if (!name && strncmp(stem, "_Z", 2) == 0)
        name = cplus_demangle_v3(stem, with_parameters ? DMGL_PARAMS | DMGL_ANSI : DMGL_NO_OPTS);
    if (!name)
        return stem;
    free(stem);
    return name;
}
