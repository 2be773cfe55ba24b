#include "preload/lifecycle/process.h"

#include <alloca.h>
#include <pthread.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/system.h"
#include "counters/components.h"
#include "preload/guard/real.h"
#include "preload/guard/state_lock.h"
#include "preload/guard/workspace.h"
#include "preload/lifecycle/accounts.h"
#include "preload/lifecycle/ending.h"
#include "preload/lifecycle/forks.h"
#include "preload/lifecycle/sandbox.h"
#include "preload/lifecycle/signals.h"
#include "preload/lifecycle/threads.h"
#include "preload/regions/regions.h"
#include "preload/samples/sample_signal.h"
#include "preload/samples/sampler.h"
#include "preload/state/messages.h"
#include "preload/state/warnings.h"
#include "record/notes.h"

enum { LONGEST_COMMAND = 32 * 1024 };

struct process process;
/* The end of the process line, kept for forked children: programs overwrite their arguments. */
static const char *command_fields = "";
static bool joined; /* a run that another program began */

/* The loader's note of where argc lies. A constructor's arguments can come too late. */
extern void *initial_stack __asm__("__libc_stack_end");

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

static void pack_handover(struct handover *handover, struct packer *packer)
{
    PACK(packer, handover->owner.pid);
    PACK(packer, handover->owner.birth_ns);
    PACK(packer, handover->image);
    PACK(packer, handover->first);
    for (size_t column = 0; column < OS_COLUMN_COUNT; column++)
        PACK(packer, handover->used.of[column]);
    PACK(packer, handover->run_queue.switches);
    PACK(packer, handover->run_queue.ns);
}

void process_add_handover(struct text *entry)
{
    struct handover next = process.self;
    next.image += process.measured;
    next.used = accounts_kernel_total();
    next.run_queue =
        this_thread ? this_thread->counters->run_queue : (struct run_queue){RUN_QUEUE_UNKNOWN, 0};
    text_add(entry, PROCESS_VARIABLE "=");
    pack_handover(&next, &(struct packer){.output = entry});
}

static void begin_identity(bool first)
{
    process.self = (struct handover){{(pid_t)SYSTEM_CALL(SYS_getpid), clock_ns(CLOCK_MONOTONIC)},
                                     .first = first};
}

static void take_handover(void)
{
    struct handover earlier = {0};
    struct packer packer = {.input = environment_get(environ, PROCESS_VARIABLE)};
    if (packer.input)
        pack_handover(&earlier, &packer);
    /* An unmeasured program in between passes the variable on to its children. */
    if (!packer.failed && earlier.owner.pid == process.self.owner.pid)
        process.self = earlier;
}

static void find_program(void)
{
    process.arguments = (char *const *)initial_stack + 1;
    const char *path = process.arguments[0] ? process.arguments[0] : "";
    const char *slash = strrchr(path, '/');
    process.program = slash ? slash + 1 : path;
    if (!launcher_find_rank(environ, &process.launch))
        process.launch = (struct launch){-1, -1, -1};
}

/* Adds no more of `string` than fits in `room` bytes with its NUL. Returns how many it took. */
static size_t add_json_within(struct text *text, const char *string, size_t room)
{
    size_t length = strnlen(string, room - 1);
    char *piece = memcpy(alloca(length + 1), string, length);
    piece[length] = '\0';
    text_add_json(text, piece);
    return length;
}

static void keep_command(struct text scratch)
{
    text_add(&scratch, ",\"program\":");
    add_json_within(&scratch, process.program, NAME_MAX + 1);
    text_add(&scratch, ",\"command\":[");
    size_t room = LONGEST_COMMAND;
    bool cut = false;
    for (char *const *argument = process.arguments; *argument && !cut; argument++) {
        text_add(&scratch, argument == process.arguments ? "" : ",");
        size_t length = add_json_within(&scratch, *argument, room);
        room -= length + 1;
        cut = (*argument)[length] || (!room && argument[1]);
    }
    text_add(&scratch, cut ? "],\"command_cut\":true" : "]");
    const char *copy = arena_strndup(&run_memory, scratch.data, scratch.length);
    command_fields = copy ? copy : "";
}

