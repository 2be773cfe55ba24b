#include "tools/symbols/symbols.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/system.h"
#include "base/text.h"
#include "tools/output/json_writer.h"
#include "tools/reader/reader.h"
#include "tools/symbols/debug_file.h"
#include "tools/symbols/demangle.h"
#include "tools/util/cli.h"

struct known_address {
    char *module;
    int64_t offset;
    bool is_region;
    char *plain_label;
    char *label, *function; /* NULL if unknown */
    int line;
    int64_t changed_unix_ns;
    char *build_id;       /* of the file that gave the name, or NULL if the name was saved */
    bool needs_this_host; /* nothing but the file's name and age says that it is the right one */
};

/* Whether so long a run of hex digits and dashes is a number that was drawn for one run. */
static bool is_random(const char *run, size_t length)
{
    enum { SHORTEST = 12, FEWEST_DIGITS = 6 };
    size_t digits = 0;
    for (size_t i = 0; i < length; i++)
        digits += run[i] >= '0' && run[i] <= '9';
    return length >= SHORTEST && digits >= FEWEST_DIGITS;
}

char *symbols_file_name(const char *path)
{
    const char *rest = basename(path);
    size_t size = strlen(rest) + 1;
    struct text name = text_in(must_allocate(size, 1), size);
    while (*rest) {
        size_t run = strspn(rest, "0123456789abcdef-");
        if (is_random(rest, run))
            text_add(&name, "*");
        else
            text_add_bytes(&name, rest, run ? run : 1);
        rest += run ? run : 1;
    }
    return name.data;
}

/* Distributions strip their OpenMP runtimes, whose threads all have the one job. */
static char *plain_label(const struct address *address)
{
    const char *file = basename(address->module);
    if (!address->is_region &&
        (fnmatch("libgomp[.-]*", file, 0) == 0 || fnmatch("libomp[.-]*", file, 0) == 0))
        return must_copy("OpenMP worker");
    char *name = symbols_file_name(file);
    char *label = must_format("%s+0x%" PRIx64, name, (uint64_t)address->offset);
    free(name);
    return label;
}

static struct known_address *known_at(struct symbols *symbols, const struct address *address,
                                      bool *is_new)
{
    char buffer[PATH_MAX + 32];
    struct text key = TEXT_IN(buffer);
    text_add_hex(&key, (uint64_t)address->offset);
    TEXT_ADD(&key, address->is_region ? "r" : "t", address->module);
    void **slot = map_slot(&symbols->known, key.data, key.length);
    *is_new = !*slot;
    if (*is_new) {
        struct known_address *known = *slot = must_allocate(1, sizeof(*known));
        known->module = must_copy(address->module);
        known->offset = address->offset;
        known->is_region = address->is_region;
        known->plain_label = plain_label(address);
    }
    return *slot;
}

static void name_address(struct known_address *known, struct debug_file *file)
{
    bool at_start = false;
    const char *symbol = debug_file_function(file, (uint64_t)known->offset, &at_start);
    if (!symbol || (!at_start && !known->is_region))
        return;
    known->needs_this_host = !at_start;
    known->function = demangle(symbol, true);

    const char *source =
        known->is_region ? debug_file_source(file, (uint64_t)known->offset, at_start, &known->line)
                         : NULL;
    if (source)
        known->label = must_format("%s (%s:%d)", known->function, basename(source), known->line);
    else if (!at_start)
        known->label = must_format("%s (%s)", known->function, known->plain_label);
    else
        known->label =
            must_format("%s%s", known->function, known->is_region ? symbol_suffix(symbol) : "");
}

/*
 * Opening a large file is slow, so the last few stay open until we exit. A thread's regions take
 * turns among its modules, and each repeat of a series has the same ones.
 */
