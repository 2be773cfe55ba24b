#include "tools/symbols/debug_file.h"

#include <dlfcn.h>
#include <elfutils/libdwfl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/loaded.h"
#include "base/text.h"
#include "tools/util/cli.h"
#include "tools/util/ranking.h"
#include "tools/util/spans.h"

/* Linking libdw would slow the start of every `threadstat run`. It brings libelf with it. */
#define LIBDW_FUNCTIONS(X)          \
    X(dwfl_begin)                   \
    X(dwfl_end)                     \
    X(dwfl_report_elf)              \
    X(dwfl_report_end)              \
    X(dwfl_module_build_id)         \
    X(dwfl_module_getelf)           \
    X(dwfl_module_getsymtab)        \
    X(dwfl_module_getsym_info)      \
    X(dwfl_module_nextcu)           \
    X(dwfl_build_id_find_debuginfo) \
    X(dwfl_standard_find_debuginfo) \
    X(dwarf_ranges)                 \
    X(dwarf_getsrc_die)             \
    X(dwarf_getsrclines)            \
    X(dwarf_onesrcline)             \
    X(dwarf_lineaddr)               \
    X(dwarf_linebeginstatement)     \
    X(dwarf_lineendsequence)        \
    X(dwarf_lineno)                 \
    X(dwarf_linesrc)                \
    X(elf_getdata)                  \
    X(elf_getshdrstrndx)            \
    X(elf_nextscn)                  \
    X(elf_strptr)                   \
    X(gelf_getphdr)                 \
    X(gelf_getshdr)

#define DECLARE(name) __typeof__(name) *(name);
static struct {
    LIBDW_FUNCTIONS(DECLARE)
} dw;

struct debug_file {
    char *path;
    Dwfl *session;
    Dwfl_Module *module;
    /* libdw's own look-ups go through all symbols each time, and need .debug_aranges, which clang
     * does not write. */
    struct spans functions, variables, units;
    Dwarf_Addr bias; /* of the units' addresses */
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
    free(file->functions.items);
    free(file->variables.items);
    free(file->units.items);
    free(file->path);
    free(file);
}

char *debug_file_build_id(struct debug_file *file)
{
    const unsigned char *bytes = NULL;
    GElf_Addr unwanted = 0;
    int length = dw.dwfl_module_build_id(file->module, &bytes, &unwanted);
    struct text text = text_in(must_allocate(BUILD_ID_SIZE, 1), BUILD_ID_SIZE);
    text_add_hex_bytes(&text, bytes, length > 0 ? (size_t)length : 0);
    return text.data;
}

/* These stand in a span's `place`, above the symbol's index. */
#define LOCAL_SYMBOL (UINT64_C(1) << 63)
#define WEAK_SYMBOL (UINT64_C(1) << 32)

/* Of a symbol's aliases, `malloc` is better known than `__libc_malloc`. */
static uint64_t obscurity(const struct span *symbol)
{
    return symbol->place + 2 * WEAK_SYMBOL * strspn(symbol->owner, "_");
}

static int best_known_first(const void *left, const void *right)
{
    return COMPARE(obscurity(left), obscurity(right));
}

/* Only the names of aliases are read, since a large file has many megabytes of names. */
static void list_symbols(struct debug_file *file, unsigned type, struct spans *spans)
{
    for (int i = 1, count = dw.dwfl_module_getsymtab(file->module); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr start = 0;
        const char *name =
            dw.dwfl_module_getsym_info(file->module, i, &symbol, &start, NULL, NULL, NULL);
        if (!name || !symbol.st_name || symbol.st_shndx == SHN_UNDEF ||
            GELF_ST_TYPE(symbol.st_info) != type)
            continue;
        unsigned binding = GELF_ST_BIND(symbol.st_info);
        uint64_t place = (uint64_t)i | (binding == STB_LOCAL ? LOCAL_SYMBOL : 0) |
                         (binding == STB_WEAK ? WEAK_SYMBOL : 0);
        *APPEND(spans->items, spans->count) =
            (struct span){start, symbol.st_size, place, (void *)name};
    }
    spans_sort(spans, best_known_first);
}

const char *debug_file_function(struct debug_file *file, uint64_t address, bool *at_start)
{
    if (!file->functions.sorted)
        list_symbols(file, STT_FUNC, &file->functions);
    const struct span *function = spans_find(&file->functions, address);
    *at_start = function && function->start == address;
    return function ? function->owner : NULL;
}

const char *debug_file_variable(struct debug_file *file, uint64_t address)
{
    if (!file->variables.sorted)
        list_symbols(file, STT_OBJECT, &file->variables);
    const struct span *variable = spans_find(&file->variables, address);
    return variable ? variable->owner : NULL;
}

