#include "record/file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/system.h"
#include "preload/guard/output.h"
#include "preload/guard/state_lock.h"
#include "record/head.h"

#define EXTENSION ".jsonl"

static pthread_mutex_t opening_lock = PTHREAD_MUTEX_INITIALIZER;

void record_host_name(char name[HOST_NAME_SIZE])
{
    struct utsname system = {0};
    SYSTEM_CALL(SYS_uname, &system);
    memcpy(name, system.nodename, HOST_NAME_SIZE);
}

static void add_file_name_part(struct text *text, const char *part)
{
    enum { LONGEST = 64 };
    for (size_t i = 0; part[i] && i < LONGEST; i++) {
        bool plain = part[i] > ' ' && part[i] < 0x7f && !strchr("/\\\"'`$*?", part[i]);
        text_add_bytes(text, plain ? &part[i] : "_", 1);
    }
}

const char *record_absolute_path(struct arena *arena, const char *path)
{
    char joined[2 * PATH_MAX];
    char current[PATH_MAX] = "";
    struct text text = TEXT_IN(joined);
    if (path[0] != '/' && SYSTEM_CALL(SYS_getcwd, current, sizeof(current)) > 0)
        TEXT_ADD(&text, current, current[1] ? "/" : "");
    else if (path[0] != '/')
        text_add(&text, "/proc/self/lost-working-directory/");
    text_add(&text, path);
    /* A closing slash would make the kernel follow a link that we mean to inspect. */
    while (text.length > 1 && joined[text.length - 1] == '/')
        text.length--;
    return arena_strndup(arena, joined, text.length);
}

const char *record_directory(struct arena *arena, const char *output, const char *program,
                             const char *run_id)
{
    if (output)
        return strcmp(output, "none") == 0 ? NULL : record_absolute_path(arena, output);
    char name[NAME_MAX + 1];
    struct text text = TEXT_IN(name);
    text_add(&text, "threadstat.");
    add_file_name_part(&text, program);
    text_add(&text, ".");
    add_file_name_part(&text, run_id);
    return record_absolute_path(arena, name);
}

void record_file_init(struct record_file *file, const char *directory, const char *run_id,
                      const char *host)
{
    *file = (struct record_file){.directory = directory};
    struct text text = TEXT_IN(file->name);
    add_file_name_part(&text, run_id);
    text_add(&text, ".");
    add_file_name_part(&text, host);
    text_add(&text, EXTENSION);
}

/* Someone else's file, a second name for one of ours, or a pipe could all be planted. */
static bool is_trustworthy(long fd, long directory)
{
    struct stat file = {0};
    struct stat place = {0};
    if (SYSTEM_CALL(SYS_fstat, fd, &file) < 0 || !S_ISREG(file.st_mode) || file.st_nlink > 1)
        return false;
    return file.st_uid == SYSTEM_CALL(SYS_geteuid) ||
           (SYSTEM_CALL(SYS_fstat, directory, &place) == 0 && place.st_uid == file.st_uid &&
            !(place.st_mode & (S_IWGRP | S_IWOTH)));
}

/* Returns a low number, or -errno. */
static long open_by_name(const struct record_file *file, int flags)
{
    long directory = output_open(AT_FDCWD, file->directory, O_DIRECTORY | (flags & O_CREAT));
    if (directory < 0)
        return directory;
    flags |= O_NOFOLLOW | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
    long fd = SYSTEM_CALL(SYS_openat, directory, file->name, flags, 0600);
    if (fd >= 0 && !is_trustworthy(fd, directory)) {
        SYSTEM_CALL(SYS_close, fd);
        fd = -EEXIST;
    }
    SYSTEM_CALL(SYS_close, directory);
    return fd;
}

#define APPEND_FLAGS (O_RDWR | O_APPEND | O_CREAT)

/* The file is opened again if the program has needed or taken its descriptor. */
static int find_descriptor(struct record_file *file)
{
    int fd = descriptor_verify(&file->descriptor);
    if (fd >= 0)
        return fd;
    pthread_mutex_lock(&opening_lock);
    descriptors_borrow_begin();
    int error = 0;
    if (!file->descriptor.fd &&
        !(error = descriptor_adopt(&file->descriptor, open_by_name(file, APPEND_FLAGS),
                                   DESCRIPTOR_FILE)))
        descriptor_mark(&file->descriptor);
    descriptors_borrow_end();
    pthread_mutex_unlock(&opening_lock);
    return error ? error : descriptor_verify(&file->descriptor);
}

