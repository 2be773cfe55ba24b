/* A thread's `region` lines, for a feature's `write_thread`. */
#ifndef THREADSTAT_REGION_LINES_H
#define THREADSTAT_REGION_LINES_H

#include "preload/regions/counter_view.h"
#include "record/encode.h"

struct region_writer {
    const struct thread *thread;
    const struct thread_sink *sink;
    const struct counter_view *view;
    struct view_moment now;
    struct reading *whole; /* what the thread itself has counted */
    struct text lines;
};

/* Calls `add_regions` with a writer, unless nothing is being written yet. */
void region_lines_write(const struct thread *thread, const struct thread_sink *sink,
                        const struct counter_view *view,
                        void (*add_regions)(struct region_writer *writer));

/*
 * Completes the line from `counts` and from `wait`, which may be NULL, and adds it to the record
 * and the exit table. `identity` tells regions of the same name apart there. Changes both readings.
 */
void region_lines_add(struct region_writer *writer, struct region_line line, const void *identity,
                      struct reading *counts, struct reading *wait);

/* Adds a line that has real time alone, to the record only. */
void region_lines_add_timed(struct region_writer *writer, struct region_line line,
                            uint64_t wall_ns);

/* What the thread's own line will hold, as of `thread->latest`. */
void thread_counts_so_far(const struct thread *thread, struct reading *counts);

/* For a feature's `describe_thread`. */
static inline void thread_line_add_extra(struct thread_line *line, enum os_column column,
                                         struct value value)
{
    line->extra[line->extra_count++] = (struct extra_count){column, value};
}

#endif
