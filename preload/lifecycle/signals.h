/*
 * Catching the signals that would kill the program, while it sees only its own settings. Whatever
 * it leaves at the default has our handler, which ends the record and lets the signal kill.
 * Async-signal-safe.
 */
#ifndef THREADSTAT_SIGNALS_H
#define THREADSTAT_SIGNALS_H

#include <signal.h>
#include <stdbool.h>

/* Again in a forked child, which may be the first process of a container, or that one's child. */
void signals_watch(void);
void signals_stop_watching(void);
bool signals_watches(int number);

/* Before `abort`, which kills whatever the action is. */
void signals_note_abort(void);
/*
 * Without us, `kill` would not return from a fatal signal that another thread takes. Ask before the
 * call: afterwards that thread may have ended the record already.
 */
bool signals_would_kill_us(pid_t target, int number);
void signals_await_death(void);

/* For the interposers, after the real call: turns what it returned into what the program set. */
void signals_disguise_action(int number, struct sigaction *action);
sighandler_t signals_disguise_handler(int number, sighandler_t handler);
/* Whether `action`, which the program is setting, calls for `signals_note_change` afterwards. */
bool signals_concern_us(int number, const struct sigaction *action);
void signals_note_change(int number);

#endif
