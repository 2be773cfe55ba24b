/* The report as Chrome trace JSON, for Perfetto. */
#include <inttypes.h>
#include <stdlib.h>

#include "tools/report/contents.h"
#include "tools/timeline/timeline.h"
#include "tools/util/cli.h"

/* No real pid is this high. It names the whole run, and those above it stand in for reused pids. */
enum { RUN_PID = 1 << 22 };

struct trace {
    const struct report *report;
    struct json_writer out;
    struct axis axis;
    char **rate_names; /* by column; NULL for one that gets no counter track */
    int64_t *pids;     /* by process; 0 until it has appeared */
    size_t pid_count;
    struct map taken_pids;
    struct map owners; /* by serial, of sampled threads that have not ended */
};

static void write_time(struct trace *trace, const char *key, double ns)
{
    write_value(&trace->out, key, figure_real(ns / 1000, 0));
}

static void start_event(struct trace *trace, const char *phase, const char *name, int64_t pid)
{
    write_object(&trace->out, NULL);
    write_string(&trace->out, "ph", phase);
    write_string(&trace->out, "name", name);
    write_integer(&trace->out, "pid", pid);
}

static void write_name(struct trace *trace, const char *kind, int64_t pid, int64_t tid,
                       const char *name)
{
    start_event(trace, "M", kind, pid);
    write_integer(&trace->out, "tid", tid);
    write_object(&trace->out, "args");
    write_string(&trace->out, "name", name);
    write_end(&trace->out);
    write_end(&trace->out);
}

struct track {
    int64_t pid;
    const char *owner, *quantity; /* Perfetto joins them into the track's name */
};

static void write_level(struct trace *trace, struct track track, int64_t time_ns, double level)
{
    start_event(trace, "C", track.owner, track.pid);
    write_time(trace, "ts",
               (double)(time_ns < trace->axis.from_ns ? trace->axis.from_ns : time_ns));
    write_object(&trace->out, "args");
    write_value(&trace->out, track.quantity, figure_real(level, 0));
    write_end(&trace->out);
    write_end(&trace->out);
}

static int64_t pid_in_trace(struct trace *trace, const struct process *process)
{
    while (trace->pid_count <= process->index)
        (void)APPEND(trace->pids, trace->pid_count);
    int64_t *pid = &trace->pids[process->index];
    if (*pid)
        return *pid;
    void **taken = map_slot(&trace->taken_pids, &process->pid, sizeof(process->pid));
    bool is_free = !*taken && process->pid > 0 && process->pid < RUN_PID;
    *taken = trace;
    return *pid = is_free ? process->pid : RUN_PID + 1 + (int64_t)process->index;
}

static void write_process_name(struct trace *trace, const struct image *image, int64_t pid)
{
    const struct process *process = image->process;
    char buffer[512];
    struct text name = TEXT_IN(buffer);
    if (process->rank != NO_RANK) {
        text_add(&name, "rank ");
        text_add_signed(&name, process->rank);
        text_add(&name, ": ");
    }
    text_add(&name, image->program);
    if (trace->report->model->host_count > 1)
        TEXT_ADD(&name, " on ", process->host);
    write_name(trace, "process_name", pid, pid, buffer);
}

/* A thread's tracks keep its first name, since Perfetto would start new ones for a new name. */
static const char *track_owner(struct trace *trace, const struct thread *thread)
{
    void **owner = map_slot(&trace->owners, &thread->serial, sizeof(thread->serial));
    if (!*owner)
        *owner = must_format("%s %" PRId64, thread_label(thread), thread->tid);
    return *owner;
}

