/* A line that counts the runs of a series, if standard error is a terminal. */
#ifndef THREADSTAT_RUN_PROGRESS_H
#define THREADSTAT_RUN_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

struct progress {
    bool is_shown;
    long done, total;
    uint64_t start_ns;
};

struct progress progress_start(long total_runs);
/* Call it before each run. `remark` follows the run's number. */
void progress_show_next(struct progress *progress, const char *remark);
void progress_clear(const struct progress *progress);

#endif
