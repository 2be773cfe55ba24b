#include "base/stat_line.h"

#include <string.h>

#include "base/text.h"

enum { STAT_STATE = 3 };

bool stat_line_parse(const char *text, struct stat_line *line)
{
    /* The name may hold spaces and parentheses, so the fields start at the last closing one. */
    const char *name = strchr(text, '(');
    const char *cursor = strrchr(text, ')');
    if (!name || !cursor || !cursor[1])
        return false;
    *line = (struct stat_line){
        .name = name + 1, .name_length = (size_t)(cursor - name - 1), .state = cursor[2]};
    for (size_t i = STAT_STATE; i < STAT_FIELD_LIMIT && (cursor = strchr(cursor, ' ')); i++) {
        cursor++;
        line->fields[i] = text_read_unsigned(&cursor);
    }
    return true;
}
