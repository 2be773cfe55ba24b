/* The settings: one table behind the INI file, the environment, the flags and the help. */
#ifndef THREADSTAT_SETTINGS_H
#define THREADSTAT_SETTINGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/packer.h"
#include "config/formula.h"

enum {
    SETTINGS_MAX_EVENTS = 256,
    SETTINGS_MAX_METRICS = 128,
    SETTINGS_MAX_GROUPS = 64,
    SETTINGS_MAX_DEFINITIONS = 256,
    SETTINGS_MAX_NAME_LENGTH = 255,
    SETTINGS_MAX_FILE_SIZE = 1 << 20,
    SETTINGS_MAX_COMPLAINTS = 20,
};

enum engine { ENGINE_AUTO, ENGINE_PAPI, ENGINE_KERNEL };
enum domain { DOMAIN_USER, DOMAIN_ALL };
enum collector { COLLECTOR_AUTO, COLLECTOR_INSIDE, COLLECTOR_OUTSIDE };

struct string_list {
    const char **items;
    size_t count;
};

/* One way to count an event that a file defines. */
struct event_definition {
    const char *cpus;    /* patterns for libpfm4's names of CPUs, between blanks; NULL for any */
    const char *formula; /* over other events */
};

struct event_request {
    const char *name;  /* as the user wrote it; never an OS column */
    const char *group; /* the group that asked for it, or NULL if the user named it */
    unsigned together; /* those of one `{a,b}` share a number; otherwise 0 */
    /* If a file defines the event, the first of these that can be counted holds. */
    struct event_definition *definitions;
    size_t definition_count;
    bool defined_by_us; /* in a built-in group */
};

struct metric {
    const char *name;
    const char *text;
    const struct formula *formula; /* each input is an OS column or an event, spelled the same */
};

struct settings {
    /* Each once: those named, those of the groups, and those that only a metric uses. */
    struct event_request *events;
    size_t event_count;
    struct metric *metrics;
    size_t metric_count;
    unsigned os_columns_named; /* a bit for each os_column named among the events */
    enum engine engine;
    enum domain domain;
    enum collector collector;
    const char *output;      /* NULL for the default, "none", or a path as given */
    const char *summary;     /* "stderr", "none", or a path as given */
    uint64_t max_size_bytes; /* of the record on one host, or 0 for no limit */
    struct string_list include;
    struct string_list exclude;
    uint64_t interval_ns; /* 0 is off, here and below */
    uint64_t delay_ns;
    int signal;
    bool openmp;
    bool mpi;
    struct string_list functions; /* patterns, for pattern_matches */
    const char *profile;          /* NULL for off, "cpu", or an event as the user wrote it */
    const char *watcher; /* the socket of `threadstat run`, from THREADSTAT_WATCHER; or NULL */
};

struct settings_sources {
    char *const *environment;
    const char *config_path;  /* overrides THREADSTAT_CONFIG, if not NULL */
    const char *const *flags; /* NULL, or a value or NULL for each key */
    /*
     * Gets each mistake once, as one printable line without a newline that starts with its place.
     * Past SETTINGS_MAX_COMPLAINTS, one line stands for the rest. May be NULL.
     */
    void (*complain)(void *context, const char *message);
    void *context;
};

/*
 * Fills `settings` from flags, variables, the file and the defaults, in that order of strength. A
 * mistake costs only itself. Returns the number of mistakes, or -ENOMEM, after which `settings`
 * must not be used. Uses no malloc, stdio stream, locale or strtok, and at most 64 KB of stack.
 */
int settings_load(struct settings *settings, struct arena *arena,
                  const struct settings_sources *sources);

/*
 * Writes or reads the settings for a child, which never reads the INI file again: that may have
 * changed, or be out of its reach. To read, start from zeroed settings.
 */
void settings_pack(struct settings *settings, struct packer *packer);

/* By its name in any letter case, or NULL. */
struct event_request *settings_find_event(const struct settings *settings, const char *name);

/* Whether an event, or a definition of one, names one of PAPI's presets. */
bool settings_use_presets(const struct settings *settings);

/* Whether `include` and `exclude` choose the program with this base name. */
bool settings_choose_program(const struct settings *settings, const char *program);

/* The groups that are built in. */
struct group_info {
    const char *name;
    const char *description;
    const char *ini;
};

size_t settings_group_count(void);
const struct group_info *settings_group(size_t index);
/* By its name in any letter case, or NULL. */
const struct group_info *settings_find_group(const char *name);

/* Reads a time such as `100ms` or `1.5s`. Returns 0 or -EINVAL. */
int duration_parse(const char *text, uint64_t *duration_ns);

#endif
