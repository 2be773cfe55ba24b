#include "tools/reader/sections.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "record/fields.h"
#include "record/head.h"
#include "tools/util/cli.h"

/* Lines of one run and host that stand together. */
struct section {
    struct run_entry *run;
    const struct input_file *file;
    uint64_t opening; /* a hash of its first line, which a copy shares */
    struct file_range range;
};

struct file_facts {
    bool has_counts;
    bool has_side_lines;
    bool lacks_start;
    bool is_mixed; /* a line stands outside the section of its process, so ranges are of no use */
    struct section *sections;
    size_t section_count;
};

struct scan {
    struct run_list *list;
    struct file_facts *files;
    /* Of the section that is being read. */
    struct run_mark mark;
    int64_t opening_pid;
    struct map keys; /* kept only after a file's first section */
};

static struct run_entry *run_named(struct run_list *list, const char *id)
{
    void **slot = map_slot(&list->by_id, id, strlen(id));
    if (!*slot) {
        struct run_entry *run = *slot = must_allocate(1, sizeof(*run));
        run->id = map_intern(&list->strings, id);
        run->start_unix_ns = INT64_MAX;
        *APPEND(list->items, list->count) = run;
    }
    return *slot;
}

static bool names_a_run(enum line_type type)
{
    return type == LINE_PROCESS || type == LINE_COMMAND;
}

static void note_type(struct file_facts *facts, const struct input_file *file, enum line_type type)
{
    bool has_counts = type != LINE_UNKNOWN && !names_a_run(type) && !line_type_is_side(type);
    facts->has_counts |= has_counts;
    facts->has_side_lines |= line_type_is_side(type);
    facts->lacks_start |= has_counts && file->line_number == 1;
}

/* Nearly all of a record is lines that say nothing new about runs. */
static bool skips_line(void *context, const struct input_file *file, const char *text,
                       size_t length)
{
    struct scan *scan = context;
    struct file_facts *facts = &scan->files[file->index];
    enum line_type type = head_type(text, length);
    note_type(facts, file, type);
    if (facts->section_count > 1 && !facts->is_mixed)
        return line_type_is_side(type);
    if (type != LINE_PROCESS)
        return type != LINE_UNKNOWN && type != LINE_COMMAND;
    /* A line with the pid of the first one may be the start of a copy. */
    return facts->section_count && head_pid(text, length) != scan->opening_pid &&
           head_is_of_run(text, length, &scan->mark);
}

/* The same for a line that jq has rewritten, with other spacing or its keys sorted. */
static uint64_t hash_json(const struct json *value)
{
    uint64_t hash = hash_string(value->kind, value->key);
    if (value->kind == JSON_KIND_STRING)
        hash = hash_string(hash, value->string);
    if (value->kind == JSON_KIND_INTEGER || value->kind == JSON_KIND_BOOLEAN)
        hash += (uint64_t)value->integer;
    JSON_FOR_EACH (item, value)
        hash += hash_json(item);
    return hash_word(hash);
}

static void start_section(struct scan *scan, const struct input_file *file, struct section section)
{
    struct file_facts *facts = &scan->files[file->index];
    section.range = (struct file_range){.path = file->path, .end = INT64_MAX};
    if (facts->section_count) {
        section.range.start = file->place.offset;
        section.range.lines_before = file->line_number - 1;
        facts->sections[facts->section_count - 1].range.end = file->place.offset;
    }
    *APPEND(facts->sections, facts->section_count) = section;
    map_clear(&scan->keys, NULL);
}

static void note_section(struct scan *scan, const struct input_file *file, struct run_entry *run,
                         const struct json *line)
{
    const struct file_facts *facts = &scan->files[file->index];
    const struct section *last =
        facts->section_count ? &facts->sections[facts->section_count - 1] : NULL;
    const char *host = map_intern(&scan->list->strings, json_text(line, FIELD_HOST, ""));
    int64_t pid = json_whole(line, FIELD_PID, 0);
    if (!last || last->run != run || host != scan->mark.host ||
        (pid == scan->opening_pid && hash_json(line) == last->opening)) {
        start_section(scan, file, (struct section){run, file, hash_json(line), {0}});
        scan->opening_pid = pid;
    }
    scan->mark = (struct run_mark){run->id, host, json_whole(line, FIELD_ORIGIN_UNIX_NS, 0)};
}

static void note_run(struct scan *scan, const struct input_file *file, const struct json *line)
{
    int64_t format = json_whole(line, FIELD_FORMAT, 0);
    if (format < 1)
        return;
    struct run_entry *run = run_named(scan->list, json_text(line, FIELD_RUN, ""));
    int64_t origin = json_whole(line, FIELD_ORIGIN_UNIX_NS, file->changed_unix_ns);
    if (origin < run->start_unix_ns)
        run->start_unix_ns = origin;
    if (format > run->format)
        run->format = format;
    const char *series = json_text(line, FIELD_SERIES, NULL);
    if (series)
        run->series = map_intern(&scan->list->strings, series);
    const struct json *word = json_first(json_member(line, FIELD_COMMAND));
    if (!run->program && word && word->kind == JSON_KIND_STRING)
        run->program = map_intern(&scan->list->strings, word->string);
    note_section(scan, file, run, line);
}

