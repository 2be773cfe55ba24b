/* The table that threadstat.h finds, and its functions as symbols for other languages. */
#define THREADSTAT_EXTERN
#include "preload/api/api.h"

#include "counters/kernel.h"
#include "preload/lifecycle/start.h"
#include "preload/regions/named.h"
#include "preload/state/process.h"

static int is_active(void)
{
    process_start();
    return this_thread && !process.sandboxed;
}

static int count_hardware_counters(void)
{
    static atomic_int known_count = -1;
    struct ledger *ledger = NULL;
    int error = ledger_enter(&ledger);
    if (error)
        return error;
    if (known_count < 0) {
        struct aside aside;
        ledger_aside_begin(ledger, &aside);
        known_count = (int)kernel_count_counters();
        ledger_aside_end(ledger, &aside);
    }
    return ledger_leave(ledger, known_count);
}

static const char *last_error(void)
{
    if (!is_active())
        return threadstat_strerror(THREADSTAT_ERROR_INACTIVE);
    const struct ledger *ledger = this_ledger;
    return ledger && ledger->error[0] ? ledger->error : threadstat_strerror(THREADSTAT_OK);
}

static int set_paused(bool paused)
{
    struct ledger *ledger = NULL;
    int error = ledger_enter(&ledger);
    if (error)
        return error;
    if (ledger->probe.paused == paused)
        return ledger_leave(ledger, LEDGER_FAIL(ledger, THREADSTAT_ERROR_STATE, "the thread is ",
                                                paused ? "paused already" : "not paused"));
    /* The view stops first and starts last, so a region never holds more than its thread. */
    struct lock_scope scope;
    state_lock_shared(&scope);
    if (paused) {
        probe_pause(&ledger->probe);
        thread_pause();
    } else {
        thread_resume();
        probe_resume(&ledger->probe);
    }
    state_unlock(&scope);
    return ledger_leave(ledger, THREADSTAT_OK);
}

static int pause_thread(void)
{
    return set_paused(true);
}

static int resume_thread(void)
{
    return set_paused(false);
}

__attribute__((used)) const struct threadstat_table_ api_table = {
    .active = is_active,
    .hardware_counters = count_hardware_counters,
    .last_error = last_error,
    .region_begin = named_region_begin,
    .region_end = named_region_end,
    .pause = pause_thread,
    .resume = resume_thread,
    .set_create = api_set_create,
    .set_clone = api_set_clone,
    .set_destroy = api_set_destroy,
    .set_length = api_set_length,
    .set_state = api_set_state,
    .set_start = api_set_start,
    .set_stop = api_set_stop,
    .set_read = api_set_read,
    .set_read_timed = api_set_read_timed,
    .set_read_reset = api_set_read_reset,
    .set_accumulate = api_set_accumulate,
    .set_reset = api_set_reset,
    .set_write = api_set_write,
    .set_reading = api_set_reading,
    .event_id = api_event_id,
    .ipc = api_ipc,
    .mflops = api_mflops,
    .mflips = api_mflips,
};

/* A `struct threadstat_note_`. */
_Static_assert(THREADSTAT_TABLE_VERSION_ == 1, "the note's type is the table's version");
__asm__(".pushsection .note.threadstat, \"a\", %note\n"
        ".p2align 2\n"
        "1: .long 11, 4, 1\n"
        ".asciz \"threadstat\"\n"
        ".p2align 2\n"
        ".long api_table - 1b\n"
        ".popsection\n");
