#include "tools/model/debug_file.h"

#include <dlfcn.h>
#include <elfutils/libdwfl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"
#include "tools/cli.h"

/* Linking libdw and libstdc++ would slow the start of every `threadstat run`. */
#define LIBDW_FUNCTIONS(X)          \
    X(dwfl_begin)                   \
    X(dwfl_end)                     \
    X(dwfl_report_elf)              \
    X(dwfl_report_end)              \
    X(dwfl_module_addrinfo)         \
    X(dwfl_module_nextcu)           \
    X(dwfl_build_id_find_debuginfo) \
    X(dwfl_standard_find_debuginfo) \
    X(dwarf_haspc)                  \
    X(dwarf_getsrc_die)             \
    X(dwarf_getsrclines)            \
    X(dwarf_onesrcline)             \
    X(dwarf_lineaddr)               \
    X(dwarf_linebeginstatement)     \
    X(dwarf_lineendsequence)        \
    X(dwarf_lineno)                 \
    X(dwarf_linesrc)

#define DECLARE(name) __typeof__(name) *(name);
static struct {
    LIBDW_FUNCTIONS(DECLARE)
} dw;

struct debug_file {
    char *path;
    Dwfl *session;
    Dwfl_Module *module;
};

static bool load_libdw(void)
{
    static bool tried, loaded;
    if (tried)
        return loaded;
    tried = true;
    void *library = dlopen("libdw.so.1", RTLD_LAZY);
    loaded = library != NULL;
#define LOAD(name) loaded = loaded && (dw.name = (__typeof__(name) *)dlsym(library, #name));
    LIBDW_FUNCTIONS(LOAD)
    if (!loaded)
        cli_warn("functions are shown as addresses, for want of libdw: %s", dlerror());
    return loaded;
}

static bool lies_beside(const char *module, const char *debug_link)
{
    static const char *const places[] = {"", ".debug/"};
    int directory_length = (int)(basename(module) - module);
    bool found = false;
    for (size_t i = 0; i < ARRAY_LENGTH(places) && !found; i++) {
        char *path = must_format("%.*s%s%s", directory_length, module, places[i], debug_link);
        found = access(path, R_OK) == 0;
        free(path);
    }
    return found;
}

/* libdw's standard search ends by asking debuginfod's servers; the search by build id does not. */
static int find_local_debuginfo(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                                const char *path, const char *link, GElf_Word crc, char **found)
{
    int descriptor =
        dw.dwfl_build_id_find_debuginfo(module, data, name, base, path, link, crc, found);
    if (descriptor >= 0 || !path || !link || !lies_beside(path, link))
        return descriptor;
    unsetenv("DEBUGINFOD_URLS");
    return dw.dwfl_standard_find_debuginfo(module, data, name, base, path, link, crc, found);
}

bool debug_file_is(const struct debug_file *file_or_null, const char *path)
{
    return file_or_null && strcmp(file_or_null->path, path) == 0;
}

struct debug_file *debug_file_open(const char *path)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_local_debuginfo};
    if (!load_libdw())
        return NULL;
    struct debug_file *file = must_allocate(1, sizeof(*file));
    file->path = must_copy(path);
    file->session = must_exist(dw.dwfl_begin(&callbacks));
    /* With a base of 0 added to them, addresses are the file's own. */
    file->module = dw.dwfl_report_elf(file->session, path, path, -1, 0, true);
    if (file->module && dw.dwfl_report_end(file->session, NULL, NULL) == 0)
        return file;
    debug_file_close(file);
    return NULL;
}

void debug_file_close(struct debug_file *file)
{
    if (!file)
        return;
    dw.dwfl_end(file->session);
    free(file->path);
    free(file);
}

