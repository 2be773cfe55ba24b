#include "preload/api/errors.h"

#include "base/text.h"
#include "preload/include/threadstat.h"

void error_message_set(struct error_message *message, int error, const char *const *strings)
{
    struct text text = TEXT_IN(message->text);
    if (!*strings)
        text_add(&text, threadstat_strerror(error));
    for (; *strings; strings++)
        text_add_printable(&text, *strings);
}
