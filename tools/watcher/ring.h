/* The ring buffer through which a perf event hands us its records. */
#ifndef THREADSTAT_WATCHER_RING_H
#define THREADSTAT_WATCHER_RING_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>

/* Unmapped when zeroed. */
struct ring {
    struct perf_event_mmap_page *control;
    size_t size; /* of the data */
};

/*
 * `size` is a power of two. A user may lock only so much memory, so the ring may be smaller.
 * Returns 0 or -errno.
 */
int ring_map(struct ring *ring, int fd, size_t size);
void ring_unmap(struct ring *ring);

/* Gets a record in one piece, valid during the call. Returns false to leave it in the ring. */
typedef bool ring_visitor(void *context, const struct perf_event_header *record);

/*
 * Takes records until the visitor declines one. Returns false if the ring was full, so that some
 * may be lost: the kernel itself says so only when it next has one to write.
 */
bool ring_read(struct ring *ring, ring_visitor *visit, void *context);

#endif
