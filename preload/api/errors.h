/* The latest error of a thread's calls, in full. */
#ifndef THREADSTAT_API_ERRORS_H
#define THREADSTAT_API_ERRORS_H

struct error_message {
    char text[1024];
};

/* Keeps the strings as the message, or with none the error's usual one. Returns `error`. */
#define FAIL(message, error, ...) \
    (error_message_set(message, error, (const char *const[]){__VA_ARGS__, NULL}), (error))
void error_message_set(struct error_message *message, int error, const char *const *strings);

#endif
