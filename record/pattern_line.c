#include "record/pattern_line.h"

#include "config/function_names.h"
#include "record/fields.h"
#include "record/line.h"

static const char match_names[MATCH_COUNT][12] = {"none", "definition", "refused", "import"};

void encode_pattern(struct text *text, const struct line_owner *owner,
                    const struct pattern_line *line)
{
    line_begin(text, PATTERN_LINE_TYPE, owner);
    line_add_string(text, FIELD_PATTERN, line->pattern);
    line_add_string(text, FIELD_PATTERN_MATCH, match_names[line->match]);
    line_add_if_given(text, FIELD_PATTERN_FUNCTION, line->function);
    line_add_if_given(text, FIELD_MODULE, line->module);
    line_end(text);
}

enum pattern_match pattern_match_named(const char *name)
{
    enum pattern_match match = 0;
    while (match < MATCH_COUNT && strcmp(match_names[match], name) != 0)
        match++;
    return match;
}

void pattern_line_explain(struct text *text, const struct pattern_line *line)
{
    text_add(text, "'");
    text_add_printable(text, line->pattern);
    text_add(text, "' in `functions` matched nothing: ");
    if (line->match == MATCH_NONE) {
        text_add(text, "no such import; see `threadstat list --functions PROGRAM`");
        return;
    }
    text_add_printable(text, line->function);
    if (line->match == MATCH_REFUSED) {
        const char *reason = function_refusal(line->function);
        TEXT_ADD(text, " cannot be wrapped safely", reason ? ", as " : "", reason ? reason : "");
        return;
    }
    const char *slash = strrchr(line->module, '/');
    text_add(text, " is only called inside its own module, ");
    text_add_printable(text, slash ? slash + 1 : line->module);
    text_add(text, ", if at all");
}
