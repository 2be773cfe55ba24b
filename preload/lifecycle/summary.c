#include "preload/lifecycle/summary.h"

#include <fcntl.h>

#include "base/errors.h"
#include "base/system.h"
#include "preload/guard/output.h"
#include "preload/state/messages.h"
#include "preload/state/process.h"
#include "preload/state/warnings.h"
#include "record/exit_table.h"
#include "record/head.h"
#include "record/notes.h"
#include "record/words.h"

static void add_title(struct text *text, const struct summary *summary)
{
    char program[40];
    struct text name = TEXT_IN(program);
    text_add_printable(&name, process.program);
    TEXT_ADD(text, "\n", MESSAGE_PREFIX, program, " (pid ");
    text_add_signed(text, process.self.owner.pid);
    if (process.launch.rank >= 0)
        text_add(text, ", rank 0");
    if (!process.measured) {
        TEXT_ADD(text, ") was not measured, as ",
                 process_has_tsan() ? "it is built with TSan\n" : "`include` or `exclude` asks\n");
        return;
    }
    text_add(text, "), ");
    text_add(text, words_count(exit_totals_sum(summary->totals)->threads, "thread").text);
    text_add(text, " in ");
    text_add(text, words_time((double)(clock_ns(CLOCK_MONOTONIC) - process.start_ns)).text);
    struct figure peak = figure_whole((int64_t)summary->balance->peak_rss_bytes, 0);
    if (peak.integer)
        TEXT_ADD(text, ", peak memory ", words_value(peak, UNIT_BYTES).text);
    if (summary->how == ENDING_SIGNAL) {
        text_add(text, ", killed by signal ");
        text_add_signed(text, summary->number);
    } else if (summary->how == ENDING_EXEC) {
        text_add(text, ", until it became a program that is not measured");
    } else if (summary->how == ENDING_SANDBOX) {
        text_add(text, ", until its seccomp filter shut us out");
    }
    text_add(text, "\n");
}

static void print_tables(struct page *page, const struct summary *summary)
{
    if (process.warming_up) {
        page_print(page, "\nnothing was counted: the program ended before its `delay` did\n");
        return;
    }
    struct exit_table source = {&run.plan, &run.settings, summary->totals, summary->balance->of};
    exit_table_print_threads(page, &source);
    exit_table_print_regions(page, &source);
    page_print(page, "\n");
    size_t warning_count = 0;
    const char *const *warnings = warnings_list(&warning_count);
    for (size_t i = 0; i < warning_count; i++)
        page_print_wrapped(page, STYLE_PLAIN, "! ", warnings[i]);
    notes_print_doubts(page, &run.plan, summary->totals);
}

/* The sampler's own exit is in the children's time, and stays well below this. */
#define LEAST_NOTABLE_NS (10 * NS_PER_MS)

/* What the record holds besides this process. */
struct others {
    bool known; /* false if the record could not be read */
    uint64_t processes;
    uint64_t unmeasured_programs;
};

static bool count_others(void *context, char *head)
{
    struct others *others = context;
    others->processes += head_starts_other_process(head, &process.self.owner);
    others->unmeasured_programs += head_type(head, strnlen(head, HEAD_SIZE)) == LINE_UNMEASURED;
    return false;
}

/* Nothing else in the table would show that work is missing. */
static void print_lost_children(const struct page *page, const struct summary *summary,
                                const struct others *others)
{
    uint64_t cpu_ns = summary->balance->children.of[OS_CPU_NS];
    bool lacks_all = others->known && !others->processes && cpu_ns >= LEAST_NOTABLE_NS;
    if (!others->unmeasured_programs && !lacks_all)
        return;
    char buffer[256];
    struct text note = TEXT_IN(buffer);
    if (others->unmeasured_programs)
        TEXT_ADD(&note, words_count(others->unmeasured_programs, "program").text,
                 " could not be measured, which `threadstat report` names");
    else
        text_add(&note, "no child of this process was measured");
    if (cpu_ns)
        TEXT_ADD(&note, "; all its children used ", words_time((double)cpu_ns).text,
                 " of CPU time");
    page_print_wrapped(page, STYLE_PLAIN, "! ", buffer);
}

/* From the current directory, if it lies there. */
static const char *short_path(const char *path, char current[PATH_MAX])
{
    long size = SYSTEM_CALL(SYS_getcwd, current, PATH_MAX);
    bool below = size > 2 && strncmp(path, current, (size_t)size - 1) == 0 && path[size - 1] == '/';
    return below ? path + size : path;
}

