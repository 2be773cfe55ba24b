/* The table that threadstat.h finds, and its functions as symbols for other languages. */
#define THREADSTAT_EXTERN
#include "preload/api/api.h"

#include "counters/kernel.h"
#include "preload/lifecycle/start.h"
#include "preload/lifecycle/threads.h"
#include "preload/state/process.h"

static int is_active(void)
{
    process_start();
    return this_thread && !process.sandboxed;
}

static int count_hardware_counters(void)
{
    static atomic_int known_count = -1;
    struct api_thread *caller = NULL;
    int error = api_enter(&caller);
    if (error)
        return error;
    if (known_count < 0) {
        struct own_work work;
        own_work_begin(caller->view, &work);
        known_count = (int)kernel_count_counters();
        own_work_end(caller->view, &work);
    }
    return api_leave(caller, known_count);
}

static const char *last_error(void)
{
    if (!is_active())
        return threadstat_strerror(THREADSTAT_ERROR_INACTIVE);
    const struct api_thread *caller = this_api_thread;
    return caller && caller->error.text[0] ? caller->error.text
                                           : threadstat_strerror(THREADSTAT_OK);
}

static int begin_region(const char *name)
{
    struct api_thread *caller = NULL;
    int error = api_enter(&caller);
    return error ? error : named_regions_begin(&caller->regions, name);
}

static int end_region(const char *name)
{
    struct api_thread *caller = NULL;
    int error = api_enter(&caller);
    return error ? error : named_regions_end(&caller->regions, name);
}

static int set_paused(bool paused)
{
    struct api_thread *caller = NULL;
    int error = api_enter(&caller);
    if (error)
        return error;
    if (caller->view->paused == paused)
        return api_leave(caller, API_FAIL(caller, THREADSTAT_ERROR_STATE, "the thread is ",
                                          paused ? "paused already" : "not paused"));
    /* The view stops first and starts last, so a region never holds more than its thread. */
    struct lock_scope scope;
    state_lock_shared(&scope);
    if (paused) {
        view_pause(caller->view);
        thread_pause();
    } else {
        thread_resume();
        view_resume(caller->view);
    }
    state_unlock(&scope);
    return api_leave(caller, THREADSTAT_OK);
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
    .region_begin = begin_region,
    .region_end = end_region,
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