static void write_process_line(void *unused, struct text *line)
{
    (void)unused;
    char name[THREAD_NAME_SIZE] = "";
    os_read_name(0, name);
    line_begin(line, "process", &process.self.owner);
    line_add_number(line, "image", process.self.image);
    line_add_number(line, "ppid", (uint64_t)SYSTEM_CALL(SYS_getppid));
    line_add_string(line, "run", run.id);
    line_add_string(line, "host", run.host);
    line_add_optional(line, "rank", process.launch.rank);
    line_add_optional(line, "size", process.launch.size);
    line_add_flag(line, "first", process.self.first);
    line_add_string(line, "name", name);
    text_add(line, command_fields);
    line_add_number(line, "origin_unix_ns", run.origin_unix_ns);
    line_add_number(line, "start_ns", process_time_ns(process.start_ns));
    line_add_string(line, "domain", run.settings.domain == DOMAIN_ALL ? "all" : "user");
    line_add_number(line, "interval_ns", run.settings.interval_ns);
    line_add_number(line, "delay_ns", run.settings.delay_ns);
    line_add_plan(line, &run.plan, &run.settings);
    line_end(line);
    record_file_append(&process.record, line);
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

static void prepare(void *succeeded, struct text *scratch)
{
    find_program();
    joined = run_join();
    begin_identity(!joined);
    if (joined)
        take_handover();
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
        process.tally = tally_create(&run.plan);
    process.measured =
        settings_choose_program(&run.settings, process.program) && !process_has_tsan();
    record_file_init(&process.record, run.directory, run.id, run.host);
    if (process.measured) {
        keep_command(*scratch);
        *scratch = text_in(scratch->data, scratch->capacity);
        write_process_line(NULL, scratch);
    }
    *(bool *)succeeded = true;
}

void process_start(void)
{
    enum process_phase unstarted = PHASE_UNSTARTED;
    if (process.phase != PHASE_UNSTARTED || sandbox_is_inherited() ||
        !atomic_compare_exchange_strong(&process.phase, &unstarted, PHASE_STARTING))
        return;
    struct lock_scope scope;
    state_lock_shared(&scope);
    struct usage entry = {0};
    os_read_self(entry.of);
    accounts_open();
    process.start_ns = entry.of[OS_WALL_NS];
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
        sample_signal_start_program(joined, &scope.signal_mask);
    }
    if (process.measured)
        sampler_start();
    pthread_setcancelstate(cancel_state, NULL);
    process.phase = prepared ? PHASE_RUNNING : PHASE_ENDED;
    if (process.measured)
        thread_begin_main(&entry, 0);
    state_unlock(&scope);
}

__attribute__((constructor)) static void start_with_program(void)
{
    process_start();
}

void process_become_child(uint64_t fork_ns)
{
    struct usage entry = {0};
    os_read_self(entry.of);
    accounts_open();
    begin_identity(false);
    bool same_clock = run_follow_clock();
    process.start_ns = entry.of[OS_WALL_NS];
    process.speaks = false;
    process.tally = NULL;
    process.record.lost_lines = process.record.bytes_written = 0;
    process.record.error = 0;
    process.phase = PHASE_RUNNING;
    messages_let_go();
    struct ledger *ledger = this_thread ? this_thread->ledger : NULL;
    if (process.measured)
        threads_forget_parents();
    components_forget();
    plan_inherit(&run.plan, run.settings.engine == ENGINE_PAPI);
    if (!process.measured)
        return;
    workspace_run(write_process_line, NULL);
    warnings_forget();
    sampler_start();
    thread_begin_main(&entry, same_clock ? fork_ns : 0);
    regions_become_child(ledger);
}
