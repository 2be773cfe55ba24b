#include "record/waits.h"

#include "record/fields.h"
#include "record/line.h"

const char *const lock_kind_names[LOCK_KIND_COUNT] = {
    [LOCK_MUTEX] = "mutex", [LOCK_GIL] = "gil", [LOCK_MONITOR] = "monitor", [LOCK_FILE] = "file"};

static void add_lock(struct text *text, const struct lock_waits *lock)
{
    line_open_object(text, NULL);
    line_add_string(text, FIELD_LOCK_KIND, lock_kind_names[lock->kind]);
    if (lock->address)
        line_add_number(text, FIELD_LOCK_ADDRESS, lock->address);
    line_add_if_given(text, FIELD_LOCK_SYMBOL, lock->symbol);
    line_add_number(text, FIELD_WAITS_POLLS, lock->polls);
    line_close_object(text);
}

void encode_waits(struct text *text, const struct waits_line *line)
{
    line_begin(text, line_type_name(LINE_WAITS), NULL);
    line_add_string(text, FIELD_RUN, line->run);
    line_add_string(text, FIELD_HOST, line->host);
    line_add_number(text, FIELD_PID, (uint64_t)line->pid);
    line_add_number(text, FIELD_TID, (uint64_t)line->tid);
    line_add_number(text, FIELD_WAITS_UNIX_NS, line->unix_ns);
    line_open_object(text, FIELD_WAITS_POLLS);
    for (size_t i = 0; i < OS_WAIT_COUNT; i++) {
        if (line->polls[i])
            line_add_number(text, os_columns[OS_FIRST_WAIT + i].name, line->polls[i]);
    }
    line_close_object(text);
    line_add_if_true(text, FIELD_WAITS_WITHHELD, line->withheld);
    if (line->polls[OS_WAIT_MUTEX_NS - OS_FIRST_WAIT]) {
        line_open_array(text, FIELD_WAITS_LOCKS);
        for (size_t i = 0; i < line->lock_count; i++) {
            if (line->locks[i].polls)
                add_lock(text, &line->locks[i]);
        }
        line_close_array(text);
    }
    line_end(text);
}
