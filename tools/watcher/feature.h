/* Something that the watcher does for the threads of both collectors. Each is a row in features.c.
 */
#ifndef THREADSTAT_WATCHER_FEATURE_H
#define THREADSTAT_WATCHER_FEATURE_H

#include "tools/watcher/watch.h"

/* No two calls overlap, though they come from two threads. Any but `start` may be NULL. */
struct watch_feature {
    /* Before the command starts. Returns the feature's state, or NULL if it is not wanted. */
    void *(*start)(struct watch *watch);
    /*
     * The moment to open events that descendants inherit. Under `run` it comes once, with `tid` 0:
     * the caller is about to start the command, so they want `enable_on_exec`. Under `attach` it
     * comes for each thread that is there already.
     */
    void (*cover)(void *state, pid_t pid, pid_t tid);
    /* Called each time that the watcher wakes. Returns when it wants to be called next, or NEVER.
     */
    uint64_t (*work)(void *state, uint64_t now_ns);
    /* The watcher is about to forget the thread. */
    void (*end_thread)(void *state, struct watched_thread *thread);
    /* After the last `end_thread`. Writes the last lines, and frees the state. */
    void (*finish)(void *state);
};

#endif
