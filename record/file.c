#include "record/file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/output.h"
#include "base/system.h"
#include "record/head.h"
#include "record/place.h"

#define APPEND_FLAGS (O_WRONLY | O_APPEND | O_CREAT)

static pthread_mutex_t opening_lock = PTHREAD_MUTEX_INITIALIZER;

void record_host_name(char name[HOST_NAME_SIZE])
{
    struct utsname system = {0};
    SYSTEM_CALL(SYS_uname, &system);
    memcpy(name, system.nodename, HOST_NAME_SIZE);
}

void record_file_init(struct record_file *file, const char *directory, const char *run_id,
                      const char *host)
{
    *file = (struct record_file){.directory = directory};
    struct text text = TEXT_IN(file->name);
    text_add_file_name_part(&text, run_id);
    text_add(&text, ".");
    text_add_file_name_part(&text, host);
    text_add(&text, RECORD_EXTENSION);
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

static struct stat status_of(long fd)
{
    struct stat status = {0};
    SYSTEM_CALL(SYS_fstat, fd, &status);
    return status;
}

static uint64_t size_of(int fd)
{
    return (uint64_t)status_of(fd).st_size;
}

static int open_for_good(struct record_file *file)
{
    int error = keeper.adopt(&file->descriptor, open_by_name(file, APPEND_FLAGS), DESCRIPTOR_FILE);
    if (error)
        return error;
    keeper.mark(&file->descriptor);
    if (!file->inode)
        file->inode = status_of(file->descriptor.fd).st_ino;
    return 0;
}

/* The file is opened again if the program has needed or taken its descriptor. */
static int find_descriptor(struct record_file *file)
{
    int fd = keeper.verify(&file->descriptor);
    if (fd >= 0)
        return fd;
    pthread_mutex_lock(&opening_lock);
    keeper.borrow_begin();
    int error = file->descriptor.fd ? 0 : open_for_good(file);
    keeper.borrow_end();
    pthread_mutex_unlock(&opening_lock);
    return error ? error : keeper.verify(&file->descriptor);
}

/* Work on the file that opens it by name, and closes it again. */
struct file_job {
    struct record_file *file;
    int flags;
    long (*work)(const struct file_job *job, int fd);
    const void *details;
    long result; /* of the work, or -errno */
};

static void open_and_work(void *argument)
{
    struct file_job *job = argument;
    long fd = open_by_name(job->file, job->flags);
    job->result = fd < 0 ? fd : job->work(job, (int)fd);
    if (fd >= 0)
        SYSTEM_CALL(SYS_close, fd);
}

/* Not inlined, so that the usual job does not reach past this stack to fresh pages. */
__attribute__((noinline)) static void open_and_work_with_room(struct file_job *job)
{
    _Alignas(16) char stack[32 * 1024];
    keeper.run_with_room(open_and_work, job, stack + sizeof(stack));
}

static long run_job(struct file_job job)
{
    keeper.borrow_begin();
    open_and_work(&job);
    keeper.borrow_end();
    if (job.result == -EMFILE && keeper.run_with_room)
        open_and_work_with_room(&job);
    return job.result;
}

/* After a short write the disk is full, so the torn line should still be the end of the file. */
static long cut_off_torn_line(const struct file_job *job, int fd)
{
    uint64_t size = size_of(fd);
    char last = '\n';
    SYSTEM_CALL(SYS_pread64, fd, &last, 1, size - 1);
    if (last == '\n')
        return -ENOSPC;
    return SYSTEM_CALL(SYS_ftruncate, fd, size - (uint64_t) * (const long *)job->details);
}

/* The kernel would write as much as the limit allows, and so tear a line. */
static bool exceeds_size_limit(int fd, size_t length)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    SYSTEM_CALL(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
    return limit.rlim_cur != RLIM_INFINITY && size_of(fd) + length > limit.rlim_cur;
}

struct appending {
    const struct text *lines;
    bool is_closing;
};

/* Not before each line, since fstat makes NFS flush the file. */
static void follow_size(struct record_file *file, int fd)
{
    enum { LONGEST_STEP = 256 * 1024 };
    uint64_t step = file->max_size / 256 < LONGEST_STEP ? file->max_size / 256 : LONGEST_STEP;
    uint64_t written = file->bytes_written;
    if (file->max_size && (!written || written - file->size_read_at > step)) {
        file->size_read_at = written;
        file->known_size = size_of(fd);
    }
}

static int write_lines(struct record_file *file, int fd, const struct appending *appending)
{
    const struct text *lines = appending->lines;
    follow_size(file, fd);
    if (record_file_is_full(file) && !(appending->is_closing && file->bytes_written))
        return RECORD_FULL;
    if (exceeds_size_limit(fd, lines->length))
        return -EFBIG;
    if (file->torn && output_write(fd, "\n", 1) == 1)
        file->torn = false;
    long written = output_write(fd, lines->data, lines->length);
    if (written < 0)
        return (int)written;
    if ((size_t)written == lines->length) {
        file->bytes_written += (uint64_t)written;
        file->known_size += (uint64_t)written;
        return 0;
    }
    file->torn = run_job((struct file_job){file, O_RDWR, cut_off_torn_line, &written, 0}) != 0;
    return -ENOSPC;
}

static long append_lines(const struct file_job *job, int fd)
{
    return write_lines(job->file, fd, job->details);
}

static int append(struct record_file *file, struct appending appending)
{
    const struct text *lines = appending.lines;
    if (!file->directory)
        return 0;
    int fd = lines->overflowed ? -E2BIG : find_descriptor(file);
    int error = fd >= 0 ? write_lines(file, fd, &appending) : fd;
    if (fd == -EMFILE)
        error = (int)run_job((struct file_job){file, APPEND_FLAGS, append_lines, &appending, 0});
    keeper.note_progress();
    if (!error)
        return 0;
    file->error = error;
    file->lost_lines += lines->overflowed;
    for (const char *end = strchr(lines->data, '\n'); end; end = strchr(end + 1, '\n'))
        file->lost_lines++;
    return error;
}

int record_file_append(struct record_file *file, const struct text *lines)
{
    return append(file, (struct appending){lines, false});
}

int record_file_append_closing(struct record_file *file, const struct text *lines)
{
    return append(file, (struct appending){lines, true});
}

void record_file_append_from_child(const struct record_file *file, const struct text *lines)
{
    if (!file->directory || lines->overflowed || record_file_is_full(file))
        return;
    /* The child may have closed our descriptor, or put a file of its own at that number. */
    int held = file->descriptor.fd;
    struct stat status = held ? status_of(held) : (struct stat){0};
    bool is_held = S_ISREG(status.st_mode) && status.st_ino == file->inode;
    long fd = is_held ? held : open_by_name(file, APPEND_FLAGS);
    if (fd >= 0 && !exceeds_size_limit((int)fd, lines->length))
        SYSTEM_CALL(SYS_write, fd, lines->data, lines->length);
    if (fd >= 0 && !is_held)
        SYSTEM_CALL(SYS_close, fd);
}

void record_file_mark_lost(const struct record_file *file)
{
    if (!file->directory)
        return;
    char name[sizeof(file->name)];
    struct text text = TEXT_IN(name);
    text_add_bytes(&text, file->name, strlen(file->name) - strlen(RECORD_EXTENSION));
    text_add(&text, RECORD_LOSS_EXTENSION);
    keeper.borrow_begin();
    long directory = output_open(AT_FDCWD, file->directory, O_DIRECTORY);
    long fd = directory < 0 ? directory : output_open((int)directory, name, O_CREAT | O_EXCL);
    if (fd >= 0)
        SYSTEM_CALL(SYS_close, fd);
    if (directory >= 0)
        SYSTEM_CALL(SYS_close, directory);
    keeper.borrow_end();
}

static enum record_fate find_fate(struct record_file *file)
{
    char path[PATH_MAX];
    struct text text = TEXT_IN(path);
    TEXT_ADD(&text, file->directory, "/", file->name);
    struct stat named = {0};
    long error = SYSTEM_CALL(SYS_newfstatat, AT_FDCWD, path, &named, 0);
    /* logrotate either renames a file, or copies and empties it. */
    if (!error && named.st_ino == file->inode) {
        file->known_size = (uint64_t)named.st_size;
        return file->known_size < file->bytes_written ? RECORD_ROTATED : RECORD_INTACT;
    }
    int fd = keeper.verify(&file->descriptor);
    if (fd < 0 || (error && error != -ENOENT))
        return RECORD_INTACT;
    /* Some FUSE file systems renumber their files, and some count no links at all. */
    struct stat held = status_of(fd);
    if (!error && named.st_ino == held.st_ino)
        return RECORD_INTACT;
    if (!held.st_nlink)
        return RECORD_DELETED;
    /* After a chroot the file is well, but its directory is out of our sight. */
    bool sees_directory = SYSTEM_CALL(SYS_faccessat, AT_FDCWD, file->directory, F_OK) == 0;
    return sees_directory ? RECORD_ROTATED : RECORD_INTACT;
}

void record_file_check_fate(struct record_file *file)
{
    file->fate = file->inode ? find_fate(file) : RECORD_INTACT;
    if (file->fate != RECORD_INTACT || (file->lost_lines && !file->bytes_written))
        record_file_mark_lost(file);
}

bool record_file_is_out_of_reach(const struct record_file *file)
{
    return file->directory && file->inode &&
           SYSTEM_CALL(SYS_faccessat, AT_FDCWD, file->directory, W_OK | X_OK) < 0;
}

void record_file_close(struct record_file *file)
{
    keeper.close(&file->descriptor);
}

static long find_size(const struct file_job *job, int fd)
{
    (void)job;
    return (long)size_of(fd);
}

uint64_t record_file_size(struct record_file *file)
{
    if (!file->directory)
        return 0;
    int fd = find_descriptor(file);
    if (fd >= 0)
        return size_of(fd);
    long size = run_job((struct file_job){file, O_RDONLY, find_size, NULL, 0});
    return size < 0 ? 0 : (uint64_t)size;
}

enum { CHUNK_SIZE = 64 * 1024 };

struct visit {
    uint64_t offset;
    char *chunk;
    line_visitor *visit;
    void *context;
};

static void overwrite(struct record_file *file, int fd, const char *field, uint64_t offset)
{
    /* A line that stays as it was is a false one. Counting it as lost marks the record. */
    if (SYSTEM_CALL(SYS_pwrite64, fd, field, strcspn(field, ","), offset) < 0)
        file->lost_lines++;
}

/* Only up to the size at the start: other processes may write faster than we read. */
static long visit_lines(const struct file_job *job, int fd)
{
    const struct visit *visit = job->details;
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
                overwrite(job->file, fd, chunk + at, offset + at);
            const char *newline = memchr(chunk + at, '\n', end - at);
            at_line_start = newline;
            at = newline ? (size_t)(newline - chunk) + 1 : end;
        }
        keeper.note_progress();
    }
    return (long)size;
}

bool record_file_visit(struct record_file *file, uint64_t *offset, struct text *scratch,
                       line_visitor *visit, void *context)
{
    if (!file->directory)
        return true;
    if (scratch->capacity <= CHUNK_SIZE + HEAD_SIZE)
        return false;
    struct visit details = {*offset, scratch->data, visit, context};
    long size = run_job((struct file_job){file, O_RDWR, visit_lines, &details, 0});
    *scratch = text_in(scratch->data, scratch->capacity);
    if (size >= 0)
        *offset = (uint64_t)size;
    return size >= 0;
}
