#include "preload/lifecycle/ending.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "counters/components.h"
#include "preload/guard/state_lock.h"
#include "preload/guard/workspace.h"
#include "preload/lifecycle/summary.h"
#include "preload/lifecycle/thread_line.h"
#include "preload/state/process.h"
#include "preload/state/warnings.h"
#include "record/encode.h"
#include "record/head.h"

/*
 * Threads that exit at once each take a handler off the list, and one that finds the list empty
 * ends the process under our feet. So ours stands there several times, and puts itself back.
 */
enum { HANDLER_COPIES = 8 };

static atomic_int quick_exit_status;
static atomic_bool dying_of_signal;
static atomic_bool finished;      /* nothing more will be written */
static atomic_int ender;          /* the thread whose ending is in the record */
static atomic_uint attempts;      /* threads between `ending_attempt` and `ending_retract` */
static atomic_int attempt_writer; /* the one of them whose lines are in the record */
static uint64_t ending_offset;    /* where the lines of the latest attempt start */
/* Spares this thread the remaining copies of the handler. */
static THREAD_LOCAL bool has_ended_at_exit;

static void write_live_threads(const struct thread_sink *sink)
{
    /* Read all before writing any: the others run on meanwhile. */
    struct thread_cursor cursor = {0};
    for (struct thread *thread; (thread = thread_pool_next(&cursor));) {
        if (thread != this_thread && thread->has_left)
            memcpy(thread->latest, thread->paused_at, reading_size(&run.plan));
        else if (thread != this_thread)
            counter_set_read_other(thread->counters, thread->latest, true);
        state_lock_note_progress();
    }
    cursor = (struct thread_cursor){0};
    for (struct thread *thread; (thread = thread_pool_next(&cursor));)
        thread_line_write_last(thread, sink);
    thread_line_write_foreign(sink);
}

/* Returns whether there are any. */
static bool find_process_values(const struct ending *ending, struct value *values)
{
    if (ending->orderly)
        components_read();
    bool any = false;
    for (size_t column = 0; column < column_count(&run.plan); column++) {
        size_t event = column - OS_COLUMN_COUNT;
        bool once = column >= OS_COLUMN_COUNT && run.plan.events[event].source == SOURCE_COMPONENT;
        values[column] = once ? components_value(event) : (struct value){.state = VALUE_UNREAD};
        any |= once;
    }
    return any;
}

static void write_exit_line(struct text text, const struct ending *ending,
                            const struct balance *balance, const struct value *process_values)
{
    struct exit_line line = {
        .owner = process.self.owner,
        .time_ns = process_time_ns(clock_ns(CLOCK_MONOTONIC)),
        .how = ending->kind,
        .number = ending->number,
        .lost_lines = process.record.lost_lines,
        .plan = &run.plan,
        .counts = process_values,
        .total = &balance->total,
        .accounts = balance->of,
        .children = &balance->children,
        .peak_rss_bytes = balance->peak_rss_bytes,
    };
    line.warnings = warnings_list(&line.warning_count);
    encode_exit(&text, &line);
    record_file_append_closing(&process.record, &text);
}

static void end_program(void *argument, struct text *scratch)
{
    struct ending *ending = argument;
    struct usage entry = {0};
    if (this_thread) {
        counter_set_read_own(this_thread->counters, this_thread->latest);
        memcpy(entry.of, this_thread->latest->slots, sizeof(entry));
    }
    struct balance balance = {0};
    struct value *values = VALUES_ON_STACK(&run.plan);
    bool has_process_values = find_process_values(ending, values);
    struct exit_totals *totals = ending->continues ? NULL : process.totals;
    if (totals && attempt_writer)
        totals = exit_totals_copy(totals);
    if (process.measured) {
        /* These threads have ended, so a failed exec must not take their lines back. */
        thread_line_write_sums(scratch);
        ending_offset = attempt_writer ? record_file_size(&process.record) : 0;
        write_live_threads(&(struct thread_sink){scratch, &balance, totals});
        balance.peak_rss_bytes = accounts_peak_memory();
        struct usage now = {0};
        os_read_self(now.of);
        if (this_thread)
            balance_book(&balance.of[ACCOUNT_OVERHEAD], entry.of, now.of);
        accounts_close(&balance);
        write_exit_line(text_in(scratch->data, scratch->capacity), ending, &balance,
                        has_process_values ? values : NULL);
        record_file_check_fate(&process.record);
    }
    if (process.speaks && !ending->continues)
        summary_print(&(struct summary){ending->kind, ending->number, totals, &balance, values},
                      scratch);
    if (totals != process.totals)
        exit_totals_destroy(totals);
}

static pid_t own_tid(void)
{
    return (pid_t)SYSTEM_CALL(SYS_gettid);
}

static bool retract_line(void *unused, char *head)
{
    (void)unused;
    return head_retract(head, &process.self.owner);
}

