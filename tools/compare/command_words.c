#include "tools/compare/command_words.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <wordexp.h>

#include "base/array.h"
#include "tools/util/cli.h"

/* wordexp knows nothing of comments, and would take $1, $$ and the like from this process. */
static bool is_beyond_wordexp(const char *command)
{
    for (const char *dollar = command; (dollar = strchr(dollar, '$')); dollar++) {
        const char *name = dollar + 1 + (dollar[1] == '{');
        if (!isalpha((unsigned char)*name) && *name != '_')
            return true;
    }
    return strchr(command, '#');
}

static bool only_shell_can_start(const char *first_word)
{
    static const char *const builtins[] = {"!",    ".",      ":",     "cd",     "command",
                                           "eval", "exec",   "exit",  "export", "read",
                                           "set",  "ulimit", "umask", "wait"};
    for (size_t i = 0; i < ARRAY_LENGTH(builtins); i++) {
        if (strcmp(first_word, builtins[i]) == 0)
            return true;
    }
    return strchr(first_word, '=');
}

/* Returns NULL if the command needs a shell. */
static char **split(const char *command)
{
    wordexp_t expansion;
    if (is_beyond_wordexp(command) || wordexp(command, &expansion, WRDE_NOCMD | WRDE_UNDEF) != 0)
        return NULL;
    char **words = NULL;
    if (expansion.we_wordc && !only_shell_can_start(expansion.we_wordv[0])) {
        words = must_allocate(expansion.we_wordc + 1, sizeof(*words));
        for (size_t i = 0; i < expansion.we_wordc; i++)
            words[i] = must_copy(expansion.we_wordv[i]);
    }
    wordfree(&expansion);
    return words;
}

bool command_needs_shell(const char *command)
{
    char **words = split(command);
    bool needs_shell = !words;
    command_words_free(words);
    return needs_shell;
}

char **command_words(const char *command, bool through_shell)
{
    char **words = through_shell ? NULL : split(command);
    if (words)
        return words;
    const char *const shell[] = {"/bin/sh", "-c", command};
    words = must_allocate(ARRAY_LENGTH(shell) + 1, sizeof(*words));
    for (size_t i = 0; i < ARRAY_LENGTH(shell); i++)
        words[i] = must_copy(shell[i]);
    return words;
}

void command_words_free(char **words)
{
    for (char **word = words; word && *word; word++)
        free(*word);
    free(words);
}
