/* From a command as one string to the arguments that start it. */
#ifndef THREADSTAT_COMPARE_COMMAND_WORDS_H
#define THREADSTAT_COMPARE_COMMAND_WORDS_H

#include <stdbool.h>

/* Whether it is more than one program with its arguments, in the current environment. */
bool command_needs_shell(const char *command);
/* `sh -c COMMAND`, or else its words with quotes, variables and patterns expanded. */
char **command_words(const char *command, bool through_shell);
void command_words_free(char **words);

#endif
