#include "tools/reader/catalog.h"

#include <dirent.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/system.h"
#include "tools/util/cli.h"

enum { MAX_RUNS_LISTED = 20 };

/* The lines of one run and host. A file has several if it was joined from others. */
struct section {
    struct run_entry *run;
    char *opening; /* names its first line, which a copy shares */
};

struct file_facts {
    bool has_counts;
    struct section *sections;
    size_t section_count;
};

enum { SIGN_RUN, SIGN_HOST, SIGN_ORIGIN, SIGNS };

struct scan {
    struct catalog *catalog;
    struct file_facts *files;
    char *signs[SIGNS]; /* fields of the latest line that was noted, as the shim writes them */
};

static bool holds_record_files(const char *path)
{
    DIR *directory = opendir(path);
    if (!directory)
        return false;
    const struct dirent *entry = NULL;
    while ((entry = readdir(directory)) && fnmatch("*.jsonl", entry->d_name, FNM_PERIOD) != 0)
        ;
    bool found = entry != NULL;
    closedir(directory);
    return found;
}

static char *newest_record_inside(const char *path)
{
    DIR *directory = opendir(path);
    char *newest = NULL;
    uint64_t newest_ns = 0;
    for (const struct dirent *entry; directory && (entry = readdir(directory));) {
        if (fnmatch("threadstat.*", entry->d_name, 0) != 0)
            continue;
        char *candidate = strcmp(path, ".") == 0 ? must_copy(entry->d_name)
                                                 : must_format("%s/%s", path, entry->d_name);
        struct stat status;
        uint64_t changed_ns = stat(candidate, &status) == 0 ? timespec_ns(&status.st_mtim) : 0;
        bool newer = !newest || changed_ns > newest_ns ||
                     (changed_ns == newest_ns && strcmp(candidate, newest) > 0);
        if (newer && holds_record_files(candidate)) {
            free(newest);
            newest = candidate;
            newest_ns = changed_ns;
        } else {
            free(candidate);
        }
    }
    if (directory)
        closedir(directory);
    return newest;
}

/*
 * The newest `threadstat.*` in the directory that holds record files, else itself if it does, or
 * NULL. Free the result.
 */
static char *catalog_newest_record(const char *directory)
{
    /* Records first: a working directory may hold JSON Lines files of another kind. */
    char *inside = newest_record_inside(directory);
    return inside || !holds_record_files(directory) ? inside : must_copy(directory);
}

static struct run_entry *run_named(struct catalog *catalog, const char *id)
{
    void **slot = map_slot(&catalog->runs_by_id, id, strlen(id));
    if (!*slot) {
        struct run_entry *run = *slot = must_allocate(1, sizeof(*run));
        run->id = map_intern(&catalog->strings, id);
        run->start_unix_ns = INT64_MAX;
        *APPEND(catalog->runs, catalog->run_count) = run;
    }
    return *slot;
}

static const char *const counting_types[] = {"thread", "sample", "region", "exit"};

static bool repeats_signs(const struct scan *scan, const char *text, size_t length)
{
    static const char opening[] = "{\"type\":\"process\",\"format\":1,";
    bool same = length > strlen(opening) && memcmp(text, opening, strlen(opening)) == 0;
    for (size_t i = 0; same && i < SIGNS; i++)
        same = memmem(text, length, scan->signs[i], strlen(scan->signs[i])) != NULL;
    return same;
}

/* Nearly all of a record is lines that say nothing about runs. */
static bool skips_line(void *context, const struct input_file *file, const char *text,
                       size_t length)
{
    static const char opening[] = "{\"type\":";
    struct scan *scan = context;
    struct file_facts *facts = &scan->files[file->index];
    size_t at = strlen(opening);
    if (length < at + 16 || memcmp(text, opening, at) != 0)
        return false;
    at += text[at] == ' ' ? 2 : 1;
    for (size_t i = 0; i < ARRAY_LENGTH(counting_types); i++) {
        if (memcmp(text + at, counting_types[i], strlen(counting_types[i])) == 0) {
            facts->has_counts = true;
            return true;
        }
    }
    return facts->section_count && repeats_signs(scan, text, length);
}

static void note_section(struct scan *scan, struct file_facts *facts, struct run_entry *run,
                         const struct json *line)
{
    const char *host = json_text(line, "host", "");
    int64_t origin = json_whole(line, "origin_unix_ns", 0);
    char *signs[SIGNS] = {must_format("\"run\":\"%s\",", run->id),
                          must_format("\"host\":\"%s\",", host),
                          must_format("\"origin_unix_ns\":%" PRId64 ",", origin)};
    if (!facts->section_count || facts->sections[facts->section_count - 1].run != run ||
        strcmp(signs[SIGN_HOST], scan->signs[SIGN_HOST]) != 0)
        *APPEND(facts->sections, facts->section_count) = (struct section){
            run, must_format("%s %s %s %" PRId64 " %" PRId64, run->id, host,
                             json_text(line, "key", ""), json_whole(line, "pid", 0), origin)};
    for (size_t i = 0; i < SIGNS; i++) {
        free(scan->signs[i]);
        scan->signs[i] = signs[i];
    }
}

