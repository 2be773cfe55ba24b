#include "record/place.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/hash.h"
#include "base/keeper.h"
#include "base/output.h"
#include "base/system.h"

void text_add_file_name_part(struct text *text, const char *part)
{
    enum { LONGEST = 64 };
    for (size_t i = 0; part[i] && i < LONGEST; i++) {
        bool plain = part[i] > ' ' && part[i] < 0x7f && !strchr("/\\\"'`$*?&|;<>()", part[i]);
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

static const char *absolute_variable(const char *name)
{
    const char *value = environment_get(environ, name);
    return value && value[0] == '/' ? value : NULL;
}

static bool can_write_in(const char *directory)
{
    return SYSTEM_CALL(SYS_faccessat, AT_FDCWD, directory, W_OK | X_OK) == 0;
}

const char *directory_for_temporaries(void)
{
    const char *chosen = absolute_variable("TMPDIR");
    return chosen && can_write_in(chosen) ? chosen : "/tmp";
}

static uid_t own_user(void)
{
    return (uid_t)SYSTEM_CALL(SYS_geteuid);
}

static bool look_at(const char *path, struct stat *status, int flags)
{
    return SYSTEM_CALL(SYS_newfstatat, AT_FDCWD, path, status, flags) == 0;
}

/* Under sudo, the variables may name a user's home, where root must not leave directories. */
static bool would_intrude(const char *path)
{
    char nearest[PATH_MAX];
    struct text text = TEXT_IN(nearest);
    text_add(&text, path);
    struct stat status = {0};
    for (char *slash; !look_at(nearest, &status, 0) && (slash = strrchr(nearest, '/'));)
        *slash = '\0';
    return status.st_uid != 0;
}

static bool find_state_store(struct text *path)
{
    const char *state = absolute_variable("XDG_STATE_HOME");
    const char *home = absolute_variable("HOME");
    struct stat status = {0};
    /* Services have homes such as /nonexistent, which are not ours to make. */
    if (!state && (!home || !look_at(home, &status, 0)))
        return false;
    TEXT_ADD(path, state ? state : home, state ? "" : "/.local/state", "/threadstat");
    if (look_at(path->data, &status, 0))
        return status.st_uid == own_user();
    return own_user() != 0 || !would_intrude(path->data);
}

/* Anyone can guess this name, and make it first. */
static bool find_temporary_store(struct text *path)
{
    TEXT_ADD(path, directory_for_temporaries(), "/threadstat-records-");
    text_add_unsigned(path, own_user());
    struct stat status = {0};
    return !look_at(path->data, &status, AT_SYMLINK_NOFOLLOW) ||
           (S_ISDIR(status.st_mode) && status.st_uid == own_user() &&
            !(status.st_mode & (S_IWGRP | S_IWOTH)));
}

bool store_find(enum store store, char path[PATH_MAX])
{
    struct text text = text_in(path, PATH_MAX);
    bool found = store == STORE_STATE ? find_state_store(&text) : find_temporary_store(&text);
    return found && !text.overflowed;
}

static void make_directories(const char *path)
{
    keeper.borrow_begin();
    long fd = output_open(AT_FDCWD, path, O_DIRECTORY | O_CREAT);
    if (fd >= 0)
        SYSTEM_CALL(SYS_close, fd);
    keeper.borrow_end();
}

/* The first store that can be written to. */
static bool make_store(char path[PATH_MAX])
{
    for (enum store store = 0; store < STORE_COUNT; store++) {
        if (!store_find(store, path))
            continue;
        if (can_write_in(path))
            return true;
        make_directories(path);
        /* Another user may have made it since we looked. */
        if (store_find(store, path) && can_write_in(path))
            return true;
    }
    return false;
}

const char *record_directory(struct arena *arena, const char *output, const char *program,
                             const char *run_id)
{
    if (output)
        return strcmp(output, "none") == 0 ? NULL : record_absolute_path(arena, output);
    char store[PATH_MAX];
    char path[PATH_MAX + NAME_MAX];
    struct text text = TEXT_IN(path);
    if (make_store(store))
        TEXT_ADD(&text, store, "/");
    else
        TEXT_ADD(&text, directory_for_temporaries(), "/threadstat.");
    text_add_file_name_part(&text, run_id);
    /* The ranks of a launch may run different programs. */
    struct launch launch;
    if (!launcher_find_rank(environ, &launch)) {
        text_add(&text, ".");
        text_add_file_name_part(&text, program);
    }
    return arena_strdup(arena, path);
}

void store_add_index_path(struct text *path, const char *directory)
{
    uint64_t hash = 0;
    for (const char *rest = directory; *rest; rest++)
        hash = hash_word(hash + (unsigned char)*rest);
    text_add(path, "/" STORE_INDEX "/");
    text_add_hex(path, hash);
}

uint64_t store_link_unix_ns(const char *name)
{
    return text_read_unsigned(&name);
}

void record_add_to_index(const char *directory, const struct launch *launch)
{
    /* One link from each host will do, whether or not the hosts share a store. */
    if (launch->rank > 0 && launch->local_rank != 0)
        return;
    char store[PATH_MAX];
    if (!make_store(store))
        return;
    char link[PATH_MAX + NAME_MAX];
    struct text text = TEXT_IN(link);
    text_add(&text, store);
    char current[PATH_MAX] = "";
    SYSTEM_CALL(SYS_getcwd, current, sizeof(current));
    store_add_index_path(&text, current);
    if (!can_write_in(link))
        make_directories(link);
    text_add(&text, "/");
    text_add_unsigned(&text, clock_ns(CLOCK_REALTIME));
    SYSTEM_CALL(SYS_symlinkat, directory, AT_FDCWD, link);
}
