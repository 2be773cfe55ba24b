/*
 * threadstat's optional API, for C and C++. It needs no linking. Without libthreadstat.so in the
 * process, each call does nothing and returns THREADSTAT_ERROR_INACTIVE. See docs/api.md.
 *
 * Other languages can call the same functions in the preloaded library, or link with
 *     cc -c -fPIC -DTHREADSTAT_EXTERN -x c threadstat.h -o threadstat.o
 */
#ifndef THREADSTAT_H
#define THREADSTAT_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifdef THREADSTAT_EXTERN
#define THREADSTAT_API __attribute__((visibility("default")))
#else
#define THREADSTAT_API static __inline__ __attribute__((unused))
#endif

/* Unless it says otherwise, a function returns one of these. None changes errno. */
enum threadstat_error {
    THREADSTAT_OK = 0,
    THREADSTAT_ERROR_INACTIVE = -1,
    THREADSTAT_ERROR_ARGUMENT = -2,
    THREADSTAT_ERROR_NOT_COUNTED = -3,
    THREADSTAT_ERROR_MISSING = -4,
    THREADSTAT_ERROR_MISMATCH = -5,
    THREADSTAT_ERROR_STATE = -6,
    THREADSTAT_ERROR_THREAD = -7,
    THREADSTAT_ERROR_LIMIT = -8,
    THREADSTAT_ERROR_MEMORY = -9,
    THREADSTAT_ERROR_BUSY = -10
};

enum threadstat_limit {
    THREADSTAT_MAX_NAME_LENGTH = 255,
    THREADSTAT_MAX_DEPTH = 64,
    THREADSTAT_MAX_REGIONS = 10000, /* different paths in one thread */
    THREADSTAT_MAX_SETS = 65535,
    THREADSTAT_MAX_SET_LENGTH = 64
};

/* The bits of a set's state. */
enum threadstat_state {
    THREADSTAT_STOPPED = 1,
    THREADSTAT_RUNNING = 2,
    THREADSTAT_PAUSED = 4,     /* running, in a thread that is paused */
    THREADSTAT_MULTIPLEXED = 8 /* some of its values are scaled estimates */
};

/* Stands in place of a count that is missing. */
#define THREADSTAT_MISSING INT64_MIN

/* A handle. 0 is no set. */
typedef int threadstat_set;

struct threadstat_value {
    const char *name;
    int id;
    int error;
    int64_t raw;
    int64_t scaled;
    uint64_t enabled_ns;
    uint64_t running_ns;
};

struct threadstat_reading {
    uint64_t time_ns;    /* on CLOCK_MONOTONIC */
    uint64_t enabled_ns; /* with `running_ns`, of the event that was counted least */
    uint64_t running_ns;
    size_t length;
    struct threadstat_value values[THREADSTAT_MAX_SET_LENGTH];
};

struct threadstat_rate {
    uint64_t real_ns;
    uint64_t cpu_ns;
    int64_t count;
    double rate;
    int estimated;
};

/* 1 if the calling thread is being counted, else 0. */
THREADSTAT_API int threadstat_active(void);
/* How many general counters the PMU has, or an error. */
THREADSTAT_API int threadstat_hardware_counters(void);
THREADSTAT_API const char *threadstat_strerror(int error);
/* The calling thread's latest error in full, with the remedy. Valid until its next call. */
THREADSTAT_API const char *threadstat_last_error(void);

/* Regions nest, and belong to the calling thread. The name is copied. */
THREADSTAT_API int threadstat_region_begin(const char *name);
THREADSTAT_API int threadstat_region_end(const char *name);

/* Leaves what lies between out of the calling thread's totals, regions, sets and rates. */
THREADSTAT_API int threadstat_pause(void);
THREADSTAT_API int threadstat_resume(void);

