/* One line of JSON as a tree, in memory that the next line reuses. yajl does the parsing. */
#ifndef THREADSTAT_JSON_H
#define THREADSTAT_JSON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum json_kind {
    JSON_KIND_NULL,
    JSON_KIND_BOOLEAN,
    JSON_KIND_INTEGER,
    JSON_KIND_OTHER_NUMBER, /* a fraction, or beyond 64 bits */
    JSON_KIND_STRING,
    JSON_KIND_ARRAY,
    JSON_KIND_OBJECT
};

struct json {
    enum json_kind kind;
    const char *key; /* "" outside an object */
    union {
        int64_t integer; /* or boolean */
        const char *string;
        const struct json *first;
    };
    const struct json *next;
};

struct json_parser *json_parser_new(void);
void json_parser_free(struct json_parser *parser);
/* The one object that the text holds, valid until the next call, or NULL. */
const struct json *json_parse_object(struct json_parser *parser, const char *text, size_t length);

/* These take NULL or a value of another kind as an object without the member. */
const struct json *json_member(const struct json *object, const char *key);
const char *json_text(const struct json *object, const char *key, const char *otherwise);
int64_t json_whole(const struct json *object, const char *key, int64_t otherwise);
bool json_flag(const struct json *object, const char *key);

/* The first item of an array or object, or NULL. */
const struct json *json_first(const struct json *container);
#define JSON_FOR_EACH(item, container) \
    for (const struct json *(item) = json_first(container); (item); (item) = (item)->next)

#endif