static void write_metrics(struct trace *trace, struct track track, const struct gains *gains)
{
    const struct columns *columns = &trace->report->model->columns;
    const struct gain *cpu = &gains->items[OS_CPU_NS];
    if (!cpu->present || cpu->to_ns <= trace->axis.from_ns || cpu->from_ns >= trace->axis.to_ns)
        return;
    struct counts counts = {0};
    for (size_t i = gains->size; i-- > 0;) {
        const struct gain *gain = &gains->items[i];
        *counts_at(&counts, i) = (struct count){
            .value = gain->amount, .present = gain->present && gain->from_ns == cpu->from_ns};
    }
    struct sums sums = {0};
    sums_add(&sums, &counts);
    for (size_t i = 0; i < columns->count; i++) {
        track.quantity = trace->rate_names[i];
        if (!track.quantity || columns->items[i]->kind != COLUMN_METRIC)
            continue;
        struct figure value = columns_value(columns, columns->items[i], &sums);
        if (value.present)
            write_level(trace, track, cpu->from_ns, value.number);
    }
    sums_release(&sums);
    free(counts.items);
}

static void write_counters(void *context, const struct thread *thread, const struct gains *gains)
{
    struct trace *trace = context;
    if (!gains->of_samples || gains->size <= OS_CPU_NS)
        return;
    const struct columns *columns = &trace->report->model->columns;
    const char *owner = track_owner(trace, thread);
    struct track track = {pid_in_trace(trace, thread->image->process), owner, NULL};
    for (size_t i = 0; i < gains->size && i < columns->count; i++) {
        const struct gain *gain = &gains->items[i];
        track.quantity = trace->rate_names[i];
        if (!gain->present || !track.quantity || gain->to_ns <= trace->axis.from_ns ||
            gain->previous_ns >= trace->axis.to_ns)
            continue;
        if (gain->previous_ns < gain->from_ns && gain->from_ns > trace->axis.from_ns)
            write_level(trace, track, gain->previous_ns, 0);
        if (gain->from_ns < trace->axis.to_ns)
            write_level(trace, track, gain->from_ns,
                        rate_for_people(columns->items[i], gain_rate(gain)));
        if (!thread->incomplete && gain->to_ns <= trace->axis.to_ns)
            write_level(trace, track, gain->to_ns, 0);
    }
    write_metrics(trace, track, gains);
}

/* Where others were sampled after an unfinished thread's last sample, it is known to have slept. */
static void write_last_sleep(struct trace *trace, const struct thread *thread, int64_t pid)
{
    const struct image *image = thread->image;
    if (image->interval_ns <= 0 || image->end_ns - thread->end_ns < image->interval_ns / 2 ||
        thread->end_ns >= trace->axis.to_ns)
        return;
    const char *owner = track_owner(trace, thread);
    for (size_t i = 0; i < trace->report->model->columns.count; i++) {
        if (trace->rate_names[i] && counts_get(&thread->counts, i).present)
            write_level(trace, (struct track){pid, owner, trace->rate_names[i]}, thread->end_ns, 0);
    }
}

static void write_counts(struct trace *trace, const struct thread *thread)
{
    const struct report *report = trace->report;
    /* This second pass has not reached the program's exit line yet, so ask the first pass's model.
     */
    size_t index = thread->image->index;
    bool is_cut = index < report->model->image_count &&
                  report->model->images[index]->outcome.how == ENDING_SANDBOX;
    struct sums sums = {.marks = is_cut ? MARK_INCOMPLETE : 0};
    sums_add(&sums, &thread->counts);
    for (size_t i = 0; i < report->column_count; i++) {
        const struct column *column = report->columns[i];
        struct figure value = columns_value(&report->model->columns, column, &sums);
        write_value(&trace->out, column->name, value);
        if (value.marks) {
            char *key = must_format("%s is", column->name);
            write_marks(&trace->out, key, value.marks);
            free(key);
        }
    }
    sums_release(&sums);
}