static void retract_lines(void *unused, struct text *scratch)
{
    /*
     * After setuid or chroot the file is out of reach. Then the ending stands, and the record says
     * that the process went on unmeasured. Any later line would count its threads twice.
     */
    if (!record_file_visit(&process.record, &ending_offset, scratch, retract_line, unused) &&
        process.record.bytes_written)
        process.phase = PHASE_ENDED;
}

static void retract_own_attempt(void)
{
    if (attempt_writer != own_tid())
        return;
    if (process.measured)
        workspace_run(retract_lines, NULL);
    attempt_writer = 0;
}

/* Takes the state lock alone, and returns whether the program's last lines are the caller's to
 * write. */
static bool take_the_last_word(struct lock_scope *scope)
{
    state_lock_alone(scope);
    /* A signal handler can run in the moment before an exec. */
    retract_own_attempt();
    /* A sandbox's SIGSYS can interrupt our own code, whose locks this thread may then hold. */
    return state_lock_held() != LOCK_SHARED && !attempt_writer && process.phase == PHASE_RUNNING;
}

/* Another thread is ending the process. If it is held up for long, the caller may have its way. */
static void stand_back(void)
{
    struct timespec left = {.tv_sec = 2};
    while (SYSTEM_CALL(SYS_nanosleep, &left, &left) == -EINTR)
        ;
}

void ending_yield_to_signal(void)
{
    if (dying_of_signal && !finished)
        stand_back();
}

static bool is_our_process(void)
{
    return !process.sandboxed && process.self.owner.pid == SYSTEM_CALL(SYS_getpid);
}

/* The process must end as the record says. */
static void yield_to_ender(void)
{
    if (ender && ender != own_tid()) {
        stand_back();
        ender = 0;
    }
}

void ending_yield_if_ended(void)
{
    if (process.phase != PHASE_ENDED || !is_our_process())
        return;
    ending_yield_to_signal();
    yield_to_ender();
}

static void end_for_good(struct ending ending)
{
    if (!is_our_process())
        return;
    if (ending.kind != ENDING_SIGNAL) {
        ending_yield_to_signal();
    } else {
        dying_of_signal = true;
        /* An exec would end this thread, and the signal with it. A pending signal outlives it. */
        if (attempts)
            SYSTEM_CALL(SYS_kill, process.self.owner.pid, ending.number);
    }
    features_end_process();
    struct lock_scope scope;
    if (take_the_last_word(&scope) && atomic_exchange(&process.phase, PHASE_ENDED) != PHASE_ENDED) {
        ender = own_tid();
        workspace_run(end_program, &ending);
    }
    finished = true;
    state_unlock(&scope);
    yield_to_ender();
}

void ending_write_final(enum ending_kind kind, int number)
{
    end_for_good((struct ending){.kind = kind, .number = number});
}

void ending_attempt(struct ending ending, struct lock_scope *scope)
{
    attempts++;
    ending_yield_to_signal();
    if (take_the_last_word(scope)) {
        attempt_writer = own_tid();
        workspace_run(end_program, &ending);
    } else if (ender && ender != own_tid()) {
        state_unlock(scope);
        stand_back();
        state_lock_alone(scope);
    }
}

void ending_retract(struct lock_scope *scope)
{
    retract_own_attempt();
    attempts--;
    state_unlock(scope);
}

void ending_forget_parent(void)
{
    dying_of_signal = finished = has_ended_at_exit = false;
    ender = attempt_writer = 0;
    attempts = 0;
}

/* Registered before the program's start-up code registers the destructors, so it runs later. */
static void end_at_exit(int status, void *unused)
{
    if (process.sandboxed || has_ended_at_exit)
        return;
    if (!finished)
        on_exit(end_at_exit, unused);
    ending_yield_to_signal();
    /*
     * In glibc this is exit's own last step: it flushes each stream and closes none. So the table
     * comes below the output, and a SIGPIPE on the way is the ending that is recorded.
     */
    fcloseall();
    /* A child of vfork would go on to use up the handlers that its parent needs. */
    if (!is_our_process())
        SYSTEM_CALL(SYS_exit_group, status);
    end_for_good((struct ending){.kind = ENDING_EXIT, .number = status, .orderly = true});
    has_ended_at_exit = true;
}

/* at_quick_exit would tie the handler to this library, and drop it when the destructors run. */
extern int register_for_quick_exit(void (*handler)(void),
                                   void *library) __asm__("__cxa_at_quick_exit");

static void end_at_quick_exit(void)
{
    if (!finished && is_our_process())
        register_for_quick_exit(end_at_quick_exit, NULL);
    ending_write_final(ENDING_EXIT, quick_exit_status);
}

void ending_note_quick_exit(int status)
{
    quick_exit_status = status;
}

void ending_watch(void)
{
    for (int copy = 0; copy < HANDLER_COPIES; copy++) {
        on_exit(end_at_exit, NULL);
        register_for_quick_exit(end_at_quick_exit, NULL);
    }
}