const char *debug_file_function(struct debug_file *file, uint64_t address, bool *at_start)
{
    GElf_Off offset = 0;
    GElf_Sym symbol;
    const char *name =
        dw.dwfl_module_addrinfo(file->module, address, &offset, &symbol, NULL, NULL, NULL);
    /* In a stripped file libdw offers the nearest symbol, which is another function's. */
    if (!name || GELF_ST_TYPE(symbol.st_info) != STT_FUNC || (offset && offset >= symbol.st_size))
        return NULL;
    *at_start = offset == 0;
    return name;
}

/* Optimised code has several rows for a function's first address. The first is its heading. */
static Dwarf_Line *first_row_at(Dwarf_Die *unit, Dwarf_Addr address)
{
    Dwarf_Lines *rows = NULL;
    size_t count = 0;
    if (dw.dwarf_getsrclines(unit, &rows, &count) != 0)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *row = dw.dwarf_onesrcline(rows, i);
        Dwarf_Addr row_address = 0;
        bool statement = false;
        bool ends = false;
        if (dw.dwarf_lineaddr(row, &row_address) == 0 && row_address == address &&
            dw.dwarf_linebeginstatement(row, &statement) == 0 && statement &&
            dw.dwarf_lineendsequence(row, &ends) == 0 && !ends)
            return row;
    }
    return NULL;
}

const char *debug_file_source(struct debug_file *file, uint64_t address, bool at_start, int *line)
{
    if (!at_start)
        address--; /* into the call */
    /* dwfl_module_getsrc needs .debug_aranges, which clang does not write. */
    Dwarf_Addr bias = 0;
    for (Dwarf_Die *unit = NULL; (unit = dw.dwfl_module_nextcu(file->module, unit, &bias));) {
        if (dw.dwarf_haspc(unit, address - bias) != 1)
            continue;
        Dwarf_Line *row = at_start ? first_row_at(unit, address - bias)
                                   : dw.dwarf_getsrc_die(unit, address - bias);
        if (row && dw.dwarf_lineno(row, line) == 0 && *line > 0)
            return dw.dwarf_linesrc(row, NULL, NULL);
    }
    return NULL;
}

/* Rust's symbols end in a hash that changes with each build, and spell out punctuation. */
static void tidy_rust(char *name)
{
    static const char *const spellings[][2] = {
        {"$LT$", "<"},  {"$GT$", ">"},  {"$LP$", "("},  {"$RP$", ")"}, {"$RF$", "&"}, {"$C$", ","},
        {"$u20$", " "}, {"$u7b$", "{"}, {"$u7d$", "}"}, {"$BP$", "*"}, {"..", "::"}};
    enum { HASH_DIGITS = 16, HASH_LENGTH = HASH_DIGITS + 3 };
    size_t length = strlen(name);
    char *hash = name + (length > HASH_LENGTH ? length - HASH_LENGTH : 0);
    if (strncmp(hash, "::h", 3) != 0 || strspn(hash + 3, "0123456789abcdef") != HASH_DIGITS)
        return;
    *hash = '\0';
    for (size_t i = 0; i < ARRAY_LENGTH(spellings); i++) {
        for (char *at; (at = strstr(name, spellings[i][0]));) {
            const char *rest = at + strlen(spellings[i][0]);
            memmove(mempcpy(at, spellings[i][1], strlen(spellings[i][1])), rest, strlen(rest) + 1);
        }
    }
}

char *demangle(const char *symbol)
{
    typedef char *demangler(const char *symbol, char *buffer, size_t *length, int *status);
    static demangler *cxa_demangle;
    if (strncmp(symbol, "_Z", 2) != 0)
        return must_copy(symbol);
    if (!cxa_demangle) {
        void *library = dlopen("libstdc++.so.6", RTLD_LAZY);
        cxa_demangle = library ? (demangler *)dlsym(library, "__cxa_demangle") : NULL;
    }
    int status = 0;
    char *name = cxa_demangle ? cxa_demangle(symbol, NULL, NULL, &status) : NULL;
    if (!name)
        return must_copy(symbol);
    tidy_rust(name);
    return name;
}
