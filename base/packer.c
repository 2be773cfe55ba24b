#include "base/packer.h"

uint64_t pack_below(struct packer *packer, uint64_t number, uint64_t limit)
{
    number = pack_number(packer, number);
    if (number < limit)
        return number;
    packer->failed = true;
    return 0;
}

uint64_t pack_number(struct packer *packer, uint64_t number)
{
    if (packer->output) {
        text_add_unsigned(packer->output, number);
        text_add(packer->output, ",");
        return number;
    }
    number = text_read_unsigned(&packer->input);
    if (packer->failed || *packer->input != ',') {
        packer->failed = true;
        return 0;
    }
    packer->input++;
    return number;
}

const char *pack_string(struct packer *packer, const char *string_or_null)
{
    size_t size = pack_number(packer, string_or_null ? strlen(string_or_null) + 1 : 0);
    if (packer->output) {
        text_add(packer->output, string_or_null ? string_or_null : "");
        return string_or_null;
    }
    if (!size)
        return NULL;
    size_t length = size - 1;
    const char *copy = NULL;
    if (strnlen(packer->input, length) == length)
        copy = arena_strndup(packer->arena, packer->input, length);
    packer->input += copy ? length : 0;
    packer->failed |= !copy;
    return copy;
}

void *pack_array(struct packer *packer, void *items, size_t *count, size_t item_size)
{
    enum { MOST_ITEMS = 1 << 16 };
    *count = pack_below(packer, *count, MOST_ITEMS);
    if (packer->output)
        return items;
    items = arena_alloc(packer->arena, *count * item_size);
    if (!items) {
        packer->failed = true;
        *count = 0;
    }
    return items;
}
