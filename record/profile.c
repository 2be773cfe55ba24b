#include "record/profile.h"

#include "record/fields.h"
#include "record/line.h"

void encode_profile(struct text *text, const struct profile_line *line)
{
    line_begin(text, "profile", NULL);
    line_add_string(text, FIELD_RUN, line->run);
    line_add_string(text, FIELD_HOST, line->host);
    line_add_number(text, FIELD_PID, (uint64_t)line->pid);
    line_add_number(text, FIELD_TID, (uint64_t)line->tid);
    line_add_number(text, "unix_ns", line->unix_ns);
    line_add_string(text, FIELD_PROFILE_EVENT, line->event);
    line_add_number(text, FIELD_PROFILE_LOST, line->lost);
    line_add_if_true(text, FIELD_PROFILE_USER_ONLY, line->user_only);
    line_open_array(text, FIELD_PROFILE_FUNCTIONS);
    for (size_t i = 0; i < line->function_count; i++) {
        const struct profile_function *function = &line->functions[i];
        line_open_object(text, NULL);
        line_add_string(text, FIELD_NAME, function->name);
        line_add_string(text, FIELD_PROFILE_LIBRARY, function->library);
        line_add_number(text, FIELD_PROFILE_SAMPLES, function->samples);
        line_add_number(text, FIELD_PROFILE_COUNT, function->count);
        line_close_object(text);
    }
    line_close_array(text);
    line_end(text);
}