static uint64_t size_of(int fd)
{
    struct stat status = {0};
    SYSTEM_CALL(SYS_fstat, fd, &status);
    return (uint64_t)status.st_size;
}

/* After a short write the disk is full, so the stump should still be the end of the file. */
static bool cut_off_stump(int fd, long length)
{
    uint64_t size = size_of(fd);
    char last = '\n';
    SYSTEM_CALL(SYS_pread64, fd, &last, 1, size - 1);
    return last != '\n' && SYSTEM_CALL(SYS_ftruncate, fd, size - (uint64_t)length) == 0;
}

static int write_lines(struct record_file *file, int fd, const struct text *lines)
{
    /* The kernel would write as much as the limit allows, and so tear a line. */
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    SYSTEM_CALL(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
    if (limit.rlim_cur != RLIM_INFINITY && size_of(fd) + lines->length > limit.rlim_cur)
        return -EFBIG;
    if (file->torn && output_write(fd, "\n", 1) == 1)
        file->torn = false;
    long written = output_write(fd, lines->data, lines->length);
    if (written < 0)
        return (int)written;
    if ((size_t)written == lines->length) {
        file->bytes_written += (uint64_t)written;
        return 0;
    }
    file->torn = !cut_off_stump(fd, written);
    return -ENOSPC;
}

/* A job on the file that needs a descriptor only for its own duration. */
struct errand {
    struct record_file *file;
    int flags;
    long (*job)(const struct errand *errand, int fd);
    const void *details;
    long result;
};

static void do_errand(void *argument)
{
    struct errand *errand = argument;
    long fd = errand->result = open_by_name(errand->file, errand->flags);
    if (fd < 0)
        return;
    errand->result = errand->job(errand, (int)fd);
    SYSTEM_CALL(SYS_close, fd);
}

/* Apart, so that the usual errand does not reach past this stack to fresh pages. */
__attribute__((noinline)) static void do_errand_with_room(struct errand *errand)
{
    _Alignas(16) char stack[32 * 1024];
    numbers_run_with_room(do_errand, errand, stack + sizeof(stack));
}

static long run_errand(struct errand errand)
{
    descriptors_borrow_begin();
    do_errand(&errand);
    descriptors_borrow_end();
    if (errand.result == -EMFILE)
        do_errand_with_room(&errand);
    return errand.result;
}

static long append_errand(const struct errand *errand, int fd)
{
    return write_lines(errand->file, fd, errand->details);
}

int record_file_append(struct record_file *file, const struct text *lines)
{
    if (!file->directory)
        return 0;
    int fd = lines->overflowed ? -E2BIG : find_descriptor(file);
    int error = fd >= 0 ? write_lines(file, fd, lines) : fd;
    if (fd == -EMFILE)
        error = (int)run_errand((struct errand){file, APPEND_FLAGS, append_errand, lines, 0});
    state_lock_note_progress();
    if (!error)
        return 0;
    file->error = error;
    file->lost_lines += lines->overflowed;
    for (const char *end = strchr(lines->data, '\n'); end; end = strchr(end + 1, '\n'))
        file->lost_lines++;
    return error;
}

static void leave_marker(const struct record_file *file)
{
    char name[sizeof(file->name)];
    struct text text = TEXT_IN(name);
    text_add_bytes(&text, file->name, strlen(file->name) - strlen(EXTENSION));
    text_add(&text, RECORD_LOSS_EXTENSION);
    descriptors_borrow_begin();
    long directory = output_open(AT_FDCWD, file->directory, O_DIRECTORY);
    long fd = directory < 0 ? directory : output_open((int)directory, name, O_CREAT | O_EXCL);
    if (fd >= 0)
        SYSTEM_CALL(SYS_close, fd);
    if (directory >= 0)
        SYSTEM_CALL(SYS_close, directory);
    descriptors_borrow_end();
}

static long inode_errand(const struct errand *errand, int fd)
{
    const struct stat *held = errand->details;
    struct stat named = {0};
    return SYSTEM_CALL(SYS_fstat, fd, &named) == 0 && named.st_ino == held->st_ino;
}

static bool is_deleted(struct record_file *file)
{
    struct stat held = {0};
    int fd = descriptor_verify(&file->descriptor);
    /* Some FUSE file systems count no links at all, so the name decides. */
    return fd >= 0 && SYSTEM_CALL(SYS_fstat, fd, &held) == 0 && !held.st_nlink &&
           run_errand((struct errand){file, O_RDONLY, inode_errand, &held, 0}) != 1;
}

void record_file_own_up(struct record_file *file)
{
    file->deleted = is_deleted(file);
    if (file->deleted || (file->lost_lines && !file->bytes_written))
        leave_marker(file);
}

void record_file_close(struct record_file *file)
{
    descriptor_close(&file->descriptor);
}

static long size_errand(const struct errand *errand, int fd)
{
    (void)errand;
    return (long)size_of(fd);
}

uint64_t record_file_size(struct record_file *file)
{
    if (!file->directory)
        return 0;
    int fd = find_descriptor(file);
    if (fd >= 0)
        return size_of(fd);
    long size = run_errand((struct errand){file, O_RDONLY, size_errand, NULL, 0});
    return size < 0 ? 0 : (uint64_t)size;
}

enum { CHUNK_SIZE = 64 * 1024 };

struct visit {
    uint64_t offset;
    char *chunk;
    line_visitor *visit;
    void *context;
};

/* With O_APPEND, pwrite would append, and the flag is shared with other processes. */
static bool overwrite_by_mapping(int fd, const char *bytes, size_t length, uint64_t offset)
{
    size_t lead = offset % getauxval(AT_PAGESZ);
    long pages = SYSTEM_CALL(SYS_mmap, NULL, lead + length, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
                             offset - lead);
    if (pages < 0)
        return false;
    /* The kernel writes there first, and fails where we would get SIGBUS. */
    char *place = (char *)pages + lead;
    bool writable = SYSTEM_CALL(SYS_pread64, fd, place, length, offset) == (long)length;
    if (writable)
        memcpy(place, bytes, length);
    SYSTEM_CALL(SYS_munmap, pages, lead + length);
    return writable;
}

static void overwrite(const struct errand *errand, int fd, const char *field, uint64_t offset)
{
    size_t length = strcspn(field, ",");
    /* A line that stays as it was is a false one. Counting it as lost marks the record. */
    if (errand->flags & O_APPEND ? !overwrite_by_mapping(fd, field, length, offset)
                                 : SYSTEM_CALL(SYS_pwrite64, fd, field, length, offset) < 0)
        errand->file->lost_lines++;
}

/* Only up to the size at the start: other processes may write faster than we read. */
static long visit_errand(const struct errand *errand, int fd)
{
    const struct visit *visit = errand->details;
    char *chunk = visit->chunk;
    uint64_t size = size_of(fd);
    bool at_line_start = true;
    /* Each read runs a head's length past its chunk, so that a line's head is always whole. */
    for (uint64_t offset = visit->offset; offset < size; offset += CHUNK_SIZE) {
        long length = SYSTEM_CALL(SYS_pread64, fd, chunk, CHUNK_SIZE + HEAD_SIZE, offset);
        if (length <= 0)
            break;
        chunk[length] = '\0';
        size_t end = length < CHUNK_SIZE ? (size_t)length : CHUNK_SIZE;
        for (size_t at = 0; at < end;) {
            if (at_line_start && visit->visit(visit->context, chunk + at))
                overwrite(errand, fd, chunk + at, offset + at);
            const char *newline = memchr(chunk + at, '\n', end - at);
            at_line_start = newline;
            at = newline ? (size_t)(newline - chunk) + 1 : end;
        }
        state_lock_note_progress();
    }
    return (long)size;
}

uint64_t record_file_visit(struct record_file *file, uint64_t offset, struct text *scratch,
                           line_visitor *visit, void *context)
{
    if (!file->directory || scratch->capacity <= CHUNK_SIZE + HEAD_SIZE)
        return offset;
    struct visit details = {offset, scratch->data, visit, context};
    long size = run_errand((struct errand){file, O_RDWR, visit_errand, &details, 0});
    /* After setuid or chroot, only the open descriptor still leads to the file. */
    int held = size < 0 ? descriptor_verify(&file->descriptor) : -1;
    if (held >= 0)
        size = visit_errand(&(struct errand){file, APPEND_FLAGS, .details = &details}, held);
    *scratch = text_in(scratch->data, scratch->capacity);
    return size < 0 ? offset : (uint64_t)size;
}
