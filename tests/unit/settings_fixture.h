/* Loading settings in a scratch directory, for the tests of config/. */
#ifndef THREADSTAT_TESTS_SETTINGS_FIXTURE_H
#define THREADSTAT_TESTS_SETTINGS_FIXTURE_H

#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/array.h"
#include "base/text.h"
#include "config/settings.h"

#define ENVIRONMENT(...) ((char *const *)(const char *const[]){__VA_ARGS__, NULL})
#define assert_contains(text, words)                  \
    do {                                              \
        if (!strstr(text, words))                     \
            fail_msg("'%s' lacks '%s'", text, words); \
    } while (0)

static struct arena arena;
static struct settings settings;
static char complaints[16384];
static char scratch[] = "/tmp/threadstat-settings.XXXXXX";

static inline void keep_complaint(void *text, const char *message)
{
    TEXT_ADD(text, message, "\n");
}

static inline void write_bytes(const char *path, const char *bytes, size_t length)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, length, file), length);
    assert_int_equal(fclose(file), 0);
}

static inline void write_file(const char *path, const char *text)
{
    write_bytes(path, text, strlen(text));
}

/* Returns the number of mistakes. */
static inline int load(const char *path, char *const *environment, const char *const *flags)
{
    struct text text = TEXT_IN(complaints);
    arena_release(&arena);
    return settings_load(
        &settings, &arena,
        &(struct settings_sources){environment, path, flags, keep_complaint, &text});
}

static inline int load_ini(const char *ini)
{
    write_file("a.ini", ini);
    return load("a.ini", NULL, NULL);
}

/* The events and the metrics, as in `A B@group m=A/B`. */
static inline const char *selected(void)
{
    static char buffer[16384];
    struct text text = TEXT_IN(buffer);
    for (size_t i = 0; i < settings.event_count; i++) {
        const struct event_request *event = &settings.events[i];
        TEXT_ADD(&text, i ? " " : "", event->name, event->group ? "@" : NULL, event->group);
    }
    for (size_t i = 0; i < settings.metric_count; i++)
        TEXT_ADD(&text, " ", settings.metrics[i].name, "=", settings.metrics[i].text);
    return buffer;
}

static inline int enter_scratch(void **state)
{
    (void)state;
    return mkdtemp(scratch) ? chdir(scratch) : -1;
}

static inline int remove_entry(const char *path, const struct stat *status, int kind,
                               struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static inline int remove_scratch(void **state)
{
    (void)state;
    return nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

#endif