/* `events` names events of the run or OS columns, separated by commas or white space. */
THREADSTAT_API int threadstat_set_create(threadstat_set *set, const char *events);
/* The copy has the same events, state and values, and is independent from then on. */
THREADSTAT_API int threadstat_set_clone(threadstat_set set, threadstat_set *copy);
THREADSTAT_API int threadstat_set_destroy(threadstat_set set);
/* These two return the number of events and the state's bits, or an error. */
THREADSTAT_API int threadstat_set_length(threadstat_set set);
THREADSTAT_API int threadstat_set_state(threadstat_set set);
/* Counts the calling thread, from zero or from the values written since the last stop. */
THREADSTAT_API int threadstat_set_start(threadstat_set set);
/* `values` has an element for each event. Here alone it may be NULL. */
THREADSTAT_API int threadstat_set_stop(threadstat_set set, int64_t *values);
THREADSTAT_API int threadstat_set_read(threadstat_set set, int64_t *values);
THREADSTAT_API int threadstat_set_read_timed(threadstat_set set, int64_t *values,
                                             uint64_t *time_ns);
THREADSTAT_API int threadstat_set_read_reset(threadstat_set set, int64_t *values);
/* Adds the counts to `values`, and resets. */
THREADSTAT_API int threadstat_set_accumulate(threadstat_set set, int64_t *values);
THREADSTAT_API int threadstat_set_reset(threadstat_set set);
THREADSTAT_API int threadstat_set_write(threadstat_set set, const int64_t *values);
THREADSTAT_API int threadstat_set_reading(threadstat_set set, struct threadstat_reading *reading);

/* An event's id, which is the same in all sets of the run, or an error. */
THREADSTAT_API int threadstat_event_id(const char *name);
/* These three return NULL if the reading has no such value. */
THREADSTAT_API const struct threadstat_value *
threadstat_value_at(const struct threadstat_reading *reading, size_t position);
THREADSTAT_API const struct threadstat_value *
threadstat_value_by_id(const struct threadstat_reading *reading, int id);
THREADSTAT_API const struct threadstat_value *
threadstat_value_by_name(const struct threadstat_reading *reading, const char *name);

/* Rates since this thread last called the same function. The first call starts, and gives zeros. */
THREADSTAT_API int threadstat_ipc(struct threadstat_rate *rate);
/* Millions for each second of CPU time. With a NULL `event`, of PAPI_FP_OPS and PAPI_FP_INS. */
THREADSTAT_API int threadstat_mflops(const char *event, struct threadstat_rate *rate);
THREADSTAT_API int threadstat_mflips(const char *event, struct threadstat_rate *rate);

/* All that follows is private. */

/* Programs are compiled against this layout, so a change needs a new version. */
#define THREADSTAT_TABLE_VERSION_ 1
struct threadstat_table_ {
    int (*active)(void);
    int (*hardware_counters)(void);
    const char *(*last_error)(void);
    int (*region_begin)(const char *);
    int (*region_end)(const char *);
    int (*pause)(void);
    int (*resume)(void);
    int (*set_create)(threadstat_set *, const char *);
    int (*set_clone)(threadstat_set, threadstat_set *);
    int (*set_destroy)(threadstat_set);
    int (*set_length)(threadstat_set);
    int (*set_state)(threadstat_set);
    int (*set_start)(threadstat_set);
    int (*set_stop)(threadstat_set, int64_t *);
    int (*set_read)(threadstat_set, int64_t *);
    int (*set_read_timed)(threadstat_set, int64_t *, uint64_t *);
    int (*set_read_reset)(threadstat_set, int64_t *);
    int (*set_accumulate)(threadstat_set, int64_t *);
    int (*set_reset)(threadstat_set);
    int (*set_write)(threadstat_set, const int64_t *);
    int (*set_reading)(threadstat_set, struct threadstat_reading *);
    int (*event_id)(const char *);
    int (*ipc)(struct threadstat_rate *);
    int (*mflops)(const char *, struct threadstat_rate *);
    int (*mflips)(const char *, struct threadstat_rate *);
};

#if defined(__linux__) && defined(__LP64__)
/*
 * The library carries an ELF note that points to its table. A weak reference would be simpler, but
 * linkers resolve those to null in some executables; and dlsym needs -ldl before glibc 2.34. The
 * loader's structures are declared here because <link.h> needs _GNU_SOURCE, and brings many macros.
 */
struct threadstat_segment_ {
    uint32_t type, flags;
    uint64_t offset, address, physical_address, file_size, size, alignment;
};

struct threadstat_module_ {
    uintptr_t base;
    const char *name;
    const struct threadstat_segment_ *segments;
    uint16_t segment_count;
};

struct threadstat_note_ {
    uint32_t name_size, content_size, type;
    char name[12];
    int32_t distance; /* from this note to the table */
};

