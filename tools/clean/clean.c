#include "tools/clean/clean.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/system.h"
#include "config/settings.h"
#include "record/file.h"
#include "record/place.h"
#include "record/words.h"
#include "tools/reader/newest.h"
#include "tools/util/cli.h"

#define NS_PER_DAY (86400 * NS_PER_SECOND)

static const char help[] =
    "Usage: threadstat clean [OPTION...]\n"
    "\n"
    "Remove old records from the default place. Records that `output` put elsewhere stay, and so\n"
    "do those that a program on this host is still writing.\n"
    "\n"
    "Options:\n"
    "      --older-than TIME  Those last written longer ago than this, such as 12h or 7d (30d)\n"
    "      --all              All of them, whatever their age\n"
    "  -n, --dry-run          Only list what would be removed\n"
    "  -h, --help             Show this help\n"
    "\n"
    "Examples:\n"
    "  threadstat clean --older-than 7d     Keep the last week's records\n"
    "  threadstat clean --all --dry-run     List all records, with their sizes\n";

struct cleaning {
    uint64_t age_ns;
    bool dry_run;
    bool help;

    struct stat *open_files; /* record files that some process has open */
    size_t open_count;
    size_t removed, kept, in_use;
    uint64_t removed_bytes;
    bool failed;
};

/* What a record's directory holds. */
struct contents {
    bool is_record; /* it has nothing that we did not put there */
    bool in_use;
    uint64_t bytes;
    uint64_t changed_unix_ns;
};

/* Skips "." and "..". Returns NULL at the end. */
static const char *next_name(DIR *directory)
{
    for (const struct dirent *entry; (entry = readdir(directory));) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            return entry->d_name;
    }
    return NULL;
}

/* Follows no link, so that nothing outside the store is touched. */
static DIR *open_inside(DIR *parent, const char *name)
{
    int fd = openat(dirfd(parent), name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return fd < 0 ? NULL : must_exist(fdopendir(fd));
}

static void note_open_files_of(struct cleaning *cleaning, const char *pid)
{
    char *path = must_format("/proc/%s/fd", pid);
    DIR *descriptors = opendir(path);
    free(path);
    if (!descriptors)
        return;
    for (const char *name; (name = next_name(descriptors));) {
        char target[PATH_MAX] = "";
        struct stat status;
        if (readlinkat(dirfd(descriptors), name, target, sizeof(target) - 1) > 0 &&
            strstr(target, RECORD_EXTENSION) && fstatat(dirfd(descriptors), name, &status, 0) == 0)
            *APPEND(cleaning->open_files, cleaning->open_count) = status;
    }
    closedir(descriptors);
}

/* A server may write nothing for weeks, so age alone does not tell that its run is over. */
static void note_open_files(struct cleaning *cleaning)
{
    DIR *processes = opendir("/proc");
    if (!processes)
        return;
    for (const char *name; (name = next_name(processes));) {
        if (name[0] >= '0' && name[0] <= '9')
            note_open_files_of(cleaning, name);
    }
    closedir(processes);
}

static bool is_open(const struct cleaning *cleaning, const struct stat *file)
{
    for (size_t i = 0; i < cleaning->open_count; i++) {
        const struct stat *open_file = &cleaning->open_files[i];
        if (open_file->st_ino == file->st_ino && open_file->st_dev == file->st_dev)
            return true;
    }
    return false;
}

static bool matches(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, 0) == 0;
}

/* Our files start with the run's id, as their directory does. */
static bool is_ours(const char *name, const char *directory)
{
    size_t id_length = strcspn(directory, ".");
    if (strncmp(name, directory, id_length) != 0 || !matches("[.-]*", name + id_length))
        return false;
    return matches("*" RECORD_EXTENSION, name) || matches(ROTATED_FILE_PATTERN, name) ||
           matches("*" RECORD_LOSS_EXTENSION, name) || matches("*.symbols", name);
}

