#include "tools/reader/catalog.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "tools/reader/newest.h"
#include "tools/util/cli.h"

enum { MAX_RUNS_LISTED = 20 };

static int compare_runs(const void *left, const void *right)
{
    const struct run_entry *a = *(struct run_entry *const *)left;
    const struct run_entry *b = *(struct run_entry *const *)right;
    if (a->start_unix_ns != b->start_unix_ns)
        return a->start_unix_ns < b->start_unix_ns ? -1 : 1;
    return strverscmp(a->id, b->id);
}

static void note_rotated_files(struct catalog *catalog, const char *directory)
{
    char **names = rotated_files(directory);
    for (char **name = names; *name; name++) {
        struct run_entry *run = map_get(&catalog->list.by_id, *name, strcspn(*name, "."));
        if (run)
            run->was_rotated = true;
        free(*name);
    }
    free(names);
}

static int read_files(struct catalog *catalog)
{
    if (run_list_fill(&catalog->list, &catalog->reader) != 0 || !catalog->list.count)
        return -1;
    note_rotated_files(catalog, catalog->place);
    catalog->runs = catalog->list.items;
    catalog->run_count = catalog->list.count;
    qsort(catalog->runs, catalog->run_count, sizeof(struct run_entry *), compare_runs);
    return 0;
}

/* Returns whether that is so. */
static bool say_if_rotated_away(const char *directory)
{
    char **names = rotated_files(directory);
    bool rotated = names[0] != NULL;
    if (rotated)
        cli_warn("the record in %s was rotated away; its lines are in %s, which you can name "
                 "instead once it is unpacked",
                 directory, names[0]);
    for (char **name = names; *name; name++)
        free(*name);
    free(names);
    return rotated;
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
    char *inside = only_runs || holds_record_files(path) ? NULL : newest_record(path);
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
        if (!say_if_rotated_away(place))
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
        char *newest = newest_record(".");
        /* This comes second, since a working directory may hold JSON Lines of another kind. */
        if (!newest && holds_record_files("."))
            newest = must_copy(".");
        if (!newest)
            cli_warn("there is no record here, nor of a run that started here; name one, or make "
                     "one with 'threadstat run -- COMMAND'");
        int result = newest ? add_place(catalog, newest, NULL, 0) : -1;
        free(newest);
        if (result != 0)
            return -1;
    }
    for (size_t i = 0; i < path_count; i++) {
        if (add_place(catalog, paths[i], only_runs, only_run_count) != 0)
            return -1;
    }
    if (read_files(catalog) == 0)
        return 0;
    if (catalog->reader.file_count == 1 && !catalog->reader.bytes_total)
        say_if_rotated_away(catalog->place);
    return -1;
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
    struct run_entry *run = wanted ? map_get(&catalog->list.by_id, wanted, strlen(wanted))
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
    run_list_release(&catalog->list);
    reader_release(&catalog->reader);
    free(catalog->chosen);
    free(catalog->place);
}
