#include "preload/regions/symbols.h"

#include <elf.h>
#include <fcntl.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/system.h"
#include "preload/guard/descriptors.h"

enum { SYMBOLS_PER_READ = 1024, NAMES_PER_READ = 32 * 1024, LONGEST_NAME = 1024, WORD_BITS = 64 };

/* Read, not mapped: a file that is being rebuilt would answer with SIGBUS. */
struct symbol_file {
    struct descriptor descriptor;
    Elf64_Shdr symbols, names;
};

static long read_at(const struct symbol_file *file, uint64_t offset, void *buffer, size_t size)
{
    return SYSTEM_CALL(SYS_pread64, file->descriptor.fd, buffer, size, offset);
}

static bool read_section(const struct symbol_file *file, const Elf64_Ehdr *header, size_t index,
                         Elf64_Shdr *section)
{
    return index < header->e_shnum && read_at(file, header->e_shoff + index * sizeof(*section),
                                              section, sizeof(*section)) == sizeof(*section);
}

/* Returns whether it has symbols. Close its descriptor either way. */
static bool symbol_file_open(struct symbol_file *file, const char *path)
{
    *file = (struct symbol_file){0};
    descriptors_borrow_begin();
    descriptor_adopt(&file->descriptor,
                     SYSTEM_CALL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC),
                     DESCRIPTOR_FILE);
    descriptors_borrow_end();
    Elf64_Ehdr header = {0};
    if (!file->descriptor.fd || read_at(file, 0, &header, sizeof(header)) != sizeof(header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    /* The full table, if there is one, has all that the dynamic one has. */
    Elf64_Shdr section = {0};
    for (size_t i = header.e_shnum;
         file->symbols.sh_type != SHT_SYMTAB && read_section(file, &header, --i, &section);) {
        if (section.sh_type == SHT_SYMTAB || section.sh_type == SHT_DYNSYM)
            file->symbols = section;
    }
    return file->symbols.sh_type &&
           read_section(file, &header, file->symbols.sh_link, &file->names);
}

/* Gets each function that the file defines, until it returns true. */
typedef bool function_visitor(void *context, const struct symbol_file *file,
                              const Elf64_Sym *symbol);

static bool visit_functions(const struct symbol_file *file, function_visitor *visit, void *context)
{
    Elf64_Sym symbols[SYMBOLS_PER_READ] = {0};
    size_t total = file->symbols.sh_size / sizeof(symbols[0]);
    for (size_t first = 0; first < total; first += ARRAY_LENGTH(symbols)) {
        size_t count =
            total - first < ARRAY_LENGTH(symbols) ? total - first : ARRAY_LENGTH(symbols);
        size_t size = count * sizeof(symbols[0]);
        if (read_at(file, file->symbols.sh_offset + first * sizeof(symbols[0]), symbols, size) !=
            (long)size)
            return false;
        for (size_t i = 0; i < count; i++) {
            if (ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC && symbols[i].st_shndx &&
                symbols[i].st_name < file->names.sh_size && visit(context, file, &symbols[i]))
                return true;
        }
    }
    return false;
}

struct naming {
    uintptr_t address;
    struct text *text;
};

static bool add_if_around(void *context, const struct symbol_file *file, const Elf64_Sym *symbol)
{
    const struct naming *naming = context;
    uintptr_t offset = naming->address - symbol->st_value;
    if (offset >= symbol->st_size)
        return false;
    char name[LONGEST_NAME] = "";
    read_at(file, file->names.sh_offset + symbol->st_name, name, sizeof(name) - 1);
    if (!name[0])
        return false;
    text_add(naming->text, name);
    if (offset) {
        text_add(naming->text, "+0x");
        text_add_hex(naming->text, offset);
    }
    return true;
}

bool symbols_add_name(struct text *text, struct code_place place)
{
    if (!place.module)
        return false;
    struct symbol_file file;
    bool found = symbol_file_open(&file, place.module) &&
                 visit_functions(&file, add_if_around, &(struct naming){place.offset, text});
    descriptor_close(&file.descriptor);
    return found;
}

static bool mark_name(void *starts, const struct symbol_file *file, const Elf64_Sym *symbol)
{
    (void)file;
    ((uint64_t *)starts)[symbol->st_name / WORD_BITS] |= UINT64_C(1) << symbol->st_name % WORD_BITS;
    return false;
}

/* `starts` has a bit for each byte of the names. */
static bool test_marked_names(const struct symbol_file *file, const uint64_t *starts,
                              name_test *test, void *context)
{
    char names[NAMES_PER_READ + LONGEST_NAME] = "";
    for (size_t at = 0; at < file->names.sh_size; at += WORD_BITS) {
        if (at % NAMES_PER_READ == 0 &&
            read_at(file, file->names.sh_offset + at, names, sizeof(names) - 1) <= 0)
            return false;
        for (uint64_t bits = starts[at / WORD_BITS]; bits; bits &= bits - 1) {
            if (test(context, names + at % NAMES_PER_READ + __builtin_ctzll(bits)))
                return true;
        }
    }
    return false;
}

/* A copy of all names could be tens of megabytes, which would show in the program's peak memory. */
bool symbols_find_function(const char *path, name_test *test, void *context)
{
    struct symbol_file file;
    struct arena arena = {0};
    uint64_t *starts = NULL;
    if (symbol_file_open(&file, path))
        starts = arena_alloc(&arena, (file.names.sh_size / WORD_BITS + 1) * sizeof(*starts));
    if (starts)
        visit_functions(&file, mark_name, starts);
    bool found = starts && test_marked_names(&file, starts, test, context);
    arena_release(&arena);
    descriptor_close(&file.descriptor);
    return found;
}
