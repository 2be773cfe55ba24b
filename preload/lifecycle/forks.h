/* Following the program through fork. */
#ifndef THREADSTAT_FORKS_H
#define THREADSTAT_FORKS_H

/*
 * Registers our fork handlers, once. They must be the first: then ours is the last to prepare, so
 * no other handler waits for a thread that waits for the state lock, and the first to run in the
 * child.
 */
void forks_watch(void);

/* The handlers, for a fork that does not run them itself. Async-signal-safe. */
void forks_prepare(void);
void forks_resume_parent(void);
void forks_resume_child(void);

/* Bracket `daemon`, whose parent exits without a word. */
void forks_daemon_begin(void);
void forks_daemon_end(void);

#endif
