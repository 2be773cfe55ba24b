#include "tools/doctor/self_test.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/array.h"
#include "tools/reader/reader.h"
#include "tools/run/job.h"

enum { PAGES = 1000, LOOP_ROUNDS = 10000000, INSTRUCTIONS = 2 * LOOP_ROUNDS };

static const char thread_name[] = "known-work";

struct probe {
    const char *subject;
    const char *collector;
    const char *engine;
    const char *event;
    const char *source;
    int64_t expected;
    int64_t slack; /* for starting the thread, and for the loop that touches the pages */
};

/* Faults in user mode, since any user may count those. */
static const struct probe probes[] = {
    {"OS columns", "inside", "auto", "minor_faults", "os", PAGES, PAGES / 20},
    {"kernel, software", "inside", "kernel", "page-faults:u", "kernel", PAGES, PAGES / 20},
    {"kernel, hardware", "inside", "kernel", "instructions", "kernel", INSTRUCTIONS,
     INSTRUCTIONS / 200},
    {"PAPI, software", "inside", "papi", "page-faults:u", "papi", PAGES, PAGES / 20},
    {"PAPI, hardware", "inside", "papi", "PAPI_TOT_INS", "papi", INSTRUCTIONS, INSTRUCTIONS / 200},
    {"watcher, software", "outside", "kernel", "page-faults:u", "kernel", PAGES, PAGES / 20},
    {"watcher, hardware", "outside", "kernel", "instructions", "kernel", INSTRUCTIONS,
     INSTRUCTIONS / 200},
};

struct result {
    const struct probe *probe;
    int64_t count; /* -1 if there is none */
    bool estimated;
    bool late;      /* the watcher opened its counters only once the thread had begun */
    char *obstacle; /* why the probe's source cannot count it here */
};

static void *work(void *pages)
{
    prctl(PR_SET_NAME, thread_name);
    for (size_t page = 0, size = (size_t)getpagesize(); page < PAGES; page++)
        ((volatile char *)pages)[page * size] = 1;
    uint64_t left = LOOP_ROUNDS;
#if defined(__x86_64__)
    __asm__ volatile("0: sub $1, %0; jnz 0b" : "+r"(left) : : "cc");
#else
    __asm__ volatile("0: sub %0, %0, #1; cbnz %0, 0b" : "+r"(left));
#endif
    return NULL;
}

int self_test_work(void)
{
    size_t size = PAGES * (size_t)getpagesize();
    void *pages = must_exist(pages_map(size));
    madvise(pages, size, MADV_NOHUGEPAGE);
    pthread_t thread;
    return pthread_create(&thread, NULL, work, pages) != 0 || pthread_join(thread, NULL) != 0;
}

static const char *note_line(void *context, const struct input_file *file, const struct json *line)
{
    (void)file;
    struct result *result = context;
    const struct probe *probe = result->probe;
    const char *obstacle = NULL;
    JSON_FOR_EACH (event, json_member(line, "events")) {
        if (strcmp(json_text(event, "source", ""), probe->source) != 0)
            obstacle = json_text(event, "missing", "another source counts this event here");
    }
    if (strcmp(json_text(line, "name", ""), thread_name) == 0) {
        result->count = json_whole(json_member(line, "counts"), probe->event, -1);
        result->estimated = json_member(json_member(line, "estimated"), probe->event) != NULL;
        result->late = json_member(line, "late") != NULL;
        obstacle = json_text(json_member(line, "missing"), probe->event, NULL);
    }
    if (obstacle && !result->obstacle)
        result->obstacle = must_copy(obstacle);
    return NULL;
}

/* Returns false if the work did not run to its end. */
static bool measure(struct result *result, char **command)
{
    struct job job = {.command = command, .is_trial = true};
    choices_set(&job.choices, "collector", result->probe->collector);
    choices_set(&job.choices, "engine", result->probe->engine);
    choices_set(&job.choices, "events", result->probe->event);
    choices_set(&job.choices, "output", "none");
    struct reader reader = {.on_line = note_line, .context = result};
    bool ran = job_prepare(&job) == 0 && job_run(&job) == 0 && job.child.wait_status == 0 &&
               reader_add(&reader, job.directory, "") == 0 && reader_read(&reader) == 0;
    reader_release(&reader);
    job_release(&job);
    return ran;
}

static void judge(struct checkup *checkup, const struct result *result)
{
    const struct probe *probe = result->probe;
    int64_t excess = result->count - probe->expected;
    if (result->obstacle)
        checkup_say(checkup, VERDICT_NOTE, probe->subject, "not tested: %s", result->obstacle);
    else if (result->count < 0)
        checkup_say(checkup, VERDICT_FAILED, probe->subject, "the thread left no count");
    else if (result->late)
        checkup_say(checkup, VERDICT_NOTE, probe->subject,
                    "this kernel does not report an ended thread's counts, so each thread is "
                    "counted only from when it is noticed");
    else if (result->estimated)
        checkup_say(
            checkup, VERDICT_NOTE, probe->subject,
            "not tested: the count is an estimate, for want of a free counter or of permission");
    else
        checkup_say(checkup, excess >= 0 && excess <= probe->slack ? VERDICT_OK : VERDICT_FAILED,
                    probe->subject, "%s: counted %" PRId64 " for work of %" PRId64, probe->event,
                    result->count, probe->expected);
}

void checkup_self_test(struct checkup *checkup)
{
    /* The user's own settings could skip or pause the work. */
    static const char prefix[] = "THREADSTAT_";
    for (char **entry = environ; *entry;) {
        char *name = must_exist(strndup(*entry, strcspn(*entry, "=")));
        if (strncmp(name, prefix, strlen(prefix)) != 0 || !strchr(*entry, '=') ||
            unsetenv(name) != 0)
            entry++;
        free(name);
    }
    char self[] = "/proc/self/exe", subcommand[] = "doctor", option[] = "--" DOCTOR_WORKLOAD_OPTION;
    for (size_t i = 0; i < ARRAY_LENGTH(probes); i++) {
        struct result result = {.probe = &probes[i], .count = -1};
        fflush(stdout);
        bool ran = measure(&result, (char *[]){self, subcommand, option, NULL});
        if (ran)
            judge(checkup, &result);
        else
            checkup_say(checkup, VERDICT_FAILED, probes[i].subject, "the work did not run");
        free(result.obstacle);
        if (!ran)
            break;
    }
}
