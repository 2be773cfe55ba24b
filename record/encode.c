#include "record/encode.h"

#include "record/fields.h"
#include "record/line.h"

static void add_run(struct text *text, const char *run, const char *host,
                    const struct launch *launch)
{
    line_add_string(text, FIELD_RUN, run);
    line_add_string(text, FIELD_HOST, host);
    line_add_optional(text, FIELD_RANK, launch->rank);
    line_add_optional(text, FIELD_SIZE, launch->size);
}

static void add_command(struct text *text, const struct command *command)
{
    line_open_array(text, FIELD_COMMAND);
    for (size_t at = 0; at < command->size; at += strlen(command->words + at) + 1)
        line_add_string(text, NULL, command->words + at);
    line_close_array(text);
    line_add_if_true(text, FIELD_COMMAND_CUT, command->cut);
}

static void add_ending(struct text *text, enum ending_kind how, int number)
{
    line_add_string(text, FIELD_HOW, ending_name(how));
    if (how == ENDING_EXIT)
        line_add_number(text, FIELD_STATUS, (uint64_t)number & 0xff);
    if (how == ENDING_SIGNAL)
        line_add_number(text, FIELD_SIGNAL, (uint64_t)number);
}

static void add_events(struct text *text, const struct plan *plan)
{
    line_open_array(text, FIELD_EVENTS);
    for (size_t i = 0; i < plan->event_count; i++) {
        const struct plan_event *event = &plan->events[i];
        line_open_object(text, NULL);
        line_add_string(text, FIELD_NAME, event->name);
        line_add_string(text, FIELD_SOURCE, source_name(event->source));
        line_add_if_given(text, FIELD_GROUP, event->group_name);
        if (event->source == SOURCE_COMPONENT)
            line_add_string(text, FIELD_SCOPE, "process");
        if (event->source == SOURCE_NONE)
            line_add_string(text, FIELD_MISSING, event->missing);
        line_close_object(text);
    }
    line_close_array(text);
}

static void add_settings(struct text *text, const struct settings *settings)
{
    line_add_string(text, FIELD_DOMAIN, settings->domain == DOMAIN_ALL ? "all" : "user");
    line_add_number(text, FIELD_INTERVAL_NS, settings->interval_ns);
    line_add_number(text, FIELD_DELAY_NS, settings->delay_ns);
    line_open_object(text, FIELD_METRICS);
    for (size_t i = 0; i < settings->metric_count; i++)
        line_add_string(text, settings->metrics[i].name, settings->metrics[i].text);
    line_close_object(text);
    if (!settings->os_columns_named)
        return;
    line_open_array(text, FIELD_OS_COLUMNS);
    for (size_t column = 0; column < OS_COLUMN_COUNT; column++) {
        if (settings->os_columns_named & OS_BIT(column))
            line_add_string(text, NULL, os_columns[column].name);
    }
    line_close_array(text);
}

void encode_process(struct text *text, const struct process_line *line)
{
    line_begin(text, line_type_name(LINE_PROCESS), &line->owner);
    /* record/head.c looks for this field in the head of the line. */
    line_add_number(text, FIELD_IMAGE, line->image);
    line_add_number(text, FIELD_PPID, (uint64_t)line->ppid);
    add_run(text, line->run, line->host, &line->launch);
    line_add_number(text, FIELD_ORIGIN_UNIX_NS, line->origin_unix_ns);
    line_add_number(text, FIELD_START_NS, line->start_ns);
    line_add_flag(text, FIELD_FIRST, line->first);
    line_add_string(text, FIELD_NAME, line->name);
    line_add_string(text, FIELD_PROGRAM, line->command.program);
    add_command(text, &line->command);
    if (line->outside)
        line_add_string(text, FIELD_COLLECTOR, "outside");
    if (line->continues.pid)
        line_add_owner(text, FIELD_CONTINUES, &line->continues);
    add_events(text, line->plan);
    add_settings(text, line->settings);
    line_end(text);
}

static void add_placement(struct text *text, const struct placement *placement)
{
    if (placement->cpus[0])
        line_add_string(text, FIELD_CPUS, placement->cpus);
    if (placement->last_cpu >= 0)
        line_add_number(text, FIELD_LAST_CPU, (uint64_t)placement->last_cpu);
    if (placement->node >= 0)
        line_add_number(text, FIELD_NODE, (uint64_t)placement->node);
}

