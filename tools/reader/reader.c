#include "tools/reader/reader.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/system.h"
#include "record/head.h"
#include "tools/util/cli.h"

enum { FIRST_CHUNK_SIZE = 4 << 10, CHUNK_SIZE = 128 << 10 };
enum { MAX_DAMAGE_MESSAGES = 10, PROGRESS_PERIOD_MS = 250 };

static int fail(const char *path)
{
    cli_warn("cannot read %s: %s", path, strerror(errno));
    return -1;
}

static void **known_file(struct reader *reader, const struct stat *status)
{
    uint64_t identity[] = {status->st_dev, status->st_ino};
    return map_slot(&reader->known_files, identity, sizeof(identity));
}

static void append_range(struct reader *reader, const struct file_range *range,
                         const struct stat *status)
{
    *known_file(reader, status) = reader;
    struct input_file *file = APPEND(reader->files, reader->file_count);
    file->path = must_copy(range->path);
    file->index = reader->file_count - 1;
    file->size = status->st_size;
    file->changed_unix_ns = (int64_t)timespec_ns(&status->st_mtim);
    file->offset = range->start;
    file->end = range->end;
    file->line_number = range->lines_before;
    reader->bytes_total += (file->end < file->size ? file->end : file->size) - file->offset;
}

int reader_add_range(struct reader *reader, const struct file_range *range)
{
    struct stat status;
    if (stat(range->path, &status) != 0)
        return fail(range->path);
    append_range(reader, range, &status);
    return 0;
}

static int add_file(struct reader *reader, const char *path, const struct stat *status)
{
    if (!S_ISREG(status->st_mode)) {
        cli_warn("cannot read %s: it is not a regular file", path);
        return -1;
    }
    if (!*known_file(reader, status))
        append_range(reader, &(struct file_range){.path = path, .end = INT64_MAX}, status);
    return 0;
}

static int has_record_name(const struct dirent *entry)
{
    return fnmatch("*.jsonl", entry->d_name, FNM_PERIOD) == 0;
}

static int add_directory(struct reader *reader, const char *directory, const char *prefix)
{
    struct dirent **entries = NULL;
    int count = scandir(directory, &entries, has_record_name, versionsort);
    if (count < 0)
        return fail(directory);
    const char *slash = directory[strlen(directory) - 1] == '/' ? "" : "/";
    int result = 0;
    for (int i = 0; i < count; i++) {
        if (result == 0 && strncmp(entries[i]->d_name, prefix, strlen(prefix)) == 0 &&
            (!reader->wants || reader->wants(reader->context, entries[i]->d_name))) {
            char *path = must_format("%s%s%s", directory, slash, entries[i]->d_name);
            struct stat status;
            result = stat(path, &status) == 0 ? add_file(reader, path, &status) : fail(path);
            free(path);
        }
        free(entries[i]);
    }
    free(entries);
    return result;
}

int reader_add(struct reader *reader, const char *path, const char *prefix)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return fail(path);
    return S_ISDIR(status.st_mode) ? add_directory(reader, path, prefix)
                                   : add_file(reader, path, &status);
}

static void clear_progress(struct reader *reader)
{
    if (reader->progress_shown)
        fputs("\r\033[K", stderr);
    reader->progress_shown = false;
}

static void update_progress(struct reader *reader)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (!reader->show_progress || now_ns < reader->progress_due_ns)
        return;
    if (reader->progress_due_ns && reader->bytes_read < reader->bytes_total &&
        isatty(STDERR_FILENO)) {
        fprintf(stderr, "\rReading the record: %" PRId64 "%% of %" PRId64 " MB",
                100 * reader->bytes_read / reader->bytes_total, reader->bytes_total / 1000000);
        reader->progress_shown = true;
    }
    reader->progress_due_ns = now_ns + PROGRESS_PERIOD_MS * NS_PER_MS;
}

static void note_damage(struct reader *reader, const struct input_file *file, const char *why)
{
    reader->damaged_lines++;
    if (reader->quiet || reader->damaged_lines > MAX_DAMAGE_MESSAGES + 1)
        return;
    clear_progress(reader);
    if (reader->damaged_lines > MAX_DAMAGE_MESSAGES)
        cli_warn("more lines are damaged; they are counted, but not listed");
    else
        cli_warn("%s:%" PRIu64 ": skipped: %s", file->path, file->line_number, why);
}

