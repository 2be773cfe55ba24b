/* The end of a program: its live threads, its exit line and its table. Async-signal-safe. */
#ifndef THREADSTAT_ENDING_H
#define THREADSTAT_ENDING_H

#include <stdbool.h>
#include <stdint.h>

enum ending_kind { ENDING_EXIT, ENDING_SIGNAL, ENDING_EXEC };

struct ending {
    enum ending_kind kind;
    int number;      /* the status or the signal */
    bool orderly;    /* through `exit`, and so not from a signal handler */
    bool continues;  /* the next program of this process prints the table */
    uint64_t offset; /* set to where its lines start in the record */
};

/* Registers for `exit` and `quick_exit`. */
void ending_watch(void);
void ending_note_quick_exit(int status);

/* Only the first call in a process does anything; the others wait for it. */
void ending_write_final(enum ending_kind kind, int number);

/* With the gate alone. Returns whether there was a running process to end. */
bool ending_write(struct ending *ending);
/* With the gate alone: the program goes on after all. */
void ending_retract(const struct ending *ending);

#endif