void encode_thread(struct text *text, const struct thread_line *line)
{
    line_begin(text, line_type_name(line->is_sample ? LINE_SAMPLE : LINE_THREAD), &line->owner);
    line_add_number(text, FIELD_TID, (uint64_t)line->tid);
    /* record/head.c looks for this field in the head of the line. */
    line_add_if_true(text, FIELD_FOREIGN, line->foreign);
    line_add_string(text, FIELD_NAME, line->name);
    line_add_if_given(text, FIELD_TITLE, line->title);
    line_add_number(text, FIELD_START_NS, line->start_ns);
    line_add_number(text, FIELD_TIME_NS, line->time_ns);
    line_add_unless_zero(text, FIELD_INTERVAL_NS, line->interval_ns);
    line_add_unless_zero(text, FIELD_THREADS, line->threads);
    line_add_unless_zero(text, FIELD_CREATOR, (uint64_t)line->creator);
    line_add_place(text, &line->routine);
    line_add_if_true(text, FIELD_ALIVE, line->alive);
    line_add_if_true(text, FIELD_LATE, line->late);
    line_add_if_true(text, FIELD_CUT_SHORT, line->cut_short);
    if (line->placement)
        add_placement(text, line->placement);
    line_add_counts_and(text, line->plan, line->counts, line->extra, line->extra_count);
    line_end(text);
}

void encode_region(struct text *text, const struct region_line *line)
{
    line_begin(text, line_type_name(LINE_REGION), &line->owner);
    line_add_number(text, FIELD_TID, (uint64_t)line->tid);
    line_add_string(text, FIELD_KIND, line->kind);
    line_add_string(text, FIELD_NAME, line->name);
    line_add_place(text, &line->place);
    line_add_number(text, FIELD_CALLS, line->calls);
    if (line->measured_calls < line->calls)
        line_add_number(text, FIELD_MEASURED_CALLS, line->measured_calls);
    line_add_if_true(text, FIELD_UNCLOSED, line->unclosed);
    line_add_if_true(text, FIELD_EXACT_TIME, line->exact_time);
    line_add_counts(text, line->plan, line->counts);
    if (line->wait)
        line_add_values(text, FIELD_WAIT, line->plan, line->wait);
    line_end(text);
}

void encode_exit(struct text *text, const struct exit_line *line)
{
    line_begin(text, line_type_name(LINE_EXIT), &line->owner);
    line_add_number(text, FIELD_TIME_NS, line->time_ns);
    /* record/head.c looks for the ending in the head of the line. */
    add_ending(text, line->how, line->number);
    line_add_number(text, FIELD_LOST_LINES, line->lost_lines);
    line_add_if_given(text, FIELD_TITLE, line->title);
    if (line->counts)
        line_add_counts(text, line->plan, line->counts);
    line_add_unless_zero(text, FIELD_PEAK_RSS_BYTES, line->peak_rss_bytes);
    line_add_if_true(text, FIELD_PEAK_RSS_INCOMPLETE, line->peak_rss_incomplete);
    line_add_unless_zero(text, FIELD_THROTTLED_NS, line->throttled_ns);
    line_add_strings(text, FIELD_WARNINGS, line->warnings, line->warning_count);
    unsigned columns = line->columns ? line->columns : OS_ACCOUNTED;
    if (line->total)
        line_add_usage(text, FIELD_TOTAL, line->total, columns);
    for (enum account account = 0; line->accounts && account < ACCOUNT_COUNT; account++) {
        const struct usage *usage = &line->accounts[account];
        if (account != ACCOUNT_EXCLUDED || usage->of[OS_CPU_NS])
            line_add_usage(text, account_name(account), usage, columns);
    }
    if (line->children && line->children->of[OS_CPU_NS])
        line_add_usage(text, FIELD_CHILDREN, line->children, columns);
    line_end(text);
}

void encode_unmeasured(struct text *text, const struct unmeasured_line *line)
{
    line_begin(text, line_type_name(LINE_UNMEASURED), &line->owner);
    line_add_number(text, FIELD_CHILD, (uint64_t)line->child);
    line_add_number(text, FIELD_TIME_NS, line->time_ns);
    line_add_string(text, FIELD_PROGRAM, line->program);
    line_add_string(text, FIELD_REASON, line->reason);
    line_add_if_true(text, FIELD_OUT_OF_REACH, line->out_of_reach);
    line_end(text);
}

void encode_command(struct text *text, const struct command_line *line)
{
    line_begin(text, line_type_name(LINE_COMMAND), NULL);
    add_run(text, line->run, line->host, &line->launch);
    line_add_number(text, FIELD_PID, (uint64_t)line->pid);
    add_command(text, &line->command);
    line_add_number(text, FIELD_ORIGIN_UNIX_NS, line->origin_unix_ns);
    add_ending(text, line->how, line->number);
    line_add_usage(text, FIELD_COUNTS, &line->counts, line->columns);
    line_add_unless_zero(text, FIELD_THROTTLED_NS, line->throttled_ns);
    line_add_if_given(text, FIELD_UNMEASURED, line->unmeasured);
    if (line->series) {
        line_add_string(text, FIELD_SERIES, line->series);
        line_add_number(text, FIELD_REPEAT, line->repeat);
    }
    line_end(text);
}
