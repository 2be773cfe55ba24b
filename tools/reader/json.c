#include "tools/reader/json.h"

#include <stdlib.h>
#include <string.h>
#include <yajl/yajl_parse.h>

#include "tools/util/cli.h"

enum { MAX_DEPTH = 32 };

struct json_parser {
    yajl_handle yajl;
    size_t longest_text; /* that `nodes` and `strings` can hold */
    struct json *nodes;
    size_t node_count;
    char *strings;
    size_t strings_used;
    const char *key;
    size_t depth;
    const struct json **links[MAX_DEPTH + 1]; /* at each depth, where the next item is hung */
    const struct json *root;
};

static struct json *add_node(struct json_parser *parser, enum json_kind kind)
{
    struct json *node = &parser->nodes[parser->node_count++];
    *node = (struct json){.kind = kind, .key = parser->key};
    parser->key = "";
    *parser->links[parser->depth] = node;
    parser->links[parser->depth] = &node->next;
    return node;
}

static const char *keep_string(struct json_parser *parser, const void *bytes, size_t length)
{
    char *copy = parser->strings + parser->strings_used;
    memcpy(copy, bytes, length);
    copy[length] = '\0';
    parser->strings_used += length + 1;
    return copy;
}

static int on_null(void *parser)
{
    add_node(parser, JSON_KIND_NULL);
    return true;
}

static int on_boolean(void *parser, int value)
{
    add_node(parser, JSON_KIND_BOOLEAN)->integer = value;
    return true;
}

/* yajl's own conversion would reject the line for a large number in a field that we ignore. */
static int on_number(void *parser, const char *digits, size_t length)
{
    struct json *node = add_node(parser, JSON_KIND_INTEGER);
    size_t used = 0;
    int64_t value = 0;
    for (; used < length && used < 18 && digits[used] >= '0' && digits[used] <= '9'; used++)
        value = value * 10 + (digits[used] - '0');
    node->integer = value;
    if (used == length)
        return true;
    /* A long double holds any int64 exactly, and also reads the 1.5e+18 that jq writes. */
    long double number = strtold(keep_string(parser, digits, length), NULL);
    if (number > -0x1p63L && number < 0x1p63L && number == (long double)(int64_t)number)
        node->integer = (int64_t)number;
    else
        node->kind = JSON_KIND_OTHER_NUMBER;
    return true;
}

static int on_string(void *parser, const unsigned char *bytes, size_t length)
{
    add_node(parser, JSON_KIND_STRING)->string = keep_string(parser, bytes, length);
    return true;
}

static int on_key(void *context, const unsigned char *bytes, size_t length)
{
    struct json_parser *parser = context;
    parser->key = keep_string(parser, bytes, length);
    return true;
}

static int open_container(struct json_parser *parser, enum json_kind kind)
{
    if (parser->depth == MAX_DEPTH)
        return false;
    struct json *node = add_node(parser, kind);
    parser->links[++parser->depth] = &node->first;
    return true;
}

static int on_object(void *parser)
{
    return open_container(parser, JSON_KIND_OBJECT);
}

static int on_array(void *parser)
{
    return open_container(parser, JSON_KIND_ARRAY);
}

static int on_close(void *context)
{
    struct json_parser *parser = context;
    parser->depth--;
    return true;
}

static void restart(struct json_parser *parser)
{
    static const yajl_callbacks callbacks = {
        .yajl_null = on_null,
        .yajl_boolean = on_boolean,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_object,
        .yajl_map_key = on_key,
        .yajl_end_map = on_close,
        .yajl_start_array = on_array,
        .yajl_end_array = on_close,
    };
    if (parser->yajl)
        yajl_free(parser->yajl);
    parser->yajl = must_exist(yajl_alloc(&callbacks, NULL, parser));
    yajl_config(parser->yajl, yajl_allow_multiple_values, 1);
}

struct json_parser *json_parser_new(void)
{
    struct json_parser *parser = must_allocate(1, sizeof(*parser));
    restart(parser);
    return parser;
}

void json_parser_free(struct json_parser *parser)
{
    yajl_free(parser->yajl);
    free(parser->nodes);
    free(parser->strings);
    free(parser);
}

static void make_room(struct json_parser *parser, size_t length)
{
    if (length <= parser->longest_text)
        return;
    parser->longest_text = 2 * length;
    free(parser->nodes);
    free(parser->strings);
    /* A value takes at least a byte of the text, and its copy at most one more. */
    parser->nodes = must_exist(malloc(parser->longest_text * sizeof(*parser->nodes)));
    parser->strings = must_exist(malloc(2 * parser->longest_text));
}

const struct json *json_parse_object(struct json_parser *parser, const char *text, size_t length)
{
    if (!length)
        return NULL;
    make_room(parser, length);
    parser->node_count = parser->strings_used = parser->depth = 0;
    parser->key = "";
    parser->root = NULL;
    parser->links[0] = &parser->root;
    /* The newline fails if the text ends inside a string, which would swallow the next line. */
    bool parsed = text[length - 1] == '}' &&
                  yajl_parse(parser->yajl, (const unsigned char *)text, length) == yajl_status_ok &&
                  yajl_parse(parser->yajl, (const unsigned char *)"\n", 1) == yajl_status_ok;
    const struct json *root = parser->root;
    if (parsed && !parser->depth && root && root->kind == JSON_KIND_OBJECT && !root->next)
        return root;
    restart(parser);
    return NULL;
}

const struct json *json_first(const struct json *container)
{
    return container && container->kind >= JSON_KIND_ARRAY ? container->first : NULL;
}

const struct json *json_member(const struct json *object, const char *key)
{
    JSON_FOR_EACH (member, object) {
        if (member->key[0] == key[0] && strcmp(member->key, key) == 0)
            return member;
    }
    return NULL;
}

const char *json_text(const struct json *object, const char *key, const char *otherwise)
{
    const struct json *member = json_member(object, key);
    return member && member->kind == JSON_KIND_STRING ? member->string : otherwise;
}

int64_t json_whole(const struct json *object, const char *key, int64_t otherwise)
{
    const struct json *member = json_member(object, key);
    return member && member->kind == JSON_KIND_INTEGER ? member->integer : otherwise;
}

bool json_flag(const struct json *object, const char *key)
{
    const struct json *member = json_member(object, key);
    return member && member->kind == JSON_KIND_BOOLEAN && member->integer;
}