static void print_whereabouts(const struct page *page, uint64_t others)
{
    struct text *text = page->text;
    char buffer[2 * PATH_MAX];
    char current[PATH_MAX];
    struct text note = TEXT_IN(buffer);
    bool holds_more = others || process.self.image || process.launch.size > 1;
    if (holds_more) {
        text_add(&note, "the record also holds ");
        if (process.launch.size > 1)
            text_add(&note, "the other ranks");
        else if (others)
            text_add(&note, words_count(others, "other process").text);
        if (process.self.image) {
            text_add(&note, others || process.launch.size > 1 ? " and " : "");
            text_add(&note, words_count(process.self.image, "earlier program").text);
            text_add(&note, " of this process");
        }
        text_add(&note, "; see all with");
        page_print_wrapped(page, STYLE_PLAIN, "", buffer);
    }
    text_add(text, holds_more ? "  threadstat report " : "record: ");
    text_add_printable(text, short_path(run.directory, current));
    text_add(text, "\n");
}

static void add_losses(struct text *text)
{
    text_add(text, MESSAGE_PREFIX);
    text_add(text, words_count(process.record.lost_lines, "line").text);
    if (process.record.error == RECORD_FULL) {
        text_add(text, " of the record lost: it has reached `max_size`\n");
        return;
    }
    text_add(text, " of the record lost: cannot write in ");
    text_add_printable(text, run.directory);
    text_add(text, ": ");
    text_add_error(text, process.record.error);
    text_add(text, "\n");
}

/* Appending, since the path may be the program's own log, or /dev/stdout. */
static int write_to_path(const char *path, const struct text *text)
{
    long fd = output_open(AT_FDCWD, path, O_WRONLY | O_CREAT | O_APPEND);
    if (fd < 0)
        return (int)fd;
    int error = output_stream((int)fd, text->data, text->length);
    SYSTEM_CALL(SYS_close, fd);
    return error;
}

static void add_body(struct text *text, const struct summary *summary, bool to_stderr)
{
    struct others others = {0};
    if (!process.measured || summary->balance->children.of[OS_CPU_NS] ||
        record_file_size(&process.record) > process.record.bytes_written)
        others.known = run.directory && record_file_visit(&process.record, &(uint64_t){0}, text,
                                                          count_others, &others);
    add_title(text, summary);
    struct page page = {.width = PAGE_DEFAULT_WIDTH, .text = text};
    if (process.measured)
        print_tables(&page, summary);
    notes_print_components(&page, &run.plan, summary->process_values);
    notes_print_uncounted(&page, &run.plan,
                          NOTES_GROUP_EVENTS | (to_stderr ? 0 : NOTES_NAMED_EVENTS));
    if (!process.record.lost_lines)
        print_lost_children(&page, summary, &others);
    page_print_legend(&page);
    if (record_file_is_full(&process.record))
        page_print(&page, "! the record has reached `max_size`, and lacks any later process\n");
    if (process.record.fate == RECORD_ROTATED)
        text_add(text,
                 "the record was rotated away during the run; `max_size` can keep it small\n");
    else if (process.record.fate == RECORD_DELETED)
        text_add(text, "the record was deleted during the run; put it elsewhere with `output`\n");
    else if (others.processes || process.record.bytes_written)
        print_whereabouts(&page, others.processes);
}

void summary_print(const struct summary *summary, struct text *scratch)
{
    const char *path = run.settings.summary;
    bool to_stderr = strcmp(path, "stderr") == 0;
    struct text text = text_in(scratch->data, scratch->capacity);
    if (summary->totals)
        add_body(&text, summary, to_stderr);
    if (summary->totals && !to_stderr) {
        /* If the file cannot be written, the table goes to stderr after all. */
        keeper.borrow_begin();
        int error = write_to_path(path, &text);
        keeper.borrow_end();
        if (error) {
            text_add(&text, MESSAGE_PREFIX "cannot write the table to ");
            text_add_printable(&text, path);
            text_add(&text, ": ");
            text_add_error(&text, error);
            text_add(&text, "\n");
        } else {
            text = text_in(scratch->data, scratch->capacity);
        }
    }
    if (process.record.lost_lines && run.directory &&
        (process.record.bytes_written || !process.record_refused))
        add_losses(&text);
    messages_write(&text);
}
