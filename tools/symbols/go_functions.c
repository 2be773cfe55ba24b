#include "tools/symbols/go_functions.h"

#include <string.h>

#define MAGIC_OF_1_18 UINT32_C(0xfffffff0)
#define MAGIC_OF_1_20 UINT32_C(0xfffffff1)

/* The runtime's `pcHeader`. The offsets count from its start. */
struct header {
    uint32_t magic;
    uint16_t padding;
    uint8_t shortest_instruction;
    uint8_t pointer_size;
    uint64_t function_count;
    uint64_t file_count;
    uint64_t text_start;
    uint64_t names_offset;
    uint64_t units_offset;
    uint64_t files_offset;
    uint64_t values_offset;
    uint64_t functions_offset;
};

/* There is one more than there are functions, for the end of the last. */
struct entry {
    uint32_t start;          /* from `text_start` */
    uint32_t details_offset; /* from the first entry */
};

struct details {
    uint32_t start;
    uint32_t name_offset;
};

static bool is_header(const struct header *header, size_t size)
{
    return (header->magic == MAGIC_OF_1_18 || header->magic == MAGIC_OF_1_20) && !header->padding &&
           header->pointer_size == sizeof(uint64_t) && header->names_offset < size &&
           header->functions_offset < size &&
           header->function_count < (size - header->functions_offset) / sizeof(struct entry);
}

static struct entry entry_at(const char *table, const struct header *header, size_t index)
{
    struct entry entry;
    memcpy(&entry, table + header->functions_offset + index * sizeof(entry), sizeof(entry));
    return entry;
}

/* NULL if the table is damaged. */
static const char *name_of(const char *table, size_t size, const struct header *header,
                           struct entry entry)
{
    struct details details;
    uint64_t at = header->functions_offset + entry.details_offset;
    if (at > size - sizeof(details))
        return NULL;
    memcpy(&details, table + at, sizeof(details));
    at = header->names_offset + details.name_offset;
    bool is_sound = details.start == entry.start && at < size && memchr(table + at, 0, size - at);
    return is_sound ? table + at : NULL;
}

static void visit_table(const char *table, size_t size, const struct header *header,
                        struct go_text text, function_visitor *visit, void *context)
{
    /* Where the start is left to the loader, it is known only if Go's code is all that there is. */
    enum { MOST_PADDING = 64 };
    uint64_t length = entry_at(table, header, header->function_count).start;
    uint64_t base = header->text_start;
    if (!base && text.size - length <= MOST_PADDING)
        base = text.start;
    for (size_t i = 0; base && i < header->function_count; i++) {
        struct entry entry = entry_at(table, header, i);
        uint32_t end = entry_at(table, header, i + 1).start;
        const char *name = name_of(table, size, header, entry);
        if (name && end > entry.start)
            visit(context, name, base + entry.start, end - entry.start);
    }
}

bool go_functions_visit(const char *bytes, size_t size, struct go_text text,
                        function_visitor *visit, void *context)
{
    struct header header;
    for (size_t at = 0; at + sizeof(header) <= size; at += sizeof(uint64_t)) {
        memcpy(&header, bytes + at, sizeof(header));
        if (is_header(&header, size - at)) {
            visit_table(bytes + at, size - at, &header, text, visit, context);
            return true;
        }
    }
    return false;
}
