#include "preload/regions/lines.h"

enum { BATCH_SIZE = 64 * 1024 };

void thread_counts_so_far(const struct thread *thread, struct reading *counts)
{
    readings_span(counts, thread->paused ? thread->paused_at : thread->latest, thread->baseline);
}

static void flush(struct region_writer *writer)
{
    if (writer->lines.length)
        record_file_append(&process.record, &writer->lines);
    writer->lines = text_in(writer->sink->scratch->data, writer->sink->scratch->capacity);
    state_lock_note_progress();
}

void region_lines_write(const struct thread *thread, const struct thread_sink *sink,
                        const struct counter_view *view,
                        void (*add_regions)(struct region_writer *writer))
{
    if (process.warming_up)
        return;
    struct region_writer writer = {thread, sink, view, .whole = READING_ON_STACK()};
    struct reading *now = READING_ON_STACK();
    writer.now = view_at(view, thread->latest, now);
    thread_counts_so_far(thread, writer.whole);
    flush(&writer);
    add_regions(&writer);
    flush(&writer);
}

/*
 * Estimates could make a region exceed its own thread. So could its CPU time, which in a virtual
 * machine includes what the host took away.
 */
static void hold_within_thread(const struct reading *whole, uint64_t *counts, uint64_t *wait)
{
    for (size_t slot = 0; slot < run.plan.slot_count; slot++) {
        if (slot < OS_COLUMN_COUNT ? (whole->os_failed | whole->os_unread) & OS_BIT(slot)
                                   : whole->failure != NULL)
            continue;
        counts[slot] = smaller(counts[slot], whole->slots[slot]);
        if (wait)
            wait[slot] = smaller(wait[slot], whole->slots[slot] - counts[slot]);
    }
}

static void fill_values(const struct region_writer *writer, struct reading *sum,
                        struct value *values)
{
    sum->os_unread = (OS_ALL & ~writer->view->region_columns) | OS_IO;
    for (size_t column = 0; column < column_count(&run.plan); column++)
        values[column] = readings_value(sum, column);
}

static void add_line(struct region_writer *writer, struct region_line *line)
{
    line->owner = process.self.owner;
    line->tid = writer->thread->tid;
    line->plan = &run.plan;
    encode_region(&writer->lines, line);
    if (writer->lines.length > BATCH_SIZE)
        flush(writer);
}

void region_lines_add(struct region_writer *writer, struct region_line line, const void *identity,
                      struct reading *counts, struct reading *wait)
{
    struct value *values = VALUES_ON_STACK(&run.plan);
    struct value *wait_values = VALUES_ON_STACK(&run.plan);
    hold_within_thread(writer->whole, counts->slots, wait ? wait->slots : NULL);
    fill_values(writer, counts, values);
    if (wait)
        fill_values(writer, wait, wait_values);
    line.counts = values;
    line.wait = wait ? wait_values : NULL;
    line.exact_time = line.measured_calls < line.calls;
    add_line(writer, &line);
    if (writer->sink->totals)
        exit_totals_add_region(
            writer->sink->totals,
            &(struct region_share){.name = line.name,
                                   .site = identity,
                                   .tid = line.tid,
                                   .thread_start_ns = writer->thread->began.of[OS_WALL_NS],
                                   .thread_end_ns = writer->thread->latest->slots[OS_WALL_NS],
                                   .calls = line.calls,
                                   .sampled = line.exact_time,
                                   .exact_time = line.exact_time,
                                   .unclosed = line.unclosed,
                                   .counts = line.counts,
                                   .wait = line.wait});
}

void region_lines_add_timed(struct region_writer *writer, struct region_line line, uint64_t wall_ns)
{
    struct value *values = VALUES_ON_STACK(&run.plan);
    for (size_t column = 0; column < column_count(&run.plan); column++)
        values[column] = (struct value){.state = VALUE_UNREAD};
    values[OS_WALL_NS] = readings_exact(wall_ns);
    line.counts = values;
    line.measured_calls = line.calls;
    add_line(writer, &line);
}
