#include "tools/list/imports.h"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/util/cli.h"

/* Starts our own loader, not one that the file names, to list its libraries into `output`. */
static pid_t start_loader(const char *path, int output)
{
    Dl_info loader = {0};
    if (!dladdr((const void *)getauxval(AT_BASE), &loader))
        return -1;
    char *file = must_format("%s%s", path[0] == '/' ? "" : "./", path);
    const char *arguments[] = {loader.dli_fname, file, NULL};
    const char *search_path = getenv("LD_LIBRARY_PATH");
    char *search_entry = search_path ? must_format("LD_LIBRARY_PATH=%s", search_path) : NULL;
    const char *environment[] = {"LD_TRACE_LOADED_OBJECTS=1", search_entry, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t pid = -1;
    int error = posix_spawn(&pid, loader.dli_fname, &actions, NULL, (char **)arguments,
                            (char **)environment);
    posix_spawn_file_actions_destroy(&actions);
    free(search_entry);
    free(file);
    return error ? -1 : pid;
}

/* A line is "\tNAME => PATH (0xADDRESS)" or "\tNAME => not found". Returns the path or NULL. */
static char *path_in(char *line)
{
    char *arrow = strstr(line, " => ");
    char *address = strrchr(line, '(');
    if (arrow && address > arrow)
        return trimmed_copy(arrow + 4, (size_t)(address - arrow - 4));
    if (arrow)
        cli_warn("the library %.*s was not found", (int)(arrow - line - 1), line + 1);
    return NULL;
}

char **imports_find_files(const char *path, size_t *count)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        cli_error("cannot make a pipe: %m");
        return NULL;
    }
    pid_t loader = start_loader(path, ends[1]);
    close(ends[1]);
    char **files = NULL;
    *APPEND(files, *count) = must_copy(path);
    FILE *output = must_exist(fdopen(ends[0], "r"));
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, output) > 0;) {
        char *file = path_in(line);
        if (file)
            *APPEND(files, *count) = file;
    }
    free(line);
    fclose(output);
    int status = -1;
    if (loader > 0 && waitpid(loader, &status, 0) == loader && status == 0)
        return files;
    while (*count)
        free(files[--*count]);
    free(files);
    cli_error("%s is no dynamically linked program or library of this machine", path);
    return NULL;
}

struct mapped_file {
    const char *bytes;
    size_t size;
};

/* Item `index` of a table, or NULL if that does not lie in the table and the file. */
static const void *item_at(const struct mapped_file *file, uint64_t offset, uint64_t size,
                           uint64_t index, size_t item_size)
{
    if (offset > file->size || size > file->size - offset || index >= size / item_size ||
        offset % (item_size > 1 ? sizeof(uint64_t) : 1))
        return NULL;
    return file->bytes + offset + index * item_size;
}

static const void *entry_at(const struct mapped_file *file, const Elf64_Shdr *section,
                            uint64_t index, size_t item_size)
{
    return section ? item_at(file, section->sh_offset, section->sh_size, index, item_size) : NULL;
}

static const Elf64_Shdr *section_at(const struct mapped_file *file, uint64_t index)
{
    const Elf64_Ehdr *header = (const void *)file->bytes;
    return item_at(file, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr), index,
                   sizeof(Elf64_Shdr));
}

static bool is_function(const Elf64_Rela *entry, const Elf64_Sym *symbol)
{
    uint64_t kind = ELF64_R_TYPE(entry->r_info);
    unsigned type = ELF64_ST_TYPE(symbol->st_info);
    return kind == R_X86_64_JUMP_SLOT || kind == R_AARCH64_JUMP_SLOT || type == STT_FUNC ||
           type == STT_GNU_IFUNC;
}

static void add_imports(const struct mapped_file *file, const Elf64_Shdr *relocations,
                        struct imported_functions *functions)
{
    const Elf64_Shdr *symbols = section_at(file, relocations->sh_link);
    if (relocations->sh_type != SHT_RELA || !symbols || symbols->sh_type != SHT_DYNSYM)
        return;
    const Elf64_Shdr *names = section_at(file, symbols->sh_link);
    const Elf64_Rela *entry = NULL;
    for (uint64_t i = 0; (entry = entry_at(file, relocations, i, sizeof(*entry))); i++) {
        const Elf64_Sym *symbol =
            entry_at(file, symbols, ELF64_R_SYM(entry->r_info), sizeof(*symbol));
        const char *name = symbol ? entry_at(file, names, symbol->st_name, 1) : NULL;
        if (name && *name && is_function(entry, symbol))
            *APPEND(functions->items, functions->count) = (struct imported_function){
                must_exist(strndup(name, names->sh_size - symbol->st_name)),
                symbol->st_shndx != SHN_UNDEF};
    }
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const struct imported_function *)left)->name,
                  ((const struct imported_function *)right)->name);
}

static void sort_and_merge(struct imported_functions *functions)
{
    if (!functions->count)
        return;
    qsort(functions->items, functions->count, sizeof(*functions->items), compare_names);
    size_t kept = 1;
    for (size_t i = 1; i < functions->count; i++) {
        if (compare_names(&functions->items[kept - 1], &functions->items[i]) != 0)
            functions->items[kept++] = functions->items[i];
        else
            free(functions->items[i].name);
    }
    functions->count = kept;
}

struct imported_functions imports_of_file(const char *path)
{
    struct imported_functions functions = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return functions;
    struct stat status;
    struct mapped_file file = {MAP_FAILED, fstat(fd, &status) == 0 ? (size_t)status.st_size : 0};
    if (file.size >= sizeof(Elf64_Ehdr))
        file.bytes = mmap(NULL, file.size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    if (file.bytes == MAP_FAILED)
        return functions;
    for (uint64_t i = 0; section_at(&file, i); i++)
        add_imports(&file, section_at(&file, i), &functions);
    munmap((void *)file.bytes, file.size);
    sort_and_merge(&functions);
    return functions;
}

void imports_release(struct imported_functions *functions)
{
    for (size_t i = 0; i < functions->count; i++)
        free(functions->items[i].name);
    free(functions->items);
    *functions = (struct imported_functions){0};
}
