#include "preload/regions/symbols.h"

#include <elf.h>
#include <fcntl.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/system.h"
#include "preload/guard/descriptors.h"

enum { SYMBOLS_PER_READ = 1024, LONGEST_NAME = 1024 };

/* Read, not mapped: a file that is being rebuilt would answer with SIGBUS. */
static bool read_at(long fd, uint64_t offset, void *buffer, size_t size)
{
    return SYSTEM_CALL(SYS_pread64, fd, buffer, size, offset) == (long)size;
}

static bool read_section(long fd, const Elf64_Ehdr *header, size_t index, Elf64_Shdr *section)
{
    return index < header->e_shnum &&
           read_at(fd, header->e_shoff + index * sizeof(*section), section, sizeof(*section));
}

/* Gets each function of a file with the section that holds its name, until it returns true. */
typedef bool function_visitor(void *context, long fd, const Elf64_Shdr *names,
                              const Elf64_Sym *symbol);

static bool visit_table(long fd, const Elf64_Shdr *table, const Elf64_Shdr *names,
                        function_visitor *visit, void *context)
{
    Elf64_Sym symbols[SYMBOLS_PER_READ] = {0};
    size_t total = table->sh_size / sizeof(symbols[0]);
    for (size_t first = 0; first < total; first += ARRAY_LENGTH(symbols)) {
        size_t count =
            total - first < ARRAY_LENGTH(symbols) ? total - first : ARRAY_LENGTH(symbols);
        if (!read_at(fd, table->sh_offset + first * sizeof(symbols[0]), symbols,
                     count * sizeof(symbols[0])))
            return false;
        for (size_t i = 0; i < count; i++) {
            if (ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC && symbols[i].st_shndx &&
                visit(context, fd, names, &symbols[i]))
                return true;
        }
    }
    return false;
}

static bool visit_tables(long fd, function_visitor *visit, void *context)
{
    Elf64_Ehdr header = {0};
    if (!read_at(fd, 0, &header, sizeof(header)) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    Elf64_Shdr table = {0};
    Elf64_Shdr names = {0};
    /* Backwards, which comes to the full table before the dynamic one. */
    for (size_t i = header.e_shnum; read_section(fd, &header, --i, &table);) {
        if ((table.sh_type == SHT_SYMTAB || table.sh_type == SHT_DYNSYM) &&
            read_section(fd, &header, table.sh_link, &names) &&
            visit_table(fd, &table, &names, visit, context))
            return true;
    }
    return false;
}

static bool visit_functions(const char *path, function_visitor *visit, void *context)
{
    struct descriptor file = {0};
    descriptors_borrow_begin();
    descriptor_adopt(&file, SYSTEM_CALL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC),
                     DESCRIPTOR_FILE);
    descriptors_borrow_end();
    bool found = file.fd && visit_tables(file.fd, visit, context);
    descriptor_close(&file);
    return found;
}

struct naming {
    uintptr_t address;
    struct text *text;
};

static bool add_if_around(void *context, long fd, const Elf64_Shdr *names, const Elf64_Sym *symbol)
{
    const struct naming *naming = context;
    uintptr_t offset = naming->address - symbol->st_value;
    if (offset >= symbol->st_size)
        return false;
    char name[LONGEST_NAME] = "";
    SYSTEM_CALL(SYS_pread64, fd, name, sizeof(name) - 1, names->sh_offset + symbol->st_name);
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
    return place.module &&
           visit_functions(place.module, add_if_around, &(struct naming){place.offset, text});
}

struct name_search {
    name_test *test;
    void *context;
    struct arena arena;
    const char *names; /* the whole of the section at `names_offset` */
    uint64_t names_offset;
};

static bool test_name(void *context, long fd, const Elf64_Shdr *names, const Elf64_Sym *symbol)
{
    struct name_search *search = context;
    if (search->names_offset != names->sh_offset) {
        char *copy =
            names->sh_size < SIZE_MAX ? arena_alloc(&search->arena, names->sh_size + 1) : NULL;
        search->names = copy && read_at(fd, names->sh_offset, copy, names->sh_size) ? copy : NULL;
        search->names_offset = names->sh_offset;
    }
    return search->names && symbol->st_name < names->sh_size &&
           search->test(search->context, search->names + symbol->st_name);
}

bool symbols_find_function(const char *path, name_test *test, void *context)
{
    struct name_search search = {.test = test, .context = context};
    bool found = visit_functions(path, test_name, &search);
    arena_release(&search.arena);
    return found;
}
