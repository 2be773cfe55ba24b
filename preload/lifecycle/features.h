/*
 * The one way from the lifecycle to the features: samples, regions, OpenMP and so on. A feature is
 * a directory that defines a `struct feature`, and a row in preload/feature_table.c.
 */
#ifndef THREADSTAT_FEATURES_H
#define THREADSTAT_FEATURES_H

#include "base/text.h"
#include "preload/state/accounts.h"
#include "preload/state/thread.h"
#include "record/encode.h"
#include "record/exit_totals.h"

/* Where a thread's last counts go, besides the record. */
struct thread_sink {
    struct text *scratch;
    struct balance *balance;
    struct exit_totals *totals; /* may be NULL */
};

/*
 * Any of the functions may be NULL. They run under the state lock and must be async-signal-safe,
 * unless they say otherwise. A `signal_mask` is the one that the caller will go on with, and may be
 * changed.
 */
struct feature {
    /* Each thread has so many zeroed bytes for the feature, at `feature_state`. */
    size_t thread_state_size;

    /* Before the main thread begins. Also in a program that `include` or `exclude` leaves out. */
    void (*start_process)(uint64_t *signal_mask);
    /* In a forked child, once its thread has begun. Its thread-locals are still the parent's. */
    void (*become_child)(void);
    /* Before an exec or a spawn, with or without the lock. It may be in a child of vfork. */
    void (*prepare_exec)(bool keeps_shim, uint64_t *signal_mask);
    /* Before the process's last lines, or as its last thread leaves. Without the lock. */
    void (*end_process)(void);
    /* The exec for which the process was ended has failed. Without the lock. */
    void (*resume_process)(void);

    /* By the creator, without the lock. */
    void (*create_thread)(struct thread *thread);
    /* By the thread itself, before it is counted. A main thread's `signal_mask` is NULL. */
    void (*start_thread)(struct thread *thread, uint64_t *signal_mask);
    /* By any thread, when `delay` has ended and `thread->baseline` has just been read. */
    void (*restart_thread)(struct thread *thread);
    /*
     * By any thread, on a workspace: writes the lines that come before the thread's own, as of
     * `thread->latest`. It changes nothing, since a failed exec takes the lines back.
     */
    void (*write_thread)(const struct thread *thread, const struct thread_sink *sink);
    /* Adds the feature's own columns to a thread's line or sample, as of the raw `latest`. */
    void (*describe_thread)(const struct thread *thread, struct thread_line *line);
    /* By the thread itself, after its last line. */
    void (*end_thread)(struct thread *thread);

    /* These three run without the lock. The first returns true if the signal was the feature's. */
    bool (*take_signal)(int number);
    /* The program has set a handler of its own. */
    void (*note_handler)(int number);
    /* The process may be about to die without passing through any hook. */
    void (*checkpoint)(void);

    size_t thread_state_offset; /* set by `features_lay_out_states` */
};

/* Ends with NULL. */
extern struct feature *const feature_table[];

static inline void *feature_state(const struct feature *feature, const struct thread *thread)
{
    return thread->feature_states + feature->thread_state_offset;
}

/* Returns the size of all the features' states in one thread. */
size_t features_lay_out_states(void);

/* Each calls that function of every feature, in the order of the table. */
void features_start_process(uint64_t *signal_mask);
void features_become_child(void);
void features_prepare_exec(bool keeps_shim, uint64_t *signal_mask);
void features_end_process(void);
void features_resume_process(void);
void features_create_thread(struct thread *thread);
void features_start_thread(struct thread *thread, uint64_t *signal_mask);
void features_restart_thread(struct thread *thread);
void features_write_thread(const struct thread *thread, const struct thread_sink *sink);
void features_describe_thread(const struct thread *thread, struct thread_line *line);
void features_end_thread(struct thread *thread);
bool features_take_signal(int number);
void features_note_handler(int number);
void features_checkpoint(void);

#endif
