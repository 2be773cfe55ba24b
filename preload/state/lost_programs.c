#include "preload/state/lost_programs.h"

#include "base/system.h"
#include "preload/guard/state_lock.h"
#include "preload/guard/workspace.h"
#include "preload/state/process.h"
#include "record/encode.h"

/* The caller's stack may be small. A line that does not fit is left out. */
enum { CHILD_LINE_SIZE = 1024 };

static void write_own_line(void *line, struct text *scratch)
{
    encode_unmeasured(scratch, line);
    record_file_append(&process.record, scratch);
}

void lost_program_note(pid_t pid, const char *path, const char *reason, bool hides_children)
{
    if (process.phase != PHASE_RUNNING || !process.measured)
        return;
    struct unmeasured_line line = {
        .owner = process.self.owner,
        .child = pid,
        .time_ns = process_time_ns(clock_ns(CLOCK_MONOTONIC)),
        .program = path,
        .out_of_reach = hides_children || record_file_is_out_of_reach(&process.record),
        .reason = reason,
    };
    if (process_is_running()) {
        struct lock_scope scope;
        state_lock_shared(&scope);
        workspace_run(write_own_line, &line);
        state_unlock(&scope);
        return;
    }
    char buffer[CHILD_LINE_SIZE];
    struct text text = TEXT_IN(buffer);
    encode_unmeasured(&text, &line);
    record_file_append_from_child(&process.record, &text);
}
