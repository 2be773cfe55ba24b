/* The standard streams of the commands that are timed. */
#ifndef THREADSTAT_COMPARE_STREAMS_H
#define THREADSTAT_COMPARE_STREAMS_H

#include <stdbool.h>
#include <sys/types.h>

enum { STANDARD_STREAMS = 3 };

/*
 * Each run reads the same input: ours if that is a file, or else nothing. Unless the output is
 * shown, it is thrown away, and the errors are kept until the next run.
 */
struct streams {
    int ours[STANDARD_STREAMS];
    int theirs[STANDARD_STREAMS];
    off_t input_start; /* or -1 */
    bool keeps_errors;
};

/* Returns false after a message. */
bool streams_open(struct streams *streams, bool shows_output);
void streams_close(struct streams *streams);

/* Between these two, our own descriptors 0 to 2 are those for a child to inherit. */
void streams_hand_over(const struct streams *streams);
void streams_take_back(const struct streams *streams);
/* Prints the end of what the last run wrote to its standard error. */
void streams_show_errors(const struct streams *streams);

#endif
