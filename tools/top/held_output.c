#include "tools/top/held_output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/run/directory.h"
#include "tools/util/cli.h"

enum { STREAMS = 3 };

int held_output_start_job(struct held_output *held, struct job *job)
{
    char *path = must_format("%s/threadstat.XXXXXX", directory_for_temporaries());
    held->file = mkostemp(path, O_APPEND | O_CLOEXEC);
    int status =
        held->file < 0 || unlink(path) != 0
            ? cli_error("cannot hold the command's output in %s: %s", path, strerror(errno))
            : 0;
    free(path);
    if (status != 0)
        return status;

    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    int ours[STREAMS];
    for (int stream = 0; stream < STREAMS; stream++) {
        ours[stream] = isatty(stream) ? fcntl(stream, F_DUPFD_CLOEXEC, STREAMS) : -1;
        if (ours[stream] >= 0)
            dup2(stream == STDIN_FILENO ? nothing : held->file, stream);
    }
    status = job_start(job);
    for (int stream = 0; stream < STREAMS; stream++) {
        if (ours[stream] >= 0) {
            dup2(ours[stream], stream);
            close(ours[stream]);
        }
    }
    close(nothing);
    return status;
}

void held_output_peek(struct held_output *held)
{
    char *line = held->last_line;
    off_t room = sizeof(held->last_line) - 1;
    off_t size = lseek(held->file, 0, SEEK_END);
    ssize_t length = pread(held->file, line, (size_t)room, size > room ? size - room : 0);
    size_t end = length > 0 ? (size_t)length : 0;
    while (end && strchr("\r\n", line[end - 1]))
        end--;
    size_t start = end;
    while (start && !strchr("\r\n", line[start - 1]))
        start--;
    memmove(line, line + start, end - start);
    line[end - start] = '\0';
}

void held_output_show(struct held_output *held)
{
    char buffer[1 << 14];
    /* Not to the end, which a talkative command would push away for ever. */
    off_t size = lseek(held->file, 0, SEEK_END);
    for (ssize_t length; held->shown < size &&
                         (length = pread(held->file, buffer, sizeof(buffer), held->shown)) > 0;) {
        fwrite(buffer, 1, (size_t)length, stdout);
        held->shown += length;
    }
    fflush(stdout);
}