static const char *note_line(void *context, const struct input_file *file, const struct json *line)
{
    struct scan *scan = context;
    const char *type = json_text(line, "type", "");
    int64_t format = json_whole(line, "format", 0);
    if (format < 1 || (strcmp(type, "process") != 0 && strcmp(type, "command") != 0))
        return NULL;
    struct run_entry *run = run_named(scan->catalog, json_text(line, "run", ""));
    int64_t origin = json_whole(line, "origin_unix_ns", file->changed_unix_ns);
    if (origin < run->start_unix_ns)
        run->start_unix_ns = origin;
    if (format > run->format)
        run->format = format;
    const char *series = json_text(line, "series", NULL);
    if (series)
        run->series = map_intern(&scan->catalog->strings, series);
    const struct json *word = json_first(json_member(line, "command"));
    if (!run->program && word && word->kind == JSON_KIND_STRING)
        run->program = map_intern(&scan->catalog->strings, word->string);
    note_section(scan, &scan->files[file->index], run, line);
    return NULL;
}

static bool is_attached(const struct run_entry *run, const struct input_file *file)
{
    return run->path_count && run->paths[run->path_count - 1] == file->path;
}

static void attach(struct run_entry *run, const struct input_file *file)
{
    if (!is_attached(run, file))
        *APPEND(run->paths, run->path_count) = file->path;
}

/* The file's process lines are damaged, but its name still tells the run. */
static void attach_by_name(struct catalog *catalog, const struct input_file *file)
{
    const char *name = basename(file->path);
    char *id = must_exist(strndup(name, strcspn(name, ".")));
    struct run_entry *run = run_named(catalog, id);
    if (run->start_unix_ns == INT64_MAX)
        run->start_unix_ns = file->changed_unix_ns;
    attach(run, file);
    free(id);
}

/* Maps each opening to the largest file that holds it. */
static void find_originals(const struct scan *scan, struct map *originals)
{
    struct reader *reader = &scan->catalog->reader;
    for (size_t i = 0; i < reader->file_count; i++) {
        for (size_t each = 0; each < scan->files[i].section_count; each++) {
            const char *opening = scan->files[i].sections[each].opening;
            void **largest = map_slot(originals, opening, strlen(opening));
            if (!*largest || reader->files[i].size > ((struct input_file *)*largest)->size)
                *largest = &reader->files[i];
        }
    }
}

static const struct input_file *original_of(const struct map *originals,
                                            const struct section *section)
{
    return map_get(originals, section->opening, strlen(section->opening));
}

/* Returns false after a message. */
static bool attach_sections(const struct input_file *file, const struct file_facts *facts,
                            const struct map *originals)
{
    for (size_t i = 0; i < facts->section_count; i++) {
        if (original_of(originals, &facts->sections[i]) == file)
            attach(facts->sections[i].run, file);
    }
    const struct input_file *told = file;
    for (size_t i = 0; i < facts->section_count; i++) {
        const struct input_file *original = original_of(originals, &facts->sections[i]);
        if (original != file && is_attached(facts->sections[i].run, file))
            return !cli_error("%s repeats a part of %s, which would count twice", file->path,
                              original->path);
        if (original != file && original != told)
            cli_warn("%s: skipped: it repeats %s", file->path, (told = original)->path);
    }
    return true;
}

static bool attach_files(struct scan *scan)
{
    struct reader *reader = &scan->catalog->reader;
    struct map originals = {0};
    find_originals(scan, &originals);
    bool attached = true;
    for (size_t i = 0; i < reader->file_count && attached; i++) {
        const struct input_file *file = &reader->files[i];
        const struct file_facts *facts = &scan->files[i];
        if (facts->section_count)
            attached = attach_sections(file, facts, &originals);
        else if (facts->has_counts)
            attach_by_name(scan->catalog, file);
        else
            cli_warn("%s %s", file->path,
                     file->size ? "is not a threadstat record, which is uncompressed JSON Lines "
                                  "in UTF-8 with a \"process\" or \"command\" line"
                                : "is empty");
    }
    map_clear(&originals, NULL);
    return attached;
}

static int compare_runs(const void *left, const void *right)
{
    const struct run_entry *a = *(struct run_entry *const *)left;
    const struct run_entry *b = *(struct run_entry *const *)right;
    if (a->start_unix_ns != b->start_unix_ns)
        return a->start_unix_ns < b->start_unix_ns ? -1 : 1;
    return strverscmp(a->id, b->id);
}

static int read_files(struct catalog *catalog)
{
    struct reader *reader = &catalog->reader;
    struct scan scan = {.catalog = catalog,
                        .files = must_allocate(reader->file_count, sizeof(*scan.files))};
    reader->on_line = note_line;
    reader->skips = skips_line;
    reader->context = &scan;
    reader->quiet = reader->show_progress = true;
    int result = reader_read(reader);
    reader->context = NULL;
    if (result == 0 && !attach_files(&scan))
        result = -1;
    for (size_t i = 0; i < reader->file_count; i++) {
        for (size_t each = 0; each < scan.files[i].section_count; each++)
            free(scan.files[i].sections[each].opening);
        free(scan.files[i].sections);
    }
    for (size_t i = 0; i < SIGNS; i++)
        free(scan.signs[i]);
    free(scan.files);
    if (result != 0 || !catalog->run_count)
        return -1;
    qsort(catalog->runs, catalog->run_count, sizeof(struct run_entry *), compare_runs);
    return 0;
}

