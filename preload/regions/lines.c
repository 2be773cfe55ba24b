/* A thread's `region` lines. */
#include <alloca.h>

#include "preload/include/threadstat.h"
#include "preload/regions/ledger.h"
#include "preload/regions/openmp.h"
#include "preload/regions/regions.h"
#include "preload/regions/sites.h"
#include "preload/state/process.h"
#include "record/region_table.h"

enum {
    PATH_SIZE = THREADSTAT_MAX_DEPTH * (THREADSTAT_MAX_NAME_LENGTH + 1),
    BATCH_SIZE = 64 * 1024,
};

struct writer {
    const struct thread *thread;
    const struct thread_sink *sink;
    struct text lines;
    struct reading *now;
    struct reading *span;
    struct totals *totals;
};

static void add_path(struct text *path, const struct region *region)
{
    const char *names[THREADSTAT_MAX_DEPTH];
    size_t depth = 0;
    for (; region; region = region->outer)
        names[depth++] = region->name;
    while (depth--)
        TEXT_ADD(path, names[depth], depth ? "/" : "");
}

/* Ends the call that is under way, in the writer's copy. */
static void close_copy(const struct writer *writer, const struct region *region)
{
    const struct ledger *ledger = *thread_ledger(writer->thread);
    struct totals *totals = writer->totals;
    probe_span(writer->span, writer->now, totals_since(totals, &ledger->probe));
    bool counts = writer->span->slots[OS_WALL_NS] || (region->site && !ledger->probe.paused);
    bool over = region->site && openmp_end_open_phase(ledger, totals, writer->span,
                                                      writer->thread->latest->slots[OS_WALL_NS]);
    reading_add(&run.plan, totals_part(totals, PART_SUM + totals->phase), writer->span);
    totals->measured_calls += counts;
    totals->unclosed |= counts && !over;
}

static void fill_values(const struct writer *writer, enum phase phase, struct value *values)
{
    struct reading *sum = totals_part(writer->totals, PART_SUM + phase);
    sum->os_unread = OS_ALL & ~(*thread_ledger(writer->thread))->probe.region_columns;
    for (size_t column = 0; column < column_count(&run.plan); column++)
        values[column] = probe_value(sum, column);
}

static void add_line(struct writer *writer, const struct site *site,
                     const struct region_share *share)
{
    struct text *line = &writer->lines;
    line_begin(line, "region", &process.self.owner);
    line_add_number(line, "tid", (uint64_t)writer->thread->tid);
    line_add_string(line, "kind", site ? "openmp" : "user");
    line_add_string(line, "name", share->name);
    if (site)
        modules_add_place(line, &site->place);
    line_add_number(line, "calls", share->calls);
    if (writer->totals->measured_calls < share->calls)
        line_add_number(line, "measured_calls", writer->totals->measured_calls);
    if (writer->totals->barriers_sampled)
        line_add_flag(line, "barriers_sampled", true);
    if (share->unclosed)
        line_add_flag(line, "unclosed", true);
    line_add_counts(line, &run.plan, share->counts);
    if (site)
        line_add_values(line, "wait", &run.plan, share->wait);
    line_end(line);
}

static void write_region(struct writer *writer, const struct region *region)
{
    struct totals *totals = writer->totals;
    region_snapshot(region, totals);
    uint64_t skipped_calls = region->skipped_calls;
    if (totals->phase != PHASE_CLOSED)
        close_copy(writer, region);
    if (!totals->measured_calls)
        return;
    if (skipped_calls) {
        probe_span(writer->span, writer->now, (*thread_ledger(writer->thread))->probe.warm);
        openmp_finish_estimate(totals, skipped_calls, writer->span);
    }

    char path[PATH_SIZE];
    struct value values[PHASE_COUNT][MOST_COLUMNS];
    struct text name = TEXT_IN(path);
    fill_values(writer, PHASE_WORK, values[PHASE_WORK]);
    if (region->site) {
        site_add_name(&name, region->site);
        fill_values(writer, PHASE_WAIT, values[PHASE_WAIT]);
    } else {
        add_path(&name, region);
    }
    struct region_share share = {.name = path,
                                 .site = region->site,
                                 .tid = writer->thread->tid,
                                 .calls = totals->measured_calls + skipped_calls,
                                 .sampled = skipped_calls || totals->barriers_sampled,
                                 .unclosed = totals->unclosed,
                                 .counts = values[PHASE_WORK],
                                 .wait = region->site ? values[PHASE_WAIT] : NULL};
    add_line(writer, region->site, &share);
    if (writer->sink->tally)
        region_table_add(tally_regions(writer->sink->tally), &run.plan, &share);
}

void regions_write(const struct thread *thread, const struct thread_sink *sink)
{
    if (!*thread_ledger(thread) || process.warming_up)
        return;
    size_t size = reading_size(&run.plan);
    struct writer writer = {.thread = thread, .sink = sink};
    writer.lines = text_in(sink->scratch->data, sink->scratch->capacity);
    writer.now = alloca(size);
    writer.span = alloca(size);
    writer.totals = alloca(sizeof(struct totals) + PART_COUNT * size);
    probe_clear(writer.span);
    probe_convert(&(*thread_ledger(thread))->probe, writer.now, thread->latest);
    for (const struct region *region = (*thread_ledger(thread))->first; region;
         region = region->next) {
        write_region(&writer, region);
        if (writer.lines.length > (region->next ? BATCH_SIZE : 0)) {
            record_file_append(&process.record, &writer.lines);
            writer.lines = text_in(writer.lines.data, writer.lines.capacity);
            state_lock_note_progress();
        }
    }
}
