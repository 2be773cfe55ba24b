#include "tools/reader/newest.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/system.h"
#include "record/file.h"
#include "record/place.h"
#include "tools/util/cli.h"

struct candidate {
    char *path; /* NULL if there is none */
    uint64_t unix_ns;
};

static bool has_entry(const char *path, const char *pattern)
{
    DIR *directory = opendir(path);
    if (!directory)
        return false;
    const struct dirent *entry = NULL;
    while ((entry = readdir(directory)) && fnmatch(pattern, entry->d_name, FNM_PERIOD) != 0)
        ;
    bool found = entry != NULL;
    closedir(directory);
    return found;
}

bool holds_record_files(const char *directory)
{
    return has_entry(directory, "*" RECORD_EXTENSION);
}

char **rotated_files(const char *path)
{
    char **names = NULL;
    size_t count = 0;
    DIR *directory = opendir(path);
    for (const struct dirent *entry; directory && (entry = readdir(directory));) {
        if (fnmatch(ROTATED_FILE_PATTERN, entry->d_name, FNM_PERIOD) == 0)
            *APPEND(names, count) = must_copy(entry->d_name);
    }
    if (directory)
        closedir(directory);
    *APPEND(names, count) = NULL;
    return names;
}

/* Frees the one that loses. */
static void keep_newer(struct candidate *newest, struct candidate other)
{
    if (other.path &&
        (!newest->path || other.unix_ns > newest->unix_ns ||
         (other.unix_ns == newest->unix_ns && strcmp(other.path, newest->path) > 0))) {
        free(newest->path);
        *newest = other;
    } else {
        free(other.path);
    }
}

static struct candidate newest_inside(const char *path)
{
    struct candidate newest = {0};
    DIR *directory = opendir(path);
    for (const struct dirent *entry; directory && (entry = readdir(directory));) {
        if (fnmatch("threadstat.*", entry->d_name, 0) != 0)
            continue;
        char *inside = strcmp(path, ".") == 0 ? must_copy(entry->d_name)
                                              : must_format("%s/%s", path, entry->d_name);
        struct stat status;
        uint64_t changed_ns = stat(inside, &status) == 0 ? timespec_ns(&status.st_mtim) : 0;
        if (changed_ns >= newest.unix_ns && holds_record_files(inside))
            keep_newer(&newest, (struct candidate){inside, changed_ns});
        else
            free(inside);
    }
    if (directory)
        closedir(directory);
    return newest;
}

static int compare_times(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* A link may outlive its record, and a run in which nothing was measured has none. */
static char *follow_link(DIR *index, uint64_t unix_ns)
{
    char name[32];
    struct text text = TEXT_IN(name);
    text_add_unsigned(&text, unix_ns);
    char target[PATH_MAX] = "";
    if (readlinkat(dirfd(index), name, target, sizeof(target) - 1) <= 0)
        return NULL;
    /* The pattern takes in a rotated file too, so that an older run is not shown in its place. */
    return has_entry(target, "*" RECORD_EXTENSION "*") ? must_copy(target) : NULL;
}

static struct candidate newest_in_store(enum store store, const char *directory)
{
    struct candidate newest = {0};
    char store_path[PATH_MAX];
    if (!store_find(store, store_path))
        return newest;
    char path[PATH_MAX + NAME_MAX];
    struct text text = TEXT_IN(path);
    text_add(&text, store_path);
    store_add_index_path(&text, directory);
    DIR *index = opendir(path);
    if (!index)
        return newest;

    uint64_t *times = NULL;
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(index));)
        *APPEND(times, count) = store_link_unix_ns(entry->d_name);
    if (count)
        qsort(times, count, sizeof(*times), compare_times);
    while (count-- && !newest.path)
        newest = (struct candidate){follow_link(index, times[count]), times[count]};
    free(times);
    closedir(index);
    return newest;
}

char *newest_record(const char *directory)
{
    struct candidate newest = newest_inside(directory);
    char *absolute = realpath(directory, NULL);
    for (enum store store = 0; absolute && store < STORE_COUNT; store++)
        keep_newer(&newest, newest_in_store(store, absolute));
    free(absolute);
    return newest.path;
}
