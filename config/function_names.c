#include "config/function_names.h"

#include <string.h>

#include "base/array.h"
#include "config/scan.h"

enum { MOST_PATTERNS = 12 };

static const struct {
    char reason[64];
    char patterns[MOST_PATTERNS][24];
} refusals[] = {
    {"it returns twice", {"*setjmp", "vfork", "__vfork", "getcontext", "_ITM_beginTransaction"}},
    {"it changes stacks",
     {"*longjmp", "__longjmp_chk", "setcontext", "swapcontext", "clone", "__clone", "__morestack*",
      "_Unwind_*", "__cxa_begin_catch"}},
    {"it does not return",
     {"exec[lv]", "exec[lv][ep]", "execvpe", "execveat", "fexecve", "_[eE]xit",
      "__libc_start_main"}},
    {"it depends on the address of its caller",
     {"dlopen", "dlmopen", "dlclose", "dlsym", "dlvsym", "dl_iterate_phdr", "GOMP_*", "__kmpc_*",
      "__[amt]san_*", "__cyg_profile_*"}},
    {"it has a calling convention of its own",
     {"mcount", "_mcount", "__fentry__", "__tls_get_addr", "_dl_*", "__regcall*"}},
    {"it is threadstat's own", {"threadstat_*"}},
};

const char *function_refusal(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(refusals); i++) {
        for (size_t j = 0; j < MOST_PATTERNS && refusals[i].patterns[j][0]; j++) {
            if (pattern_matches(refusals[i].patterns[j], name))
                return refusals[i].reason;
        }
    }
    return NULL;
}

/* The locale may be one in which `i` and `I` are no pair. */
static char in_case(char letter, bool upper)
{
    if (upper)
        return (char)(letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter);
    return (char)(letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter);
}

static void drop_suffix(char *name, const char *suffix)
{
    size_t length = strlen(name);
    if (length > strlen(suffix) && strcmp(name + length - strlen(suffix), suffix) == 0)
        name[length - strlen(suffix)] = '\0';
}

bool function_mpi_name(const char *name, char c_name[MPI_NAME_SIZE])
{
    name += name[0] == 'P' || name[0] == 'p';
    if (name[0] != 'M' && name[0] != 'm')
        return false;
    /* Libraries for big numbers also have `mpi_` functions, but without Fortran's last `_`. */
    bool is_fortran = pattern_matches("mpi_?*_", name) || pattern_matches("mpix_?*_", name);
    bool is_c = pattern_matches("MPI_[A-Z]*", name) || pattern_matches("MPIX_[A-Z]*", name);
    size_t length = strlen(name);
    if ((!is_fortran && !is_c) || length >= MPI_NAME_SIZE)
        return false;
    size_t capitals = strcspn(name, "_") + 2;
    for (size_t i = 0; i <= length; i++)
        c_name[i] = in_case(name[i], i < capitals);
    static const char suffixes[][8] = {"_", "_", "_large", "_f08", "_f08ts"};
    for (size_t i = 0; i < ARRAY_LENGTH(suffixes); i++)
        drop_suffix(c_name, suffixes[i]);
    /* The clock is how a program times itself. The others are callbacks, which MPI compares. */
    return !pattern_matches("MPI_Wti*", c_name) && !strstr(c_name, "_fn");
}
