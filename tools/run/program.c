#include "tools/run/program.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "tools/util/cli.h"

#if defined(__x86_64__)
enum { OWN_MACHINE = EM_X86_64 };
#else
enum { OWN_MACHINE = EM_AARCH64 };
#endif
enum { MAX_INTERPRETERS = 4, HEAD_SIZE = 256, MAX_SEGMENTS = 64, NAMES_SIZE = 4096 };

/* libelf would cost each run more to load than all of this takes. */
struct elf_facts {
    char loader[HEAD_SIZE];
    bool is_go;
};

static bool read_at(int file, void *buffer, size_t size, uint64_t offset)
{
    return pread(file, buffer, size, (off_t)offset) == (ssize_t)size;
}

static struct elf_facts read_elf(int file, const Elf64_Ehdr *header)
{
    struct elf_facts facts = {0};
    Elf64_Phdr segments[MAX_SEGMENTS] = {0};
    size_t count = header->e_phnum < MAX_SEGMENTS ? header->e_phnum : MAX_SEGMENTS;
    if (!read_at(file, segments, count * sizeof(*segments), header->e_phoff))
        return facts;
    for (size_t i = 0; i < count; i++) {
        if (segments[i].p_type == PT_INTERP &&
            pread(file, facts.loader, HEAD_SIZE - 1, (off_t)segments[i].p_offset) < 0)
            return facts;
    }
    Elf64_Shdr section;
    char names[NAMES_SIZE];
    size_t size = 0;
    if (read_at(file, &section, sizeof(section),
                header->e_shoff + header->e_shstrndx * sizeof(section)))
        size = section.sh_size < NAMES_SIZE ? section.sh_size : NAMES_SIZE;
    facts.is_go = size && read_at(file, names, size, section.sh_offset) &&
                  memmem(names, size, ".go.buildinfo", sizeof(".go.buildinfo"));
    return facts;
}

/* What makes the loader ignore LD_PRELOAD, or NULL. */
static const char *find_privilege(const char *path)
{
    struct stat status;
    struct statvfs mount;
    if (stat(path, &status) != 0)
        return NULL;
    const char *privilege = NULL;
    if ((status.st_mode & S_ISUID) && status.st_uid != getuid())
        privilege = "is setuid";
    else if ((status.st_mode & S_ISGID) && (status.st_mode & S_IXGRP) && status.st_gid != getgid())
        privilege = "is setgid";
    else if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
        privilege = "has file capabilities";
    if (privilege && (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1 ||
                      (statvfs(path, &mount) == 0 && (mount.f_flag & ST_NOSUID))))
        return NULL;
    return privilege;
}

static void note_threads(struct program *program, const char *path, const char *what,
                         const char *why)
{
    program->unmeasured =
        must_format("the threads of %s, which %s: %s.", basename(path), what, why);
}

static void judge_elf(struct program *program, const char *path, int file, const Elf64_Ehdr *header)
{
    bool is_32_bit = header->e_ident[EI_CLASS] != ELFCLASS64;
    bool is_foreign = is_32_bit || header->e_machine != OWN_MACHINE;
    struct elf_facts facts = is_foreign ? (struct elf_facts){0} : read_elf(file, header);
    program->refuses_shim = is_foreign || strstr(facts.loader, "ld-musl");
    bool is_loader = strncmp(basename(path), "ld-", 3) == 0 || strcmp(basename(path), "ld.so") == 0;
    if (program->refuses_shim)
        note_threads(program, path,
                     is_32_bit    ? "is a 32-bit program"
                     : is_foreign ? "is built for another CPU"
                                  : "uses the musl C library",
                     "the shim cannot be loaded into it, and its children go unmeasured too");
    else if (!facts.loader[0] && !is_loader)
        note_threads(program, path,
                     facts.is_go ? "is a statically linked Go program" : "is statically linked",
                     "no library can be preloaded into it");
    else if (facts.is_go)
        note_threads(program, path, "is a Go program",
                     "Go starts threads and exits without the C library, so the shim misses most");
}

/* Returns the interpreter if the file is a script. */
static char *judge(struct program *program, const char *path)
{
    union {
        char text[HEAD_SIZE];
        Elf64_Ehdr elf;
    } head = {.text = ""};
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t length = file < 0 ? 0 : read(file, head.text, sizeof(head.text) - 1);
    const char *privilege = NULL;
    char *interpreter = NULL;
    if (length > 2 && memcmp(head.text, "#!", 2) == 0) {
        const char *start = head.text + 2 + strspn(head.text + 2, " \t");
        interpreter = must_exist(strndup(start, strcspn(start, " \t\n")));
    } else if ((privilege = find_privilege(path))) {
        note_threads(program, path, privilege,
                     "the loader ignores LD_PRELOAD for it, and for its children");
    } else if (length >= (ssize_t)sizeof(Elf32_Ehdr) && memcmp(head.text, ELFMAG, SELFMAG) == 0) {
        judge_elf(program, path, file, &head.elf);
    }
    if (file >= 0)
        close(file);
    return interpreter;
}

/* Returns 0 or an errno. */
static int check_executable(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return errno == ENOTDIR ? ENOENT : errno;
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? EISDIR : EACCES;
    return access(path, X_OK) == 0 ? 0 : errno;
}

static int search_path(struct program *program, const char *name)
{
    const char *directories = getenv("PATH");
    int error = ENOENT;
    for (const char *entry = directories ? directories : "/bin:/usr/bin";; entry++) {
        int length = (int)strcspn(entry, ":");
        char *path = must_format("%.*s%s/%s", length, entry, length ? "" : ".", name);
        int result = check_executable(path);
        if (result == 0) {
            program->path = path;
            return 0;
        }
        if (result == EACCES && access(path, F_OK) == 0)
            error = result;
        free(path);
        entry += length;
        if (!*entry)
            return error;
    }
}

int program_explain_failure(const char *name, int error)
{
    if (error != ENOENT)
        cli_warn("cannot run %s: %s", name, strerror(error));
    else if (check_executable(name) != 0 && strpbrk(name, " ="))
        cli_warn("%s: command not found; if it is shell syntax, use sh -c '...'", name);
    else if (check_executable(name) != 0)
        cli_warn("%s: command not found", name);
    else if (strchr(name, '/'))
        cli_warn("cannot run %s: its interpreter or loader does not exist", name);
    else
        cli_warn("%s: command not found; did you mean ./%s?", name, name);
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}

int program_find(struct program *program, const char *name)
{
    *program = (struct program){.path = strchr(name, '/') ? must_copy(name) : NULL};
    int error = program->path ? check_executable(name) : search_path(program, name);
    if (error)
        return program_explain_failure(name, error);
    char *interpreter = judge(program, program->path);
    for (int depth = 0; interpreter && depth < MAX_INTERPRETERS; depth++) {
        char *next = judge(program, interpreter);
        free(interpreter);
        interpreter = next;
    }
    free(interpreter);
    return 0;
}

void program_release(struct program *program)
{
    free(program->path);
    free(program->unmeasured);
}
