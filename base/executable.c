#include "base/executable.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/system.h"
#include "base/text.h"

#if defined(__x86_64__)
enum { OWN_MACHINE = EM_X86_64 };
#else
enum { OWN_MACHINE = EM_AARCH64 };
#endif

/* The kernel follows this many scripts to their interpreters. */
enum { MOST_INTERPRETERS = 5 };
/* Go's runtime alone is larger, so a smaller file is spared the search for it. */
enum { SMALLEST_GO_PROGRAM = 700 * 1024 };

/* This much of a file usually holds its segments, its loader's name and its build id. */
union head {
    char bytes[1024];
    Elf64_Ehdr elf;
};

struct file {
    long fd;
    struct stat status;
    size_t head_length;
    union head head;
};

static long open_to_read(const char *path)
{
    return SYSTEM_CALL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

static void file_close(const struct file *file)
{
    if (file->fd >= 0)
        SYSTEM_CALL(SYS_close, file->fd);
}

/* Returns stat's result. A file that cannot be read has an empty head. */
static long file_open(struct file *file, const char *path)
{
    *file = (struct file){.fd = -1};
    long result = SYSTEM_CALL(SYS_newfstatat, AT_FDCWD, path, &file->status, 0);
    /* Opening a device or a pipe could have effects. */
    if (result == 0 && S_ISREG(file->status.st_mode))
        file->fd = open_to_read(path);
    long length =
        file->fd < 0 ? 0 : SYSTEM_CALL(SYS_pread64, file->fd, &file->head, sizeof(file->head), 0);
    file->head_length = length < 0 ? 0 : (size_t)length;
    return result;
}

/* Returns how many bytes it read. */
static size_t file_read(const struct file *file, void *buffer, size_t size, uint64_t offset)
{
    if (offset <= file->head_length && size <= file->head_length - offset) {
        memcpy(buffer, file->head.bytes + offset, size);
        return size;
    }
    long length = SYSTEM_CALL(SYS_pread64, file->fd, buffer, size, offset);
    return length < 0 ? 0 : (size_t)length;
}

/* Reads what follows the first `marker` in a range of the file. Returns whether there is one. */
static bool file_find(const struct file *file, uint64_t offset, uint64_t end, const char *marker,
                      char *rest, size_t rest_size)
{
    char chunk[512] = "";
    size_t marker_length = strlen(marker);
    for (; offset < end; offset += sizeof(chunk) - marker_length) {
        size_t length = file_read(file, chunk, sizeof(chunk), offset);
        const char *found = memmem(chunk, length, marker, marker_length);
        if (found) {
            file_read(file, rest, rest_size, offset + (size_t)(found - chunk) + marker_length);
            return true;
        }
        if (length < sizeof(chunk))
            break;
    }
    return false;
}

static bool is_go(const struct file *file)
{
    const Elf64_Ehdr *header = &file->head.elf;
    Elf64_Shdr names = {0};
    char nothing[1];
    return file->status.st_size >= SMALLEST_GO_PROGRAM && header->e_shoff &&
           file_read(file, &names, sizeof(names),
                     header->e_shoff + header->e_shstrndx * sizeof(names)) == sizeof(names) &&
           file_find(file, names.sh_offset, names.sh_offset + names.sh_size, ".go.buildinfo",
                     nothing, 0);
}

/* Leaves `loader` as it is if the program names none. */
static void read_loader_name(const struct file *file, char *loader, size_t size)
{
    const Elf64_Ehdr *header = &file->head.elf;
    for (size_t i = 0; i < header->e_phnum; i++) {
        Elf64_Phdr segment = {0};
        if (!file_read(file, &segment, sizeof(segment), header->e_phoff + i * sizeof(segment)))
            return;
        if (segment.p_type == PT_INTERP) {
            size_t wanted = segment.p_filesz < size ? segment.p_filesz : size - 1;
            loader[file_read(file, loader, wanted, segment.p_offset)] = '\0';
            return;
        }
    }
}

/* The contents decide, since the same name leads to another file after a change of root. */
static bool is_our_loader(const struct file *loader)
{
    const void *ours = (const void *)_r_debug.r_ldbase;
    return ours && memcmp(ours, loader->head.bytes, sizeof(loader->head.bytes)) == 0;
}

/* The 36 of glibc 2.36, or 0 if it cannot be told. */
static uint64_t read_glibc_version(const struct file *loader, const char *path)
{
    /* From 2.33 on, the loader states it. Until then, its usual name is a link to ld-2.NN.so. */
    char text[64] = "";
    const char *digits = text;
    if (!file_find(loader, 0, (uint64_t)loader->status.st_size, "release version 2.", text, 3)) {
        SYSTEM_CALL(SYS_readlinkat, AT_FDCWD, path, text, sizeof(text) - 1);
        const char *name = strstr(text[0] ? text : path, "ld-2.");
        digits = name ? name + strlen("ld-2.") : "";
    }
    return text_read_unsigned(&digits);
}

static enum executable_kind judge_loader(const struct file *loader, const char *path)
{
    if (!loader->head_length || is_our_loader(loader))
        return EXECUTABLE_ORDINARY;
    if (strstr(path_last_part(path), "musl"))
        return EXECUTABLE_MUSL;
    return read_glibc_version(loader, path) >= __GLIBC_MINOR__ ? EXECUTABLE_ORDINARY
                                                               : EXECUTABLE_OLDER_GLIBC;
}

static bool is_named_like_a_loader(const char *path)
{
    return strncmp(path_last_part(path), "ld-", 3) == 0 ||
           strcmp(path_last_part(path), "ld.so") == 0;
}

/* Goes on to open the program's loader in `file`. */
static enum executable_kind judge_elf(struct file *file, const char *path)
{
    if (file->head.elf.e_ident[EI_CLASS] != ELFCLASS64)
        return EXECUTABLE_32_BIT;
    if (file->head.elf.e_machine != OWN_MACHINE)
        return EXECUTABLE_OTHER_CPU;
    char loader[EXECUTABLE_HEAD_SIZE] = "";
    read_loader_name(file, loader, sizeof(loader));
    if (!loader[0] && file->head.elf.e_type == ET_DYN && is_named_like_a_loader(path))
        return judge_loader(file, path);
    bool go = is_go(file);
    if (!loader[0])
        return go ? EXECUTABLE_STATIC_GO : EXECUTABLE_STATIC;
    file_close(file);
    file_open(file, loader);
    enum executable_kind kind = judge_loader(file, loader);
    return kind == EXECUTABLE_ORDINARY && go ? EXECUTABLE_GO : kind;
}

static enum executable_kind judge_privilege(const struct stat *status, const char *path)
{
    enum executable_kind kind = EXECUTABLE_ORDINARY;
    long user = SYSTEM_CALL(SYS_getuid);
    if ((status->st_mode & S_ISUID) && status->st_uid != user)
        kind = EXECUTABLE_SETUID;
    else if ((status->st_mode & S_ISGID) && (status->st_mode & S_IXGRP) &&
             status->st_gid != SYSTEM_CALL(SYS_getgid))
        kind = EXECUTABLE_SETGID;
    else if (user != 0 && SYSTEM_CALL(SYS_getxattr, path, "security.capability", NULL, 0) > 0)
        kind = EXECUTABLE_WITH_CAPABILITIES;
    struct statfs mount = {0};
    if (kind != EXECUTABLE_ORDINARY &&
        (SYSTEM_CALL(SYS_prctl, PR_GET_NO_NEW_PRIVS) == 1 ||
         (SYSTEM_CALL(SYS_statfs, path, &mount) == 0 && (mount.f_flags & ST_NOSUID))))
        return EXECUTABLE_ORDINARY;
    return kind;
}

static bool read_interpreter(struct file *file, char interpreter[EXECUTABLE_HEAD_SIZE])
{
    char *line = file->head.bytes;
    if (memcmp(line, "#!", 2) != 0)
        return false;
    line[EXECUTABLE_HEAD_SIZE] = '\0';
    const char *start = line + 2 + strspn(line + 2, " \t");
    struct text text = text_in(interpreter, EXECUTABLE_HEAD_SIZE);
    text_add_bytes(&text, start, strcspn(start, " \t\n"));
    return text.length > 0;
}

static enum executable_kind judge(struct file *file, const char *path, long error)
{
    if (error)
        return error == -ENOENT ? EXECUTABLE_ABSENT : EXECUTABLE_ORDINARY;
    if (!S_ISREG(file->status.st_mode) || !(file->status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
        return EXECUTABLE_ABSENT;
    enum executable_kind kind = judge_privilege(&file->status, path);
    bool is_elf = memcmp(file->head.bytes, ELFMAG, SELFMAG) == 0;
    return kind == EXECUTABLE_ORDINARY && is_elf ? judge_elf(file, path) : kind;
}

void executable_inspect(struct executable *executable, const char *path)
{
    struct file file;
    executable->interpreter[0] = '\0';
    long error = file_open(&file, path);
    for (int depth = 0;
         depth < MOST_INTERPRETERS && read_interpreter(&file, executable->interpreter); depth++) {
        file_close(&file);
        path = executable->interpreter;
        error = file_open(&file, path);
    }
    executable->kind = judge(&file, path, error);
    file_close(&file);
}

const char *executable_describe(enum executable_kind kind)
{
    static const char *const descriptions[] = {
        [EXECUTABLE_ABSENT] = "is not an executable file",
        [EXECUTABLE_ORDINARY] = "is an ordinary program",
        [EXECUTABLE_GO] = "is a Go program",
        [EXECUTABLE_STATIC] = "is statically linked",
        [EXECUTABLE_STATIC_GO] = "is a statically linked Go program",
        [EXECUTABLE_SETUID] = "is setuid",
        [EXECUTABLE_SETGID] = "is setgid",
        [EXECUTABLE_WITH_CAPABILITIES] = "has file capabilities",
        [EXECUTABLE_32_BIT] = "is a 32-bit program",
        [EXECUTABLE_OTHER_CPU] = "is built for another CPU",
        [EXECUTABLE_MUSL] = "uses the musl C library",
        [EXECUTABLE_OLDER_GLIBC] = "uses an older C library of its own",
    };
    return descriptions[kind];
}

int executable_search(char *path, size_t size, const char *name, const char *directories)
{
    int error = -ENOENT;
    for (const char *rest = directories ? directories : "/bin:/usr/bin";; rest++) {
        struct text text = text_in(path, size);
        size_t length = strcspn(rest, ":");
        text_add_bytes(&text, rest, length);
        TEXT_ADD(&text, length ? "/" : "./", name);
        if (text.overflowed)
            return -ENAMETOOLONG;
        struct stat status = {0};
        if (SYSTEM_CALL(SYS_newfstatat, AT_FDCWD, path, &status, 0) == 0 &&
            !S_ISDIR(status.st_mode)) {
            if (S_ISREG(status.st_mode) && SYSTEM_CALL(SYS_faccessat, AT_FDCWD, path, X_OK) == 0)
                return 0;
            error = -EACCES;
        }
        rest += length;
        if (!*rest)
            return error;
    }
}
