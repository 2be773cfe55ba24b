#include "record/role.h"

static bool is_letter(char character)
{
    return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z');
}

void role_add_name(struct text *text, const char *thread_name)
{
    static const char digits[] = "0123456789";
    for (const char *rest = thread_name; *rest;) {
        size_t word = strcspn(rest, digits);
        size_t number = strspn(rest + word, digits);
        bool inside_word = word && is_letter(rest[word - 1]) && rest[word + number];
        text_add_bytes(text, rest, inside_word ? word + number : word);
        if (number && !inside_word)
            text_add(text, "*");
        rest += word + number;
    }
}