int threadstat_visit_modules_(int (*visit)(struct threadstat_module_ *, size_t, void *),
                              void *found) __asm__("dl_iterate_phdr");

/* Shared by the files of one program or library: 0 at first, then 1 or the table's address. */
extern uintptr_t threadstat_found_1_;
__attribute__((weak, visibility("hidden"))) uintptr_t threadstat_found_1_;

static __inline__ int threadstat_search_(struct threadstat_module_ *module, size_t size,
                                         void *found)
{
    const struct threadstat_segment_ *segment = module->segments;
    (void)size;
    for (; segment != module->segments + module->segment_count; segment++) {
        uintptr_t at = module->base + segment->address;
        uintptr_t end = segment->type == 4 && segment->alignment == 4 ? at + segment->size : at;
        while (at + sizeof(struct threadstat_note_) <= end) {
            const struct threadstat_note_ *note = (const struct threadstat_note_ *)at;
            if (note->type == THREADSTAT_TABLE_VERSION_ && note->name_size == 11 &&
                memcmp(note->name, "threadstat", 11) == 0) {
                *(uintptr_t *)found = at + (uintptr_t)(intptr_t)note->distance;
                return 1;
            }
            at += 12 + (note->name_size + 3UL) / 4 * 4 + (note->content_size + 3UL) / 4 * 4;
        }
    }
    return 0;
}

static __attribute__((noinline, cold, unused)) uintptr_t threadstat_find_(void)
{
    uintptr_t found = 1;
    threadstat_visit_modules_(threadstat_search_, &found);
    __atomic_store_n(&threadstat_found_1_, found, __ATOMIC_RELAXED);
    return found;
}

static __inline__ const struct threadstat_table_ *threadstat_library_(void)
{
    uintptr_t found = __atomic_load_n(&threadstat_found_1_, __ATOMIC_RELAXED);
    found = found ? found : threadstat_find_();
    return found == 1 ? NULL : (const struct threadstat_table_ *)found;
}
#else
static __inline__ const struct threadstat_table_ *threadstat_library_(void)
{
    return NULL;
}
#endif

#define THREADSTAT_FORWARD_(call)                                    \
    const struct threadstat_table_ *library = threadstat_library_(); \
    return library ? library->call : THREADSTAT_ERROR_INACTIVE

THREADSTAT_API int threadstat_active(void)
{
    const struct threadstat_table_ *library = threadstat_library_();
    return library ? library->active() : 0;
}

THREADSTAT_API const char *threadstat_strerror(int error)
{
    static const char messages[][76] = {
        "no error",
        "threadstat is not counting this thread; use `threadstat run` or LD_PRELOAD",
        "an argument is null, empty or no set",
        "the run does not count this event; add it to `events`",
        "the count is missing",
        "the name is not that of the innermost open region",
        "the set or the thread is in the wrong state for this call",
        "the set is running in another thread",
        "a limit of threadstat's is reached",
        "out of memory",
        "called from a signal handler that interrupted another call"};
    return error <= 0 && error >= THREADSTAT_ERROR_BUSY ? messages[-error] : "unknown error";
}

THREADSTAT_API const char *threadstat_last_error(void)
{
    const struct threadstat_table_ *library = threadstat_library_();
    return library ? library->last_error() : threadstat_strerror(THREADSTAT_ERROR_INACTIVE);
}

THREADSTAT_API const struct threadstat_value *
threadstat_value_at(const struct threadstat_reading *reading, size_t position)
{
    return reading && position < reading->length ? &reading->values[position] : NULL;
}

THREADSTAT_API const struct threadstat_value *
threadstat_value_by_id(const struct threadstat_reading *reading, int id)
{
    size_t position = 0;
    while (threadstat_value_at(reading, position) && reading->values[position].id != id)
        position++;
    return threadstat_value_at(reading, position);
}

THREADSTAT_API const struct threadstat_value *
threadstat_value_by_name(const struct threadstat_reading *reading, const char *name)
{
    return threadstat_value_by_id(reading, threadstat_event_id(name));
}