static struct debug_file *file_of(const struct known_address *known)
{
    static struct open_file {
        struct debug_file *file;
        int64_t changed_unix_ns;
    } open_files[16];
    static size_t opened;
    for (size_t i = 0; i < ARRAY_LENGTH(open_files); i++) {
        if (debug_file_is(open_files[i].file, known->module) &&
            open_files[i].changed_unix_ns == known->changed_unix_ns)
            return open_files[i].file;
    }
    struct open_file *oldest = &open_files[opened++ % ARRAY_LENGTH(open_files)];
    debug_file_close(oldest->file);
    *oldest = (struct open_file){debug_file_open(known->module), known->changed_unix_ns};
    return oldest->file;
}

static void look_up(struct known_address *known)
{
    struct stat status;
    if (known->module[0] != '/' || stat(known->module, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    /* Package managers and `cp -p` keep an old mtime, but cannot keep the ctime. */
    uint64_t modified_ns = timespec_ns(&status.st_mtim);
    uint64_t changed_ns = timespec_ns(&status.st_ctim);
    known->changed_unix_ns = (int64_t)(modified_ns > changed_ns ? modified_ns : changed_ns);
    struct debug_file *file = file_of(known);
    if (!file)
        return;
    known->build_id = debug_file_build_id(file);
    name_address(known, file);
}

static bool is_from_the_file_that_ran(const struct known_address *known,
                                      const struct address *address)
{
    if (known->changed_unix_ns > address->loaded_unix_ns)
        return false;
    if (known->build_id && address->build_id)
        return strcmp(known->build_id, address->build_id) == 0;
    return !known->needs_this_host || address->on_this_host;
}

struct symbol symbols_find(struct symbols *symbols, const struct address *address)
{
    bool is_new = false;
    struct known_address *known = known_at(symbols, address, &is_new);
    if (is_new)
        look_up(known);
    if (!known->label || !is_from_the_file_that_ran(known, address))
        return (struct symbol){.label = known->plain_label};
    return (struct symbol){known->label, known->function, known->line};
}

static void write_known(FILE *stream, const struct known_address *known)
{
    struct json_writer out = {.stream = stream};
    write_object(&out, NULL);
    write_string(&out, "module", known->module);
    write_integer(&out, "offset", known->offset);
    write_boolean(&out, "region", known->is_region);
    write_integer(&out, "changed_unix_ns", known->changed_unix_ns);
    write_string(&out, "label", known->label);
    write_string(&out, "function", known->function);
    write_integer(&out, "line", known->line);
    write_end(&out);
}

void symbols_save(const struct symbols *symbols, const char *path)
{
    FILE *stream = NULL;
    MAP_FOR_EACH (entry, &symbols->known) {
        const struct known_address *known = map_entry_value(entry);
        if (!known->label)
            continue;
        if (!stream) {
            int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
            if (descriptor < 0)
                return; /* The modules still have the names. */
            stream = must_exist(fdopen(descriptor, "w"));
        }
        write_known(stream, known);
    }
    if (stream && fclose(stream) != 0)
        unlink(path);
}

static const char *read_known(void *symbols, const struct input_file *file, const struct json *line)
{
    (void)file;
    struct address address = {.module = json_text(line, "module", NULL),
                              .offset = json_whole(line, "offset", 0),
                              .is_region = json_flag(line, "region")};
    const char *label = json_text(line, "label", NULL);
    const char *function = json_text(line, "function", NULL);
    if (!address.module || !label || !function)
        return "it names no function";
    bool is_new = false;
    struct known_address *known = known_at(symbols, &address, &is_new);
    if (is_new) {
        known->label = must_copy(label);
        known->function = must_copy(function);
        known->line = (int)json_whole(line, "line", 0);
        known->changed_unix_ns = json_whole(line, "changed_unix_ns", INT64_MAX);
    }
    return NULL;
}

void symbols_load(struct symbols *symbols, const char *path)
{
    struct reader reader = {.on_line = read_known, .context = symbols};
    if (access(path, F_OK) == 0 && reader_add(&reader, path, "") == 0)
        reader_read(&reader);
    reader_release(&reader);
}

static void free_known(void *value)
{
    struct known_address *known = value;
    free(known->module);
    free(known->plain_label);
    free(known->label);
    free(known->function);
    free(known->build_id);
    free(known);
}

void symbols_release(struct symbols *symbols)
{
    map_clear(&symbols->known, free_known);
}
