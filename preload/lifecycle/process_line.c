#include "preload/lifecycle/process_line.h"

#include "base/system.h"
#include "preload/state/process.h"
#include "record/encode.h"

void process_line_write(void *unused, struct text *text)
{
    (void)unused;
    char name[THREAD_NAME_SIZE] = "";
    os_read_name(0, name);
    struct process_line line = {
        .owner = process.self.owner,
        .image = process.self.image,
        .ppid = (pid_t)SYSTEM_CALL(SYS_getppid),
        .run = run.id,
        .host = run.host,
        .launch = process.launch,
        .first = process.self.first,
        .name = name,
        .command = process.command,
        .origin_unix_ns = run.origin_unix_ns,
        .start_ns = process_time_ns(process.start_ns),
        .settings = &run.settings,
        .plan = &run.plan,
    };
    encode_process(text, &line);
    record_file_append(&process.record, text);
}
