#include "config/mistakes.h"

#include "base/text.h"

static void add_shortened(struct text *message, const char *string)
{
    char buffer[320];
    struct text part = TEXT_IN(buffer);
    text_add_printable(&part, string);
    TEXT_ADD(message, buffer, part.overflowed ? "..." : "");
}

void mistakes_add(struct mistakes *mistakes, struct place place, const char *const *strings)
{
    if (mistakes->count++ > SETTINGS_MAX_COMPLAINTS || !mistakes->sources->complain)
        return;
    char buffer[2048];
    struct text message = TEXT_IN(buffer);
    add_shortened(&message, place.name);
    if (place.line) {
        text_add(&message, ":");
        text_add_signed(&message, place.line);
    }
    text_add(&message, ": ");
    if (mistakes->count > SETTINGS_MAX_COMPLAINTS) {
        text_add(&message, "more mistakes from here on are not shown");
    } else {
        for (; *strings; strings++)
            add_shortened(&message, *strings);
    }
    mistakes->sources->complain(mistakes->sources->context, buffer);
}

void mistakes_add_unknown(struct mistakes *mistakes, struct place place, const char *kind,
                          const struct spelling *spelling, const char *advice)
{
    if (spelling->nearest[0])
        MISTAKE(mistakes, place, "unknown ", kind, " '", spelling->typed, "'; did you mean '",
                spelling->nearest, "'?");
    else
        MISTAKE(mistakes, place, "unknown ", kind, " '", spelling->typed, "'; ", advice);
}

void *mistakes_check_memory(struct mistakes *mistakes, void *memory)
{
    mistakes->out_of_memory |= !memory;
    return memory;
}
