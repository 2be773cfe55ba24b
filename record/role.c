#include "record/role.h"

#include <string.h>

/* The kernel cuts a thread's name to so many bytes. */
enum { LONGEST_NAME = 15 };

static bool is_letter(char character)
{
    return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z');
}

void role_add_name(struct text *text, const char *thread_name)
{
    static const char digits[] = "0123456789";
    const char *last = NULL;
    for (const char *number = thread_name; *(number += strcspn(number, digits));) {
        const char *end = number + strspn(number, digits);
        bool inside_word = number > thread_name && is_letter(number[-1]) && *end;
        if (!inside_word)
            last = number;
        number = end;
    }
    const char *behind = last ? last + strspn(last, digits) : NULL;
    /* In `http-nio-8080-e` or `pool-10-thread-`, the thread's own number has been cut off. */
    if (!last || (*behind == '-' && strlen(thread_name) == LONGEST_NAME)) {
        text_add(text, thread_name);
        return;
    }
    text_add_bytes(text, thread_name, (size_t)(last - thread_name));
    TEXT_ADD(text, "*", behind);
}
