#include "preload/state/warnings.h"

#include <pthread.h>
#include <string.h>

#include "base/arena.h"

enum { MOST_WARNINGS = 10 };

/* Taken only under the state lock, so fork finds it free. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct arena arena;
static const char *warnings[MOST_WARNINGS + 1];
static size_t count;

void warnings_note(const char *printable)
{
    pthread_mutex_lock(&lock);
    size_t same = 0;
    while (same < count && strcmp(warnings[same], printable) != 0)
        same++;
    if (same == count && count <= MOST_WARNINGS) {
        warnings[count] = count < MOST_WARNINGS ? arena_strdup(&arena, printable)
                                                : "further warnings are left out";
        count += warnings[count] != NULL;
    }
    pthread_mutex_unlock(&lock);
}

void warnings_forget(void)
{
    if (count)
        count = 0;
}

const char *const *warnings_list(size_t *length)
{
    *length = count;
    return warnings;
}