/* clang-format off */
THREADSTAT_API int threadstat_hardware_counters(void)
{ THREADSTAT_FORWARD_(hardware_counters()); }
THREADSTAT_API int threadstat_region_begin(const char *name)
{ THREADSTAT_FORWARD_(region_begin(name)); }
THREADSTAT_API int threadstat_region_end(const char *name)
{ THREADSTAT_FORWARD_(region_end(name)); }
THREADSTAT_API int threadstat_pause(void)
{ THREADSTAT_FORWARD_(pause()); }
THREADSTAT_API int threadstat_resume(void)
{ THREADSTAT_FORWARD_(resume()); }
THREADSTAT_API int threadstat_set_create(threadstat_set *set, const char *events)
{ if (set) *set = 0; { THREADSTAT_FORWARD_(set_create(set, events)); } }
THREADSTAT_API int threadstat_set_clone(threadstat_set set, threadstat_set *copy)
{ if (copy) *copy = 0; { THREADSTAT_FORWARD_(set_clone(set, copy)); } }
THREADSTAT_API int threadstat_set_destroy(threadstat_set set)
{ THREADSTAT_FORWARD_(set_destroy(set)); }
THREADSTAT_API int threadstat_set_length(threadstat_set set)
{ THREADSTAT_FORWARD_(set_length(set)); }
THREADSTAT_API int threadstat_set_state(threadstat_set set)
{ THREADSTAT_FORWARD_(set_state(set)); }
THREADSTAT_API int threadstat_set_start(threadstat_set set)
{ THREADSTAT_FORWARD_(set_start(set)); }
THREADSTAT_API int threadstat_set_stop(threadstat_set set, int64_t *values)
{ THREADSTAT_FORWARD_(set_stop(set, values)); }
THREADSTAT_API int threadstat_set_read(threadstat_set set, int64_t *values)
{ THREADSTAT_FORWARD_(set_read(set, values)); }
THREADSTAT_API int threadstat_set_read_timed(threadstat_set set, int64_t *values, uint64_t *time_ns)
{ if (time_ns) *time_ns = 0; { THREADSTAT_FORWARD_(set_read_timed(set, values, time_ns)); } }
THREADSTAT_API int threadstat_set_read_reset(threadstat_set set, int64_t *values)
{ THREADSTAT_FORWARD_(set_read_reset(set, values)); }
THREADSTAT_API int threadstat_set_accumulate(threadstat_set set, int64_t *values)
{ THREADSTAT_FORWARD_(set_accumulate(set, values)); }
THREADSTAT_API int threadstat_set_reset(threadstat_set set)
{ THREADSTAT_FORWARD_(set_reset(set)); }
THREADSTAT_API int threadstat_set_write(threadstat_set set, const int64_t *values)
{ THREADSTAT_FORWARD_(set_write(set, values)); }
THREADSTAT_API int threadstat_set_reading(threadstat_set set, struct threadstat_reading *reading)
{ if (reading) memset(reading, 0, offsetof(struct threadstat_reading, values));
  { THREADSTAT_FORWARD_(set_reading(set, reading)); } }
THREADSTAT_API int threadstat_event_id(const char *name)
{ THREADSTAT_FORWARD_(event_id(name)); }
THREADSTAT_API int threadstat_ipc(struct threadstat_rate *rate)
{ if (rate) memset(rate, 0, sizeof(*rate)); { THREADSTAT_FORWARD_(ipc(rate)); } }
THREADSTAT_API int threadstat_mflops(const char *event, struct threadstat_rate *rate)
{ if (rate) memset(rate, 0, sizeof(*rate)); { THREADSTAT_FORWARD_(mflops(event, rate)); } }
THREADSTAT_API int threadstat_mflips(const char *event, struct threadstat_rate *rate)
{ if (rate) memset(rate, 0, sizeof(*rate)); { THREADSTAT_FORWARD_(mflips(event, rate)); } }
/* clang-format on */

#undef THREADSTAT_FORWARD_

#ifdef __cplusplus
}

/* A region that lasts as long as its scope. `name` must last as long. */
class threadstat_region
{
  public:
    explicit threadstat_region(const char *name) : name_(name)
    {
        threadstat_region_begin(name);
    }
    ~threadstat_region()
    {
        threadstat_region_end(name_);
    }

  private:
    threadstat_region(const threadstat_region &);
    threadstat_region &operator=(const threadstat_region &);
    const char *name_;
};
#endif

#endif
