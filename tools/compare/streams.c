#include "tools/compare/streams.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/run/directory.h"
#include "tools/util/cli.h"

enum { MOST_ERROR_BYTES = 2000 };

static int copy_of(int descriptor)
{
    return fcntl(descriptor, F_DUPFD_CLOEXEC, STANDARD_STREAMS);
}

static int open_error_file(void)
{
    char *path = must_format("%s/threadstat.XXXXXX", directory_for_temporaries());
    int file = mkostemp(path, O_APPEND | O_CLOEXEC);
    if (file >= 0)
        unlink(path);
    free(path);
    return file;
}

bool streams_open(struct streams *streams, bool shows_output)
{
    struct stat input;
    bool reads_file = fstat(STDIN_FILENO, &input) == 0 && S_ISREG(input.st_mode);
    *streams = (struct streams){.input_start = reads_file ? lseek(STDIN_FILENO, 0, SEEK_CUR) : -1,
                                .keeps_errors = !shows_output};
    /* A stream that we were started without must not be taken by one of the files below. */
    for (int stream = 0; stream < STANDARD_STREAMS; stream++) {
        if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
            return !cli_error("cannot open /dev/null: %s", strerror(errno));
    }
    int *theirs = streams->theirs;
    theirs[STDIN_FILENO] =
        reads_file ? copy_of(STDIN_FILENO) : open("/dev/null", O_RDONLY | O_CLOEXEC);
    theirs[STDOUT_FILENO] =
        shows_output ? copy_of(STDERR_FILENO) : open("/dev/null", O_WRONLY | O_CLOEXEC);
    theirs[STDERR_FILENO] = shows_output ? copy_of(STDERR_FILENO) : open_error_file();
    for (int stream = 0; stream < STANDARD_STREAMS; stream++) {
        if (theirs[stream] < 0 || (streams->ours[stream] = copy_of(stream)) < 0)
            return !cli_error("cannot redirect the commands' streams: %s", strerror(errno));
    }
    return true;
}

void streams_close(struct streams *streams)
{
    for (int stream = 0; stream < STANDARD_STREAMS; stream++) {
        close(streams->ours[stream]);
        close(streams->theirs[stream]);
    }
}

void streams_hand_over(const struct streams *streams)
{
    if (streams->input_start >= 0)
        lseek(streams->theirs[STDIN_FILENO], streams->input_start, SEEK_SET);
    if (streams->keeps_errors && ftruncate(streams->theirs[STDERR_FILENO], 0) != 0)
        cli_warn("cannot empty the file of the commands' errors: %s", strerror(errno));
    for (int stream = 0; stream < STANDARD_STREAMS; stream++)
        dup2(streams->theirs[stream], stream);
}

void streams_take_back(const struct streams *streams)
{
    for (int stream = 0; stream < STANDARD_STREAMS; stream++)
        dup2(streams->ours[stream], stream);
}

void streams_show_errors(const struct streams *streams)
{
    if (!streams->keeps_errors)
        return;
    int file = streams->theirs[STDERR_FILENO];
    off_t size = lseek(file, 0, SEEK_END);
    char tail[MOST_ERROR_BYTES + 1] = "";
    if (pread(file, tail, MOST_ERROR_BYTES,
              size > MOST_ERROR_BYTES ? size - MOST_ERROR_BYTES : 0) <= 0)
        return;
    char *rest = NULL;
    for (char *line = strtok_r(tail, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        char *printable = printable_copy(line);
        fprintf(stderr, "%s\n", printable);
        free(printable);
    }
}
