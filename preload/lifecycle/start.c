#include "preload/lifecycle/start.h"

#include <pthread.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/errors.h"
#include "base/system.h"
#include "preload/guard/descriptors.h"
#include "preload/guard/real.h"
#include "preload/guard/state_lock.h"
#include "preload/guard/workspace.h"
#include "preload/lifecycle/ending.h"
#include "preload/lifecycle/features.h"
#include "preload/lifecycle/forks.h"
#include "preload/lifecycle/handover.h"
#include "preload/lifecycle/process_line.h"
#include "preload/lifecycle/run_setup.h"
#include "preload/lifecycle/signals.h"
#include "preload/lifecycle/threads.h"
#include "preload/state/accounts.h"
#include "preload/state/messages.h"
#include "preload/state/process.h"
#include "record/notes.h"
#include "record/place.h"

/* The loader's note of where argc lies. A constructor's arguments can come too late. */
extern void *initial_stack __asm__("__libc_stack_end");

static void find_program(void)
{
    process.arguments = (char *const *)initial_stack + 1;
    const char *path = process.arguments[0] ? process.arguments[0] : "";
    const char *slash = strrchr(path, '/');
    process.program = slash ? slash + 1 : path;
    if (!launcher_find_rank(environ, &process.launch))
        process.launch = (struct launch){-1, -1, -1};
}

static void complain(void *unused, const char *message)
{
    (void)unused;
    if (process.speaks && !run.started_by_command)
        messages_say(message);
}

/* At the start, so that nobody waits an hour to learn of a misspelling. */
static void report_named_events(struct text scratch)
{
    notes_add_uncounted(&scratch, MESSAGE_PREFIX, &run.plan, NOTES_NAMED_EVENTS);
    if (run.plan.note)
        TEXT_ADD(&scratch, MESSAGE_PREFIX,
                 "counting through the kernel, not through PAPI: ", run.plan.note, "\n");
    messages_write(&scratch);
}

static void report_unwritable_record(struct text text)
{
    /* A program that is not measured has written nothing, but its children will. */
    if (!process.measured && run.settings.output)
        record_file_append(&process.record, &text);
    if (!process.record.error)
        return;
    process.record_refused = true;
    text_add(&text, "no record is kept: cannot write in ");
    text_add_printable(&text, run.directory);
    text_add(&text, ": ");
    text_add_error(&text, process.record.error);
    messages_say(text.data);
}

static void start_totals(void)
{
    char main_name[THREAD_NAME_SIZE] = "";
    os_read_name(0, main_name);
    process.totals = exit_totals_create(&run.plan, main_name);
}

/* Nothing is preloaded then, but the program may be linked with the shim. */
static bool is_counted_from_outside(void)
{
    return run.started_by_command && run.settings.collector == COLLECTOR_OUTSIDE;
}

static void prepare(void *succeeded, struct text *scratch)
{
    find_program();
    bool joined = run_join();
    process.joined_run = joined;
    process.self.first = !joined;
    if (joined)
        handover_take();
    process.speaks = process.self.first && process.launch.rank <= 0;
    if (process.speaks)
        messages_open();
    if ((!joined && !run_create(process.program, complain)) ||
        !run_make_plan(process.self.first, *scratch))
        return;

    if (process.speaks && !joined && !run.started_by_command)
        report_named_events(*scratch);
    if (process.speaks && strcmp(run.settings.summary, "stderr") != 0)
        messages_let_go();
    if (process.speaks && strcmp(run.settings.summary, "none") != 0)
        start_totals();
    process.measured = settings_choose_program(&run.settings, process.program) &&
                       !process_has_tsan() && !is_counted_from_outside();
    record_file_init(&process.record, run.directory, run.id, run.host);
    process.record.max_size = run.settings.max_size_bytes;
    if (process.measured) {
        process.command = command_copy(&run_memory, process.arguments);
        *scratch = text_in(scratch->data, scratch->capacity);
        process_line_write(NULL, scratch);
    }
    if (run.directory && !joined && !run.started_by_command) {
        record_add_to_index(run.directory, &process.launch);
        if (process.speaks)
            report_unwritable_record(text_in(scratch->data, scratch->capacity));
    }
    *(bool *)succeeded = true;
}

static bool inherits_sandbox(void)
{
    const char *handover = environment_get(environ, PROCESS_VARIABLE);
    if (!handover || strcmp(handover, SANDBOXED_HANDOVER) != 0)
        return false;
    process.sandboxed = true;
    process.phase = PHASE_ENDED;
    return true;
}

void process_start(void)
{
    enum process_phase unstarted = PHASE_UNSTARTED;
    if (process.phase != PHASE_UNSTARTED || inherits_sandbox() ||
        !atomic_compare_exchange_strong(&process.phase, &unstarted, PHASE_STARTING))
        return;
    descriptors_become_keeper();
    struct lock_scope scope;
    state_lock_shared(&scope);
    struct usage entry = {0};
    accounts_open();
    os_read_self(entry.of);
    process_begin(entry.of[OS_WALL_NS]);
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);

    real_functions_find();
    bool prepared = false;
    workspace_run(prepare, &prepared);
    if (prepared) {
        accounts_take_over(&process.self.used);
        forks_watch();
        ending_watch();
    }
    process.measured = process.measured && threads_prepare();
    if (prepared && !process_has_tsan()) {
        signals_watch();
        features_start_process(&scope.signal_mask);
    }
    pthread_setcancelstate(cancel_state, NULL);
    process.phase = prepared ? PHASE_RUNNING : PHASE_ENDED;
    if (process.measured)
        thread_begin_main(&entry, 0);
    state_unlock(&scope);
}
