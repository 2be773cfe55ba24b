#include "tools/watcher/address_space.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/system.h"
#include "tools/symbols/debug_file.h"
#include "tools/symbols/demangle.h"
#include "tools/util/cli.h"
#include "tools/watcher/maps_file.h"

/* Programs load their libraries early, so the list is kept twice as long each time. */
#define FIRST_KEEP_NS (50 * NS_PER_MS)
#define LONGEST_KEEP_NS (30 * NS_PER_SECOND)

struct address_space {
    pid_t pid;
    struct address_files *files;
    struct loaded_file *loaded; /* in order */
    size_t loaded_count;
    const struct loaded_file *jvm;
    uint64_t read_ns, keep_ns;
    struct code_map code;
    bool code_is_stale;
    struct map variables; /* by address; "" for none */
};

struct address_space *address_space_new(pid_t pid, struct address_files *files)
{
    struct address_space *space = must_allocate(1, sizeof(*space));
    space->pid = space->code.pid = pid;
    space->files = files;
    return space;
}

void address_space_free(struct address_space *space)
{
    code_map_clear(&space->code);
    map_clear(&space->variables, NULL);
    free(space->loaded);
    free(space);
}

static void close_debug_file(void *file)
{
    if (file)
        debug_file_close(file);
}

void address_files_release(struct address_files *files)
{
    map_clear(&files->debug_files, close_debug_file);
    code_files_release(&files->code);
}

struct maps_reading {
    struct address_space *space;
    bool follows_file; /* the line before was a mapping of the last file */
};

static void take_mapping(void *context, const struct maps_line *line)
{
    struct maps_reading *reading = context;
    struct address_space *space = reading->space;
    const char *path = strchr(line->path, '/');
    struct loaded_file *last = space->loaded_count ? &space->loaded[space->loaded_count - 1] : NULL;
    if (last && (path ? strcmp(path, last->path) == 0
                      : reading->follows_file && line->start == last->end)) {
        last->end = line->end;
    } else if (path) {
        path = map_intern(&space->files->code.strings, path);
        *APPEND(space->loaded, space->loaded_count) =
            (struct loaded_file){line->start, line->end, path, basename(path)};
    }
    reading->follows_file = path != NULL;
}

static void read_maps(struct address_space *space)
{
    free(space->loaded);
    space->loaded = NULL;
    space->loaded_count = 0;
    space->jvm = NULL;
    space->code_is_stale = true;
    maps_file_visit(space->pid, take_mapping, &(struct maps_reading){.space = space});
    for (size_t i = 0; i < space->loaded_count; i++) {
        if (strncmp(space->loaded[i].name, "libjvm.so", strlen("libjvm.so")) == 0)
            space->jvm = &space->loaded[i];
    }
}

void address_space_refresh(struct address_space *space, uint64_t pc)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    /* Code in no file that we know is mostly the sign of an exec. */
    bool is_lost = !address_space_file_at(space, pc);
    if (now_ns - space->read_ns < (is_lost ? 10 * FIRST_KEEP_NS : space->keep_ns))
        return;
    if (is_lost)
        map_clear(&space->variables, NULL);
    space->keep_ns = is_lost                            ? FIRST_KEEP_NS
                     : space->keep_ns < LONGEST_KEEP_NS ? 2 * space->keep_ns
                                                        : space->keep_ns;
    space->read_ns = now_ns;
    read_maps(space);
}

static int compare_with_file(const void *key, const void *element)
{
    uint64_t address = *(const uint64_t *)key;
    const struct loaded_file *file = element;
    return address < file->start ? -1 : address >= file->end;
}

const struct loaded_file *address_space_file_at(const struct address_space *space, uint64_t address)
{
    if (!space->loaded_count)
        return NULL;
    return bsearch(&address, space->loaded, space->loaded_count, sizeof(*space->loaded),
                   compare_with_file);
}

const struct loaded_file *address_space_jvm(const struct address_space *space)
{
    return space->jvm;
}

const char *address_space_function(struct address_space *space, uint64_t address)
{
    if (!address_space_file_at(space, address))
        return NULL;
    if (space->code_is_stale)
        code_map_reload(&space->code, &space->files->code);
    space->code_is_stale = false;
    return code_map_find(&space->code, &space->files->code, address).function;
}

static const char *find_variable(struct address_space *space, const struct loaded_file *file,
                                 uint64_t address)
{
    /* This path also holds for a process in a container. */
    char *path = must_format("/proc/%d/root%s", space->pid, file->path);
    void **slot = map_slot(&space->files->debug_files, file->path, strlen(file->path));
    if (!*slot)
        *slot = debug_file_open(path);
    free(path);
    if (!*slot)
        return "";
    /* A program that is not position-independent lies low, at the addresses that it names. */
    const char *symbol =
        debug_file_variable(*slot, file->start <= UINT32_MAX ? address : address - file->start);
    if (!symbol)
        return "";
    char *name = demangle(symbol, false);
    const char *kept = map_intern(&space->files->code.strings, name);
    free(name);
    return kept;
}

const char *address_space_variable(struct address_space *space, uint64_t address)
{
    const struct loaded_file *file = address_space_file_at(space, address);
    if (!file)
        return NULL;
    const char **name = (const char **)map_slot(&space->variables, &address, sizeof(address));
    if (!*name)
        *name = find_variable(space, file, address);
    return **name ? *name : NULL;
}

size_t address_space_read(const struct address_space *space, uint64_t address, void *buffer,
                          size_t size)
{
    struct iovec ours = {buffer, size};
    struct iovec theirs = {(void *)(uintptr_t)address, size};
    ssize_t length = process_vm_readv(space->pid, &ours, 1, &theirs, 1, 0);
    return length > 0 ? (size_t)length : 0;
}
