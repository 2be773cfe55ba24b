#include "preload/state/process.h"

#include "base/system.h"

struct process process;

void process_begin(uint64_t start_ns)
{
    process.self = (struct handover){.owner = {(pid_t)SYSTEM_CALL(SYS_getpid), start_ns}};
    process.start_ns = start_ns;
    process.speaks = false;
    process.totals = NULL;
    process.record.lost_lines = process.record.bytes_written = 0;
    process.record.size_read_at = 0;
    process.record.error = 0;
}

bool process_is_running(void)
{
    return process.phase == PHASE_RUNNING && process.self.owner.pid == SYSTEM_CALL(SYS_getpid);
}

extern void start_tsan(void) __asm__("__tsan_init") __attribute__((weak, visibility("default")));

bool process_has_tsan(void)
{
    return start_tsan != NULL;
}

uint64_t process_time_ns(uint64_t monotonic_ns)
{
    return monotonic_ns > run.origin_ns ? monotonic_ns - run.origin_ns : 0;
}
