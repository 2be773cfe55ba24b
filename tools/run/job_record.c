#include "tools/run/job_record.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/system.h"
#include "config/columns.h"
#include "record/encode.h"
#include "record/place.h"
#include "record/usage.h"
#include "tools/util/cli.h"

/* JSON takes up to six bytes for one. */
enum { LINE_SIZE = 8 * LONGEST_COMMAND };

static char buffer[LINE_SIZE];

void job_record_place(struct job *job, const char *path)
{
    const char *absolute = record_directory(&job->arena, path, basename(job->command[0]), job->id);
    if (!absolute)
        exit(cli_error("out of memory"));
    job->directory = absolute;
    job->directory_as_given = path ? path : absolute;
}

static void find_file(const struct job *job, const char *run_id, struct record_file *file)
{
    char host[HOST_NAME_SIZE];
    record_host_name(host);
    record_file_init(file, job->directory, run_id, host);
}

char *job_record_path(const struct job *job, const char *run_id)
{
    struct record_file file;
    find_file(job, run_id, &file);
    return must_format("%s/%s", job->directory, file.name);
}

static int append(const struct job *job, const struct text *line)
{
    struct record_file file;
    find_file(job, job->run_id, &file);
    int error = -record_file_append(&file, line);
    record_file_close(&file);
    return error;
}

uint64_t job_record_visit(const struct job *job, uint64_t offset, line_visitor *visit,
                          void *context)
{
    struct record_file file;
    struct text scratch = TEXT_IN(buffer);
    find_file(job, job->run_id, &file);
    record_file_visit(&file, &offset, &scratch, visit, context);
    return offset;
}

static struct launch launch_of(const struct job *job)
{
    return job->is_rank ? job->launch : (struct launch){-1, -1, -1};
}

int job_record_create(const struct job *job)
{
    char nothing[1];
    struct text line = TEXT_IN(nothing);
    int error = append(job, &line);
    struct launch launch = launch_of(job);
    if (!error && !job->is_trial)
        record_add_to_index(job->directory, &launch);
    return error;
}

void job_record_discard(const struct job *job)
{
    char *path = job_record_path(job, job->run_id);
    struct stat status;
    if (stat(path, &status) == 0 && status.st_size == 0)
        unlink(path);
    if (!job->settings.output)
        rmdir(job->directory);
    free(path);
}

int job_record_add_command(const struct job *job)
{
    const struct child *child = &job->child;
    bool killed = WIFSIGNALED(child->wait_status);
    char host[HOST_NAME_SIZE];
    record_host_name(host);
    struct arena arena = {0};
    struct command_line line = {
        .run = job->run_id,
        .host = host,
        .launch = launch_of(job),
        .pid = child->pid,
        .command = command_copy(&arena, job->command),
        .origin_unix_ns = child->origin_unix_ns,
        .how = killed ? ENDING_SIGNAL : ENDING_EXIT,
        .number = killed ? WTERMSIG(child->wait_status) : WEXITSTATUS(child->wait_status),
        .counts = usage_from_kernel(&child->usage),
        .columns = OS_ACCOUNTED | OS_BIT(OS_WALL_NS) | OS_BIT(OS_USER_NS) | OS_BIT(OS_SYSTEM_NS),
        .throttled_ns = job->throttled_ns,
        .unmeasured = job->program.unmeasured,
        .series = job->is_series ? job->id : NULL,
        .repeat = (uint64_t)job->runs_started,
    };
    line.counts.of[OS_WALL_NS] = child->wall_ns;
    struct text text = TEXT_IN(buffer);
    encode_command(&text, &line);
    arena_release(&arena);
    return append(job, &text);
}