static const char *note_line(void *context, const struct input_file *file, const struct json *line)
{
    struct scan *scan = context;
    struct file_facts *facts = &scan->files[file->index];
    enum line_type type = line_type_named(json_text(line, FIELD_TYPE, ""));
    note_type(facts, file, type);
    if (names_a_run(type))
        note_run(scan, file, line);
    if (facts->section_count < 2 || type == LINE_UNKNOWN || type == LINE_COMMAND ||
        line_type_is_side(type))
        return NULL;
    const char *key = json_text(line, FIELD_KEY, "");
    if (type == LINE_PROCESS)
        *map_slot(&scan->keys, key, strlen(key)) = scan;
    facts->is_mixed |= !key[0] || !map_get(&scan->keys, key, strlen(key));
    return NULL;
}

static void attach(struct run_entry *run, const struct file_facts *facts, struct file_range range)
{
    run->has_side_lines |= facts->has_side_lines;
    run->was_rotated |= facts->lacks_start && !range.start;
    struct file_range *last = run->range_count ? &run->ranges[run->range_count - 1] : NULL;
    bool same_file = last && last->path == range.path;
    if (same_file && last->end >= range.start)
        last->end = range.end;
    else
        *APPEND(run->ranges, run->range_count) = range;
    if (!same_file)
        *APPEND(run->paths, run->path_count) = range.path;
}

static struct file_range whole_file(const struct input_file *file)
{
    return (struct file_range){.path = file->path, .end = INT64_MAX};
}

/* The file's process lines are damaged or gone, but its name still tells the run. */
static void attach_by_name(struct run_list *list, const struct input_file *file,
                           const struct file_facts *facts)
{
    const char *slash = strrchr(file->path, '/');
    const char *name = slash ? slash + 1 : file->path;
    char *id = must_exist(strndup(name, strcspn(name, ".")));
    struct run_entry *run = run_named(list, id);
    if (run->start_unix_ns == INT64_MAX)
        run->start_unix_ns = file->changed_unix_ns;
    attach(run, facts, whole_file(file));
    free(id);
}

static int64_t size_of(const struct section *section)
{
    int64_t end = section->range.end;
    return (end == INT64_MAX ? section->file->size : end) - section->range.start;
}

/* Maps each opening to the largest section that has it: a copy may have been made early. */
static void find_originals(const struct file_facts *facts, struct map *originals)
{
    for (size_t i = 0; i < facts->section_count; i++) {
        struct section *section = &facts->sections[i];
        void **largest = map_slot(originals, &section->opening, sizeof(section->opening));
        if (!*largest || size_of(section) > size_of(*largest))
            *largest = section;
    }
}

static const struct section *original_of(const struct map *originals, const struct section *section)
{
    return map_get(originals, &section->opening, sizeof(section->opening));
}

static bool is_attached(const struct section *section)
{
    const struct run_entry *run = section->run;
    return run->path_count && run->paths[run->path_count - 1] == section->file->path;
}

/* Returns false after a message. */
static bool attach_sections(const struct input_file *file, const struct file_facts *facts,
                            const struct map *originals)
{
    for (size_t i = 0; i < facts->section_count; i++) {
        const struct section *section = &facts->sections[i];
        if (original_of(originals, section) == section)
            attach(section->run, facts, facts->is_mixed ? whole_file(file) : section->range);
    }
    const struct input_file *told = NULL;
    for (size_t i = 0; i < facts->section_count; i++) {
        const struct section *section = &facts->sections[i];
        const struct section *original = original_of(originals, section);
        if (original == section)
            continue;
        if (facts->is_mixed && is_attached(section))
            return !cli_error("%s repeats a part of %s, which would count twice", file->path,
                              original->file->path);
        if (original->file != told)
            cli_warn("%s: skipped%s: it repeats %s", file->path,
                     facts->section_count > 1 ? " in part" : "",
                     original->file == file ? "itself" : original->file->path);
        told = original->file;
    }
    return true;
}

static bool attach_files(const struct scan *scan, const struct reader *reader)
{
    struct map originals = {0};
    for (size_t i = 0; i < reader->file_count; i++)
        find_originals(&scan->files[i], &originals);
    bool attached = true;
    for (size_t i = 0; i < reader->file_count && attached; i++) {
        const struct input_file *file = &reader->files[i];
        const struct file_facts *facts = &scan->files[i];
        if (facts->section_count)
            attached = attach_sections(file, facts, &originals);
        else if (facts->has_counts)
            attach_by_name(scan->list, file, facts);
        else
            cli_warn("%s %s", file->path,
                     file->size ? "is not a threadstat record, which is uncompressed JSON Lines "
                                  "in UTF-8 with a \"process\" or \"command\" line"
                                : "is empty");
    }
    map_clear(&originals, NULL);
    return attached;
}

int run_list_fill(struct run_list *list, struct reader *reader)
{
    struct scan scan = {.list = list,
                        .files = must_allocate(reader->file_count, sizeof(*scan.files))};
    reader->on_line = note_line;
    reader->skips = skips_line;
    reader->context = &scan;
    reader->quiet = reader->show_progress = true;
    bool filled = reader_read(reader) == 0 && attach_files(&scan, reader);
    reader->context = NULL;
    for (size_t i = 0; i < reader->file_count; i++)
        free(scan.files[i].sections);
    map_clear(&scan.keys, NULL);
    free(scan.files);
    return filled ? 0 : -1;
}

void run_list_release(struct run_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i]->paths);
        free(list->items[i]->ranges);
    }
    map_clear(&list->by_id, free);
    map_clear(&list->strings, NULL);
    free(list->items);
}

int reader_add_run(struct reader *reader, const struct run_entry *run)
{
    int result = 0;
    for (size_t i = 0; i < run->range_count && result == 0; i++)
        result = reader_add_range(reader, &run->ranges[i]);
    return result;
}