static Elf *elf_of(struct debug_file *file)
{
    GElf_Addr bias = 0;
    return dw.dwfl_module_getelf(file->module, &bias);
}

struct code_segment *debug_file_code_segments(struct debug_file *file, size_t *count)
{
    struct code_segment *segments = NULL;
    GElf_Phdr header;
    *count = 0;
    for (int i = 0; dw.gelf_getphdr(elf_of(file), i, &header); i++) {
        if (header.p_type == PT_LOAD && (header.p_flags & PF_X))
            *APPEND(segments, *count) =
                (struct code_segment){header.p_offset, header.p_filesz, header.p_vaddr};
    }
    return segments;
}

static Elf_Scn *find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names = 0;
    if (dw.elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = dw.elf_nextscn(elf, section));) {
        const char *found =
            dw.gelf_getshdr(section, header) ? dw.elf_strptr(elf, names, header->sh_name) : NULL;
        if (found && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}

static void visit_go_functions(Elf *elf, function_visitor *visit, void *context)
{
    /* The place depends on the linker, and on whether the program is position-independent. */
    static const char *const places[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"};
    GElf_Shdr text;
    GElf_Shdr header;
    if (!find_section(elf, ".go.buildinfo", &header) || !find_section(elf, ".text", &text))
        return;
    for (size_t i = 0; i < ARRAY_LENGTH(places); i++) {
        Elf_Scn *section = find_section(elf, places[i], &header);
        const Elf_Data *data = section ? dw.elf_getdata(section, NULL) : NULL;
        if (data && data->d_buf &&
            go_functions_visit(data->d_buf, data->d_size,
                               (struct go_text){text.sh_addr, text.sh_size}, visit, context))
            return;
    }
}

void debug_file_visit_functions(struct debug_file *file, function_visitor *visit, void *context)
{
    visit_go_functions(elf_of(file), visit, context);
    if (!file->functions.sorted)
        list_symbols(file, STT_FUNC, &file->functions);
    for (size_t i = 0; i < file->functions.count; i++) {
        const struct span *function = &file->functions.items[i];
        visit(context, function->owner, function->start, function->size);
    }
}

static Dwarf_Addr address_of_row(Dwarf_Lines *rows, size_t index)
{
    Dwarf_Addr address = 0;
    dw.dwarf_lineaddr(dw.dwarf_onesrcline(rows, index), &address);
    return address;
}

/* Optimised code has several rows for a function's first address. The first is its heading. */
static Dwarf_Line *first_row_at(Dwarf_Die *unit, Dwarf_Addr address)
{
    Dwarf_Lines *rows = NULL;
    size_t count = 0;
    if (dw.dwarf_getsrclines(unit, &rows, &count) != 0)
        return NULL;
    size_t first = 0;
    for (size_t end = count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (address_of_row(rows, middle) < address)
            first = middle + 1;
        else
            end = middle;
    }
    for (size_t i = first; i < count && address_of_row(rows, i) == address; i++) {
        Dwarf_Line *row = dw.dwarf_onesrcline(rows, i);
        bool statement = false;
        bool ends = false;
        if (dw.dwarf_linebeginstatement(row, &statement) == 0 && statement &&
            dw.dwarf_lineendsequence(row, &ends) == 0 && !ends)
            return row;
    }
    return NULL;
}

static void list_units(struct debug_file *file)
{
    struct spans *units = &file->units;
    for (Dwarf_Die *unit = NULL; (unit = dw.dwfl_module_nextcu(file->module, unit, &file->bias));) {
        Dwarf_Addr base = 0, start = 0, end = 0;
        for (ptrdiff_t at = 0; (at = dw.dwarf_ranges(unit, at, &base, &start, &end)) > 0;) {
            struct span range = {start, end - start, units->count, unit};
            if (start < end)
                *APPEND(units->items, units->count) = range;
        }
    }
    spans_sort(units, spans_by_place);
}

const char *debug_file_source(struct debug_file *file, uint64_t address, bool at_start, int *line)
{
    if (!file->units.sorted)
        list_units(file);
    /* A return address may lie behind the line of its call. */
    address -= file->bias + !at_start;
    const struct span *unit = spans_find(&file->units, address);
    if (!unit)
        return NULL;
    Dwarf_Line *row =
        at_start ? first_row_at(unit->owner, address) : dw.dwarf_getsrc_die(unit->owner, address);
    return row && dw.dwarf_lineno(row, line) == 0 && *line > 0 ? dw.dwarf_linesrc(row, NULL, NULL)
                                                               : NULL;
}
