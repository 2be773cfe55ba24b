#include "tools/run/ranks.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/system.h"
#include "base/text.h"
#include "record/fields.h"
#include "record/head.h"
#include "tools/reader/reader.h"
#include "tools/run/job_record.h"
#include "tools/util/cli.h"

enum { MAX_RANKS = 1 << 24, MAX_RANKS_NAMED = 8 };

#define PATIENCE_NS (10 * NS_PER_SECOND)
/* After a failure the launcher must hear of it to end the others, or is about to kill us. */
#define HASTY_PATIENCE_NS (300 * NS_PER_MS)
#define LONGEST_NAP_NS (200 * NS_PER_MS)

struct roll {
    struct reader reader;
    bool *ended;
    size_t size; /* as the launcher says, or else up to the highest rank seen */
    size_t ended_count;
};

bool ranks_launcher_allows_one_run(void)
{
    static const char *const mpi_variables[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMI_ID",
                                                "PMIX_RANK"};
    struct launch launch;
    if (!launcher_find_rank(environ, &launch))
        return false;
    for (size_t i = 0; i < ARRAY_LENGTH(mpi_variables); i++) {
        if (getenv(mpi_variables[i]))
            return true;
    }
    /* A plain `srun -n 1` only moves a command to a compute node. */
    return launch.size != 1;
}

static void extend(struct roll *roll, size_t size)
{
    while (roll->size < size)
        *APPEND(roll->ended, roll->size) = false;
}

static bool skips_line(void *context, const struct input_file *file, const char *text,
                       size_t length)
{
    (void)context, (void)file;
    enum line_type type = head_type(text, length);
    return type != LINE_PROCESS && type != LINE_COMMAND && type != LINE_UNKNOWN;
}

static const char *note_line(void *context, const struct input_file *file, const struct json *line)
{
    (void)file;
    struct roll *roll = context;
    int64_t rank = json_whole(line, FIELD_RANK, -1);
    if (rank < 0 || rank >= MAX_RANKS)
        return NULL;
    extend(roll, (size_t)rank + 1);
    if (line_type_named(json_text(line, FIELD_TYPE, "")) == LINE_COMMAND && !roll->ended[rank]) {
        roll->ended[rank] = true;
        roll->ended_count++;
    }
    return NULL;
}

/* Reads what a file, or a directory's files whose names start with `prefix`, have gained. */
static bool update(struct roll *roll, const char *path, const char *prefix)
{
    roll->reader.on_line = note_line;
    roll->reader.skips = skips_line;
    roll->reader.context = roll;
    roll->reader.quiet = roll->reader.following = true;
    return reader_add(&roll->reader, path, prefix) == 0 && reader_read(&roll->reader) == 0;
}

static void release(struct roll *roll)
{
    reader_release(&roll->reader);
    free(roll->ended);
}

bool ranks_has_ended(const struct job *job, const char *run_id)
{
    /* Only this host's file: thousands of ranks ask this at once. */
    char *path = job_record_path(job, run_id);
    struct roll roll = {0};
    bool ended = access(path, R_OK) == 0 && update(&roll, path, "") &&
                 (size_t)job->launch.rank < roll.size && roll.ended[job->launch.rank];
    release(&roll);
    free(path);
    return ended;
}

static uint64_t longer_nap(uint64_t nap_ns)
{
    return nap_ns < LONGEST_NAP_NS ? nap_ns + nap_ns / 2 : nap_ns;
}

bool ranks_wait_while(bool (*holds)(const struct job *job), const struct job *job)
{
    uint64_t began_ns = clock_ns(CLOCK_MONOTONIC);
    for (uint64_t nap_ns = NS_PER_MS; holds(job); nap_ns = longer_nap(nap_ns)) {
        if (clock_ns(CLOCK_MONOTONIC) - began_ns > PATIENCE_NS)
            return false;
        /* Signals stay pending, for the command. */
        struct timespec nap = timespec_from_ns(nap_ns);
        nanosleep(&nap, NULL);
    }
    return true;
}

static void name_laggards(const struct roll *roll, const struct job *job)
{
    char buffer[128];
    struct text list = TEXT_IN(buffer);
    size_t named = 0;
    for (size_t rank = 0; rank < roll->size && named < MAX_RANKS_NAMED; rank++) {
        if (!roll->ended[rank]) {
            text_add(&list, named++ ? ", " : "");
            text_add_unsigned(&list, rank);
        }
    }
    size_t lagging = roll->size - roll->ended_count;
    cli_warn("%zu of %zu ranks have not ended, or do not share this directory: %s%s. The table may "
             "lack their counts%s",
             lagging, roll->size, buffer, lagging > named ? ", ..." : "",
             job->temporary ? "" : "; run `threadstat report` later");
}

void ranks_wait_for_others(const struct job *job)
{
    struct roll roll = {0};
    if (job->launch.size > 0 && job->launch.size <= MAX_RANKS)
        extend(&roll, (size_t)job->launch.size);
    char *prefix = must_format("%s.", job->run_id);
    uint64_t progress_ns = clock_ns(CLOCK_MONOTONIC);
    size_t ended_before = 0;
    for (uint64_t nap_ns = NS_PER_MS;
         update(&roll, job->directory, prefix) && roll.ended_count < roll.size;
         nap_ns = longer_nap(nap_ns)) {
        bool hasty = job->child.wait_status != 0 || signals_request_to_end();
        uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        if (roll.ended_count > ended_before && !hasty)
            progress_ns = now_ns;
        ended_before = roll.ended_count;
        if (now_ns - progress_ns > (hasty ? HASTY_PATIENCE_NS : PATIENCE_NS)) {
            name_laggards(&roll, job);
            break;
        }
        signals_sleep(nap_ns);
    }
    free(prefix);
    release(&roll);
}