static void use_line(struct reader *reader, struct input_file *file, const char *text,
                     size_t length, int64_t offset)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    file->line_number++;
    size_t start = length >= 3 && memcmp(text, byte_order_mark, 3) == 0 ? 3 : 0;
    while (length > start && isspace((unsigned char)text[length - 1]))
        length--;
    if (length == start ||
        (reader->skips && reader->skips(reader->context, file, text + start, length - start)))
        return;
    const struct json *line = json_parse_object(reader->parser, text + start, length - start);
    if (!line) {
        note_damage(reader, file, "the line is torn, or is no JSON object");
        /* After a torn write, the next whole line stands right behind the fragment. */
        start += head_find_last(text + start, length - start);
        line = json_parse_object(reader->parser, text + start, length - start);
    }
    file->place = (struct line_place){offset + (int64_t)start, (uint32_t)(length - start),
                                      (uint32_t)file->index};
    const char *fault = line ? reader->on_line(reader->context, file, line) : NULL;
    if (fault)
        note_damage(reader, file, fault);
}

size_t reader_feed(struct reader *reader, struct input_file *file, const char *text, size_t length,
                   bool at_end)
{
    if (!reader->parser)
        reader->parser = json_parser_new();
    size_t used = 0;
    while (used < length) {
        const char *newline = memchr(text + used, '\n', length - used);
        size_t line_length = newline ? (size_t)(newline - text) - used : length - used;
        if (!file->inside_long_line && line_length >= READER_MAX_LINE) {
            file->line_number++;
            file->inside_long_line = true;
            note_damage(reader, file, "the line is longer than 4 MB");
        }
        if (file->inside_long_line)
            file->inside_long_line = !newline;
        else if (newline || at_end)
            use_line(reader, file, text + used, line_length, file->offset + (int64_t)used);
        else
            break;
        used += line_length + (newline != NULL);
    }
    return used;
}

static char *buffer_for(struct reader *reader, size_t size)
{
    if (size > reader->buffer_size) {
        reader->buffer_size = 2 * size;
        reader->buffer = must_exist(realloc(reader->buffer, reader->buffer_size));
    }
    return reader->buffer;
}

static int read_open_file(struct reader *reader, struct input_file *file, int descriptor)
{
    /* Most records are small, and mapping a large buffer would cost more than reading them. */
    for (size_t held = 0, chunk = FIRST_CHUNK_SIZE;;) {
        int64_t offset = file->offset + (int64_t)held;
        size_t wanted = file->end - offset < (int64_t)chunk ? (size_t)(file->end - offset) : chunk;
        ssize_t got = pread(descriptor, buffer_for(reader, held + chunk) + held, wanted, offset);
        if (got < 0)
            return -1;
        held += (size_t)got;
        chunk = (size_t)got == chunk ? CHUNK_SIZE : chunk;
        size_t used = reader_feed(reader, file, reader->buffer, held, !got && !reader->following);
        file->offset += (int64_t)used;
        reader->bytes_read += (int64_t)used;
        if (!got)
            return 0;
        held -= used;
        memmove(reader->buffer, reader->buffer + used, held);
        update_progress(reader);
    }
}

int reader_read(struct reader *reader)
{
    int result = 0;
    for (size_t i = 0; i < reader->file_count && result == 0; i++) {
        struct input_file *file = &reader->files[i];
        int descriptor = open(file->path, O_RDONLY | O_CLOEXEC);
        if (descriptor < 0 || read_open_file(reader, file, descriptor) != 0)
            result = fail(file->path);
        if (descriptor >= 0)
            close(descriptor);
        if (reader->on_end)
            reader->on_end(reader->context, file);
    }
    clear_progress(reader);
    return result;
}

static void end_revisit(struct reader *reader)
{
    if (reader->revisited)
        fclose(reader->revisited);
}

const struct json *reader_revisit(struct reader *reader, struct line_place place)
{
    if (place.file >= reader->file_count)
        return NULL;
    if (!reader->revisited || reader->revisited_file != place.file) {
        end_revisit(reader);
        reader->revisited = fopen(reader->files[place.file].path, "re");
        reader->revisited_file = place.file;
    }
    if (!reader->revisited || pread(fileno(reader->revisited), buffer_for(reader, place.length),
                                    place.length, place.offset) != place.length)
        return NULL;
    return json_parse_object(reader->parser, reader->buffer, place.length);
}

void reader_release(struct reader *reader)
{
    end_revisit(reader);
    map_clear(&reader->known_files, NULL);
    for (size_t i = 0; i < reader->file_count; i++)
        free(reader->files[i].path);
    if (reader->parser)
        json_parser_free(reader->parser);
    free(reader->files);
    free(reader->buffer);
}
