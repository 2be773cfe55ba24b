/*
 * Keeping a record within `max_size`, for both collectors. Once its file is three quarters full,
 * samples come ever more rarely and finished threads are summed by role. Async-signal-safe.
 */
#ifndef THREADSTAT_RECORD_ROOM_H
#define THREADSTAT_RECORD_ROOM_H

#include "record/encode.h"
#include "record/file.h"

/*
 * Whether to write a round of samples now, on the monotonic clock. One caller at a time asks at
 * each interval. The file's `sample_gap_ns` then belongs in each sample's `interval_ns`.
 */
bool room_for_samples(struct record_file *file, uint64_t now_ns, uint64_t interval_ns);

/* The finished threads of one process that have no line yet. Zero-initialise to start. */
struct thread_sums {
    struct role_sums *roles;
};

/*
 * Writes a thread's last line, or adds it to the sums. Set `needs_own_line` if other lines speak of
 * the thread, such as samples or regions. Threads may call this at the same time.
 */
void room_write_thread(struct record_file *file, struct thread_sums *sums,
                       const struct thread_line *line, bool needs_own_line, struct text *scratch);
/* Before the process's exit line: writes what is left in the sums, and frees them. */
void room_write_sums(struct record_file *file, struct thread_sums *sums, pid_t pid,
                     struct text *scratch);

#endif
