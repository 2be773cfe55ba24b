#include "preload/state/warnings.h"

#include <pthread.h>

#include "base/arena.h"
#include "record/grid.h"
#include "record/line.h"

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

void warnings_add_field(struct text *line)
{
    if (!count)
        return;
    line_add_key(line, "warnings");
    for (size_t i = 0; i < count; i++) {
        text_add(line, i ? "," : "[");
        text_add_json(line, warnings[i]);
    }
    text_add(line, "]");
}

void warnings_add_paragraphs(struct text *text)
{
    for (size_t i = 0; i < count; i++)
        grid_add_paragraph(text, warnings[i]);
}