static struct contents inspect(const struct cleaning *cleaning, DIR *record, const char *directory)
{
    struct contents contents = {.is_record = true};
    struct stat status;
    for (const char *name; (name = next_name(record));) {
        if (fstatat(dirfd(record), name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        contents.is_record &= S_ISREG(status.st_mode) && is_ours(name, directory);
        contents.in_use |= is_open(cleaning, &status);
        contents.bytes += (uint64_t)status.st_size;
        if (timespec_ns(&status.st_mtim) > contents.changed_unix_ns)
            contents.changed_unix_ns = timespec_ns(&status.st_mtim);
    }
    if (!contents.changed_unix_ns && fstat(dirfd(record), &status) == 0)
        contents.changed_unix_ns = timespec_ns(&status.st_mtim);
    return contents;
}

static bool is_old(const struct cleaning *cleaning, uint64_t unix_ns)
{
    uint64_t now_ns = clock_ns(CLOCK_REALTIME);
    return !cleaning->age_ns || (unix_ns < now_ns && now_ns - unix_ns > cleaning->age_ns);
}

static struct words size_in_words(uint64_t bytes)
{
    return words_value(figure_whole((int64_t)bytes, 0), UNIT_BYTES);
}

static bool remove_record(DIR *store, const char *name, DIR *record)
{
    rewinddir(record);
    for (const char *file; (file = next_name(record));) {
        if (unlinkat(dirfd(record), file, 0) != 0)
            return false;
    }
    return unlinkat(dirfd(store), name, AT_REMOVEDIR) == 0;
}

static void clean_record(struct cleaning *cleaning, const char *path, DIR *store, const char *name)
{
    DIR *record = open_inside(store, name);
    if (!record)
        return;
    struct contents contents = inspect(cleaning, record, name);
    char *whole = must_format("%s/%s", path, name);
    if (!is_old(cleaning, contents.changed_unix_ns) || contents.in_use) {
        cleaning->kept++;
        cleaning->in_use += contents.in_use;
    } else if (!contents.is_record) {
        cli_warn("%s stays: it holds files that were put there by hand, or by `output`", whole);
        cleaning->kept++;
    } else if (cleaning->dry_run || remove_record(store, name, record)) {
        cleaning->removed++;
        cleaning->removed_bytes += contents.bytes;
        char *printable = printable_copy(whole);
        if (cleaning->dry_run)
            printf("%8s  %s\n", size_in_words(contents.bytes).text, printable);
        free(printable);
    } else {
        cleaning->failed = cli_error("cannot remove %s: %s", whole, strerror(errno));
    }
    free(whole);
    closedir(record);
}

static void remove_dead_links(DIR *links)
{
    uint64_t now_ns = clock_ns(CLOCK_REALTIME);
    for (const char *name; (name = next_name(links));) {
        /* A run that has only just started may have yet to make its record. */
        bool is_new = store_link_unix_ns(name) + 60 * NS_PER_SECOND > now_ns;
        if (!is_new && faccessat(dirfd(links), name, F_OK, 0) != 0 && errno == ENOENT)
            unlinkat(dirfd(links), name, 0);
    }
}

static void clean_index(DIR *store)
{
    DIR *index = open_inside(store, STORE_INDEX);
    if (!index)
        return;
    for (const char *name; (name = next_name(index));) {
        DIR *links = open_inside(index, name);
        if (!links)
            continue;
        remove_dead_links(links);
        closedir(links);
        /* This fails, as it should, while any link is left. */
        unlinkat(dirfd(index), name, AT_REMOVEDIR);
    }
    closedir(index);
}

static void clean_store(struct cleaning *cleaning, const char *path)
{
    DIR *store = opendir(path);
    if (!store) {
        if (errno != ENOENT && errno != ENOTDIR)
            cleaning->failed = cli_error("cannot read %s: %s", path, strerror(errno));
        return;
    }
    for (const char *name; (name = next_name(store));) {
        if (name[0] != '.')
            clean_record(cleaning, path, store, name);
    }
    if (!cleaning->dry_run)
        clean_index(store);
    closedir(store);
}

static bool parse_age(const char *text, uint64_t *age_ns)
{
    const char *unit = text;
    uint64_t days = text_read_unsigned(&unit);
    if (unit != text && unit - text < 6 && strcmp(unit, "d") == 0)
        *age_ns = days * NS_PER_DAY;
    else if (duration_parse(text, age_ns) != 0)
        return !cli_usage_error("--older-than takes a time such as 12h or 7d, not '%s'", text);
    return true;
}

static bool read_arguments(int argc, char **argv, struct cleaning *cleaning)
{
    static const struct option options[] = {{"older-than", required_argument, NULL, 'o'},
                                            {"all", no_argument, NULL, 'a'},
                                            {"dry-run", no_argument, NULL, 'n'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    bool all = false;
    const char *age = NULL;
    for (int option; (option = cli_next_option(argc, argv, ":nh", options)) != -1;) {
        if (option == '?')
            return false;
        all |= option == 'a';
        age = option == 'o' ? optarg : age;
        cleaning->dry_run |= option == 'n';
        cleaning->help |= option == 'h';
    }
    if (optind < argc)
        return !cli_usage_error(
            "clean takes no path, such as '%s': it only cleans the default place", argv[optind]);
    if (all && age)
        return !cli_usage_error("give either --all or --older-than");
    return all || parse_age(age ? age : "30d", &cleaning->age_ns);
}

int command_clean(int argc, char **argv)
{
    struct cleaning cleaning = {0};
    if (!read_arguments(argc, argv, &cleaning))
        return EXIT_ERROR;
    if (cleaning.help) {
        fputs(help, stdout);
        return 0;
    }
    note_open_files(&cleaning);
    for (enum store store = 0; store < STORE_COUNT; store++) {
        char path[PATH_MAX];
        if (store_find(store, path))
            clean_store(&cleaning, path);
    }
    free(cleaning.open_files);
    printf("%s %s (%s); %zu kept", cleaning.dry_run ? "Would remove" : "Removed",
           words_count(cleaning.removed, "record").text, size_in_words(cleaning.removed_bytes).text,
           cleaning.kept);
    if (cleaning.in_use)
        printf(", of which %zu in use", cleaning.in_use);
    puts(".");
    return cleaning.failed ? EXIT_ERROR : 0;
}
