#include "preload/regions/symbols.h"

#include <elf.h>
#include <fcntl.h>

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

static bool find_symbol(long fd, const Elf64_Shdr *table, uintptr_t address, Elf64_Sym *found)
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
                address - symbols[i].st_value < symbols[i].st_size) {
                *found = symbols[i];
                return true;
            }
        }
    }
    return false;
}

static bool add_from_file(struct text *text, long fd, uintptr_t address)
{
    Elf64_Ehdr header = {0};
    if (!read_at(fd, 0, &header, sizeof(header)) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    Elf64_Shdr table = {0};
    Elf64_Shdr names = {0};
    Elf64_Sym symbol = {0};
    /* Backwards, which comes to the full table before the dynamic one. */
    for (size_t i = header.e_shnum; read_section(fd, &header, --i, &table);) {
        char name[LONGEST_NAME] = "";
        if ((table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM) ||
            !find_symbol(fd, &table, address, &symbol) ||
            !read_section(fd, &header, table.sh_link, &names))
            continue;
        SYSTEM_CALL(SYS_pread64, fd, name, sizeof(name) - 1, names.sh_offset + symbol.st_name);
        if (!name[0])
            continue;
        text_add(text, name);
        if (address != symbol.st_value) {
            text_add(text, "+0x");
            text_add_hex(text, address - symbol.st_value);
        }
        return true;
    }
    return false;
}

bool symbols_add_name(struct text *text, struct code_place place)
{
    if (!place.module)
        return false;
    struct descriptor file = {0};
    descriptors_borrow_begin();
    descriptor_adopt(&file, SYSTEM_CALL(SYS_openat, AT_FDCWD, place.module, O_RDONLY | O_CLOEXEC),
                     DESCRIPTOR_FILE);
    descriptors_borrow_end();
    bool found = file.fd && add_from_file(text, file.fd, place.offset);
    descriptor_close(&file);
    return found;
}
