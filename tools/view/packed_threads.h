/* Finished threads in a fraction of the memory of their rows, for a list of them all. */
#ifndef THREADSTAT_PACKED_THREADS_H
#define THREADSTAT_PACKED_THREADS_H

#include "tools/model/model.h"
#include "tools/util/ranking.h"

/* Zero-initialise to start. */
struct packed_threads {
    struct ranked *items; /* the keys are the caller's */
    size_t count;
    struct arena arena;
    struct counts unpacked;
};

/* Keeps what a row shows: the label, role, image, tid, times, counts and `incomplete`. */
void packed_threads_add(struct packed_threads *threads, const struct thread *thread);
/* Its counts are valid until the next call. */
struct thread packed_threads_get(struct packed_threads *threads, size_t index,
                                 const struct model *model);
/* Only the label, image and tid. */
struct thread packed_thread_identity(const void *item, const struct model *model);
void packed_threads_release(struct packed_threads *threads);

#endif
