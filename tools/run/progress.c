#include "tools/run/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "base/system.h"
#include "record/words.h"

struct progress progress_start(long total_runs)
{
    return (struct progress){.is_shown = isatty(STDERR_FILENO),
                             .total = total_runs,
                             .start_ns = clock_ns(CLOCK_MONOTONIC)};
}

/* The cursor is left at the start, so whatever the command prints takes the line's place. */
void progress_show_next(struct progress *progress, const char *remark)
{
    long done = progress->done++;
    if (!progress->is_shown)
        return;
    fprintf(stderr, "\033[Kthreadstat: run %ld of %ld%s", done + 1, progress->total, remark);
    if (done) {
        double each_ns = (double)(clock_ns(CLOCK_MONOTONIC) - progress->start_ns) / (double)done;
        fprintf(stderr, ", about %s to go",
                words_time(each_ns * (double)(progress->total - done)).text);
    }
    fputc('\r', stderr);
}

void progress_clear(const struct progress *progress)
{
    if (progress->is_shown)
        fputs("\033[K", stderr);
}
