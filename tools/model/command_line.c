#include "tools/model/command_line.h"

#include <string.h>

#include "base/array.h"
#include "base/hash.h"
#include "base/text.h"
#include "record/fields.h"

static void add_shell_word(struct text *text, const char *word)
{
    if (*word && !word[strcspn(word, " \t\n\"'\\$`&|;<>()*?[]#~!{}")]) {
        text_add(text, word);
        return;
    }
    text_add(text, "'");
    for (const char *quote; (quote = strchr(word, '\'')); word = quote + 1) {
        text_add_bytes(text, word, (size_t)(quote - word));
        text_add(text, "'\\''");
    }
    TEXT_ADD(text, word, "'");
}

void command_line_quote(const struct json *line, char buffer[COMMAND_LINE_SIZE])
{
    struct text text = text_in(buffer, COMMAND_LINE_SIZE - sizeof("..."));
    const struct json *first = json_first(json_member(line, FIELD_COMMAND));
    /* A process that writes a title over its arguments leaves empty ones behind it. */
    bool is_title = first && first->kind == JSON_KIND_STRING && strchr(first->string, ' ');
    JSON_FOR_EACH (word, json_member(line, FIELD_COMMAND)) {
        if (is_title && word->kind == JSON_KIND_STRING && !*word->string)
            continue;
        text_add(&text, text.length ? " " : "");
        add_shell_word(&text, word->kind == JSON_KIND_STRING ? word->string : "?");
    }
    text.capacity = COMMAND_LINE_SIZE;
    if (text.overflowed || json_flag(line, FIELD_COMMAND_CUT))
        text_add(&text, "...");
}

uint64_t command_line_hash(const struct json *line)
{
    uint64_t hash = 0;
    JSON_FOR_EACH (word, json_member(line, FIELD_COMMAND))
        hash = hash_string(hash, word->kind == JSON_KIND_STRING ? word->string : "");
    return hash;
}

static bool is_source(const char *word)
{
    /* Not `s`: a compiler hands the assembler a temporary file, and -o says more. */
    static const char *const suffixes[] = {
        "c",     "cc",    "cpp", "cxx", "c++", "C",   "cu",  "hip", "m",  "mm", "S",    "asm",
        "f",     "F",     "f90", "F90", "f95", "f03", "f08", "adb", "rs", "go", "java", "kt",
        "scala", "swift", "zig", "hs",  "ml",  "py",  "pl",  "rb",  "sh", "js", "ts",   "tex"};
    const char *dot = *word == '-' ? NULL : strrchr(word, '.');
    for (size_t i = 0; dot && i < ARRAY_LENGTH(suffixes); i++) {
        if (dot[1] == *suffixes[i] && strcmp(dot + 1, suffixes[i]) == 0)
            return true;
    }
    return false;
}

const char *command_line_file(const struct json *line)
{
    const char *output = NULL;
    const char *previous = NULL;
    JSON_FOR_EACH (item, json_member(line, FIELD_COMMAND)) {
        const char *word = item->kind == JSON_KIND_STRING ? item->string : "";
        bool is_script = previous && strcmp(previous, "-c") == 0 && strchr(word, ' ');
        if (previous && strcmp(previous, "-o") == 0)
            output = word;
        else if (previous && !is_script && is_source(word))
            return word;
        previous = word;
    }
    return output;
}

const char *path_tail(const char *path)
{
    enum { MOST_BYTES = 26 };
    const char *name = basename(path);
    const char *slash = name > path ? memrchr(path, '/', (size_t)(name - path - 1)) : NULL;
    const char *tail = slash ? slash + 1 : path;
    return strlen(tail) <= MOST_BYTES || !*name ? tail : name;
}