static bool is_of_wanted_run(void *ids, const char *name)
{
    for (const char *dot = name; (dot = strchr(dot, '.')); dot++) {
        if (map_get(ids, name, (size_t)(dot - name)))
            return true;
    }
    return false;
}

static int add_place(struct catalog *catalog, const char *path, const char *const *only_runs,
                     size_t only_run_count)
{
    char *inside = only_runs || holds_record_files(path) ? NULL : newest_record_inside(path);
    const char *place = inside ? inside : path;
    struct map ids = {0};
    for (size_t i = 0; only_runs && i < only_run_count; i++)
        *map_slot(&ids, only_runs[i], strlen(only_runs[i])) = catalog;
    catalog->reader.wants = only_runs ? is_of_wanted_run : NULL;
    catalog->reader.context = &ids;
    int result = reader_add(&catalog->reader, place, "");
    catalog->reader.context = NULL;
    map_clear(&ids, NULL);
    struct stat status;
    if (result == 0 && stat(place, &status) == 0 && S_ISDIR(status.st_mode) &&
        (!catalog->reader.file_count || !holds_record_files(place))) {
        cli_warn("%s holds no record (no *.jsonl file)", place);
        result = -1;
    }
    if (!catalog->place)
        catalog->place = must_copy(place);
    free(inside);
    return result;
}

int catalog_scan(struct catalog *catalog, const char *const *paths, size_t path_count,
                 const char *const *only_runs, size_t only_run_count)
{
    if (!path_count) {
        catalog->place = catalog_newest_record(".");
        if (!catalog->place) {
            cli_warn("there is no record here; name one, or make one with "
                     "'threadstat run -- COMMAND'");
            return -1;
        }
        if (reader_add(&catalog->reader, catalog->place, "") != 0)
            return -1;
    }
    for (size_t i = 0; i < path_count; i++) {
        if (add_place(catalog, paths[i], only_runs, only_run_count) != 0)
            return -1;
    }
    return read_files(catalog);
}

static void choose_series(struct catalog *catalog, const char *series)
{
    for (size_t i = 0; i < catalog->run_count; i++) {
        if (catalog->runs[i]->series && strcmp(catalog->runs[i]->series, series) == 0)
            *APPEND(catalog->chosen, catalog->chosen_count) = catalog->runs[i];
    }
}

static void choose_ids_containing(struct catalog *catalog, const char *part)
{
    for (size_t i = 0; i < catalog->run_count; i++) {
        if (strstr(catalog->runs[i]->id, part))
            *APPEND(catalog->chosen, catalog->chosen_count) = catalog->runs[i];
    }
}

static int refuse_choice(const struct catalog *catalog, const char *wanted)
{
    cli_warn("%s run in %s matches '%s'; the newest are:",
             catalog->chosen_count ? "more than one" : "no", catalog->place, wanted);
    for (size_t i = 0; i < catalog->run_count && i < MAX_RUNS_LISTED; i++) {
        const struct run_entry *run = catalog->runs[catalog->run_count - 1 - i];
        cli_warn("  %s%s%s", run->id, run->series ? " of series " : "",
                 run->series ? run->series : "");
    }
    return -1;
}

int catalog_choose(struct catalog *catalog, const char *wanted)
{
    struct run_entry *run = wanted ? map_get(&catalog->runs_by_id, wanted, strlen(wanted))
                                   : catalog->runs[catalog->run_count - 1];
    if (!wanted && run->series)
        choose_series(catalog, run->series);
    else if (run)
        *APPEND(catalog->chosen, catalog->chosen_count) = run;
    else if (strcmp(wanted, "all") == 0)
        choose_ids_containing(catalog, "");
    else
        choose_series(catalog, wanted);
    if (wanted && !catalog->chosen_count) {
        choose_ids_containing(catalog, wanted);
        if (catalog->chosen_count != 1)
            return refuse_choice(catalog, wanted);
    }
    for (size_t i = 0; i < catalog->chosen_count; i++) {
        if (catalog->chosen[i]->format > READER_FORMAT) {
            cli_warn("%s is in record format %" PRId64 ", and this threadstat reads format %d; "
                     "use a newer threadstat",
                     catalog->place, catalog->chosen[i]->format, READER_FORMAT);
            return -1;
        }
    }
    return 0;
}

void catalog_release(struct catalog *catalog)
{
    for (size_t i = 0; i < catalog->run_count; i++)
        free(catalog->runs[i]->paths);
    map_clear(&catalog->runs_by_id, free);
    map_clear(&catalog->strings, NULL);
    reader_release(&catalog->reader);
    free(catalog->runs);
    free(catalog->chosen);
    free(catalog->place);
}