static void write_thread(void *context, const struct thread *thread)
{
    struct trace *trace = context;
    const struct process *process = thread->image->process;
    int64_t pid = pid_in_trace(trace, process);
    int64_t tid = thread->tid == process->pid ? pid : thread->tid;
    if (thread->tid == process->pid || !thread->image->main_thread_seen)
        write_process_name(trace, thread->image, pid);
    write_name(trace, "thread_name", pid, tid, thread_label(thread));

    if (thread->incomplete)
        write_last_sleep(trace, thread, pid);
    free(map_take(&trace->owners, &thread->serial, sizeof(thread->serial)));

    double length_ns = (double)(trace->axis.to_ns - trace->axis.from_ns);
    double from = axis_place(trace->axis, thread->start_ns);
    double to = axis_place(trace->axis, thread->end_ns);
    start_event(trace, "X", thread_label(thread), pid);
    write_integer(&trace->out, "tid", tid);
    write_time(trace, "ts", (double)trace->axis.from_ns + from * length_ns);
    write_time(trace, "dur", to > from ? (to - from) * length_ns : 0);
    write_object(&trace->out, "args");
    write_string(&trace->out, "role", thread->role);
    write_integer(&trace->out, "pid", process->pid);
    write_boolean(&trace->out, "finished", !thread->incomplete);
    write_counts(trace, thread);
    write_end(&trace->out);
    write_end(&trace->out);
}

static void write_run_counter(struct trace *trace, const struct timeline *timeline,
                              const struct column *column, const char *name)
{
    struct track track = {RUN_PID, "all threads", name};
    for (size_t bin = 0; bin < CURVE_BINS; bin++) {
        struct figure value = timeline_value(timeline, column, bin);
        int64_t time_ns = trace->axis.from_ns + (int64_t)((double)bin * axis_bin_ns(trace->axis));
        if (value.present)
            write_level(trace, track, time_ns, value.number);
    }
}

static char *rate_name(const struct report *report, const struct column *column)
{
    struct figure total = view_value(report->roles, &report->roles->total, column);
    bool is_estimate = total.marks & MARK_ESTIMATED || !report->model->sample_count;
    const char *unit = column->kind == COLUMN_METRIC ? "" : column->is_time ? " (s/s)" : "/s";
    return must_format("%s%s%s", is_estimate ? "~" : "", column->heading, unit);
}

static void print(const struct report *report, FILE *stream)
{
    const struct model *model = report->model;
    struct trace trace = {.report = report,
                          .out = {.stream = stream, .lines_to_depth = 2},
                          .axis = axis_of_model(model),
                          .rate_names = must_allocate(model->columns.count, sizeof(char *))};
    for (size_t i = 0; i < report->column_count; i++) {
        const struct column *column = report->columns[i];
        if (column->index != OS_WALL_NS && report_column_is_worth_drawing(report, column) &&
            !trace.rate_names[column->index])
            trace.rate_names[column->index] = rate_name(report, column);
    }
    findings_warn(&report->findings);
    write_object(&trace.out, NULL);
    write_array(&trace.out, "traceEvents");
    write_name(&trace, "process_name", RUN_PID, RUN_PID, "whole run");
    struct timeline timeline;
    timeline_read(&timeline, report->run, report->roles, report->focus,
                  (struct gain_observer){&trace, write_counters, write_thread});
    for (size_t i = 0; i < model->columns.count; i++) {
        if (trace.rate_names[i])
            write_run_counter(&trace, &timeline, model->columns.items[i], trace.rate_names[i]);
        free(trace.rate_names[i]);
    }
    write_end(&trace.out);
    write_string(&trace.out, "displayTimeUnit", "ms");
    write_object(&trace.out, "metadata");
    write_string(&trace.out, "command", model->command);
    write_string(&trace.out, "run", report->run->id);
    write_findings(&trace.out, &report->findings);
    write_end(&trace.out);
    write_end(&trace.out);

    timeline_release(&timeline);
    map_clear(&trace.owners, free);
    map_clear(&trace.taken_pids, NULL);
    free(trace.rate_names);
    free(trace.pids);
}

const struct report_format report_as_trace = {.name = "trace", .default_top = 1, .print = print};
