#include "preload/ending.h"

#include <stdio.h>
#include <stdlib.h>

#include "preload/counters/components.h"
#include "preload/guard/gate.h"
#include "preload/guard/workspace.h"
#include "preload/process.h"
#include "preload/summary.h"
#include "preload/thread_line.h"
#include "preload/threads.h"

/*
 * Threads that exit at once each take a handler off the list, and one that finds the list empty
 * ends the process under our feet. So ours stands there several times, and puts itself back.
 */
enum { HANDLER_COPIES = 4 };

static atomic_int quick_exit_status;
static atomic_bool dying_of_signal;

static void write_live_threads(const struct thread_sink *sink)
{
    /* Read all before writing any: the others run on meanwhile. */
    struct thread_cursor cursor = {0};
    for (struct thread *thread; (thread = thread_pool_next(&cursor));) {
        if (thread != this_thread)
            counter_set_read_other(thread->counters, thread->latest, true);
        gate_note_progress();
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

static void write_exit_line(struct text line, const struct ending *ending,
                            const struct balance *balance, const struct value *process_values)
{
    static const char *const kinds[] = {"exit", "signal", "exec"};
    line_begin(&line, "exit", &process.self.owner);
    line_add_number(&line, "time_ns", process_time_ns(clock_ns(CLOCK_MONOTONIC)));
    line_add_string(&line, "how", kinds[ending->kind]);
    if (ending->kind != ENDING_EXEC)
        line_add_number(&line, ending->kind == ENDING_EXIT ? "status" : "signal",
                        (uint64_t)ending->number & 0xff);
    line_add_number(&line, "lost_lines", process.record.lost_lines);
    if (process_values)
        line_add_counts(&line, &run.plan, process_values);
    line_add_usage(&line, "total", &balance->of[ACCOUNT_TOTAL]);
    line_add_usage(&line, "startup", &balance->of[ACCOUNT_STARTUP]);
    line_add_usage(&line, "overhead", &balance->of[ACCOUNT_OVERHEAD]);
    if (balance->of[ACCOUNT_EXCLUDED].of[OS_CPU_NS])
        line_add_usage(&line, "excluded", &balance->of[ACCOUNT_EXCLUDED]);
    line_add_usage(&line, "unattributed", &balance->of[ACCOUNT_UNATTRIBUTED]);
    line_end(&line);
    record_file_append(&process.record, &line);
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
    struct value values[MOST_COLUMNS];
    bool has_process_values = find_process_values(ending, values);
    struct tally *tally = process.tally && !ending->continues ? tally_copy(process.tally) : NULL;
    if (process.measured) {
        ending->offset = record_file_size(&process.record);
        write_live_threads(&(struct thread_sink){scratch, &balance, tally});
        struct usage now = {0};
        os_read_self(now.of);
        if (this_thread)
            balance_book(&balance, ACCOUNT_OVERHEAD, entry.of, now.of);
        accounts_close(&balance);
        write_exit_line(text_in(scratch->data, scratch->capacity), ending, &balance,
                        has_process_values ? values : NULL);
    }
    if (process.speaks && !ending->continues)
        summary_print(&(struct summary){ending, tally, &balance, values}, scratch);
    tally_destroy(tally);
}

bool ending_write(struct ending *ending)
{
    /* A sandbox's SIGSYS can interrupt our own code, whose locks this thread may then hold. */
    enum process_phase running = PHASE_RUNNING;
    if (gate_held() == GATE_SHARED ||
        !atomic_compare_exchange_strong(&process.phase, &running, PHASE_ENDED))
        return false;
    workspace_run(end_program, ending);
    return true;
}

static void end_for_good(struct ending ending)
{
    if (process.self.owner.pid != SYSTEM_CALL(SYS_getpid))
        return;
    struct gate_pass pass;
    gate_enter_alone(&pass);
    bool ended_here = ending_write(&ending);
    if (ended_here && ending.kind == ENDING_SIGNAL)
        dying_of_signal = true;
    gate_leave(&pass);
    /* Without us the signal would have ended the process by now, so it must win the race. */
    if (!ended_here && dying_of_signal)
        SYSTEM_CALL(SYS_nanosleep, &(struct timespec){.tv_sec = 2}, NULL);
}

void ending_write_final(enum ending_kind kind, int number)
{
    end_for_good((struct ending){.kind = kind, .number = number});
}

static bool retract_line(void *unused, char *head)
{
    (void)unused;
    return line_retract(head, &process.self.owner);
}

static void retract_lines(void *ending, struct text *scratch)
{
    record_file_visit(&process.record, ((const struct ending *)ending)->offset, scratch,
                      retract_line, NULL);
}

void ending_retract(const struct ending *ending)
{
    if (process.measured)
        workspace_run(retract_lines, (void *)ending);
    process.phase = PHASE_RUNNING;
}

/* Registered before the program's start-up code registers the destructors, so it runs after them.
 */
static void end_at_exit(int status, void *unused)
{
    if (process_is_running()) {
        on_exit(end_at_exit, unused);
        /* libc flushes after us. The table belongs below the output, if its lock is free. */
        if (process.tally && ftrylockfile(stdout) == 0) {
            fflush_unlocked(stdout);
            funlockfile(stdout);
        }
    }
    end_for_good((struct ending){.kind = ENDING_EXIT, .number = status, .orderly = true});
}

static void end_at_quick_exit(void)
{
    ending_write_final(ENDING_EXIT, quick_exit_status);
}

void ending_note_quick_exit(int status)
{
    quick_exit_status = status;
}

/* at_quick_exit would tie the handler to this library, and drop it when the destructors run. */
extern int register_for_quick_exit(void (*handler)(void),
                                   void *library) __asm__("__cxa_at_quick_exit");

void ending_watch(void)
{
    for (int copy = 0; copy < HANDLER_COPIES; copy++) {
        on_exit(end_at_exit, NULL);
        register_for_quick_exit(end_at_quick_exit, NULL);
    }
}
