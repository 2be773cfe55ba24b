#include "record/notes.h"

#include "record/words.h"

enum { NOTE_SIZE = 4096 };

/* Takes the columns that share the reason of `first` out of `reasons`, and names them. */
static void add_names(struct text *note, const struct plan *plan, const char **reasons,
                      size_t first)
{
    const char *reason = reasons[first];
    for (size_t column = first; column < column_count(plan); column++) {
        if (!reasons[column] || strcmp(reasons[column], reason) != 0)
            continue;
        reasons[column] = NULL;
        if (note->length < NOTE_SIZE / 2) {
            text_add(note, column == first ? "" : ", ");
            text_add_printable(note, column_name(plan, column));
        }
    }
}

/* The lack of an event that is only there by default deserves no warning. */
static bool is_asked_for(const struct plan *plan, size_t column)
{
    const char *group = plan->events[column - OS_COLUMN_COUNT].group_name;
    return !group || strcmp(group, "default") != 0;
}

static const char *group_of(const struct plan *plan, size_t column)
{
    return is_asked_for(plan, column) ? plan->events[column - OS_COLUMN_COUNT].group_name : NULL;
}

static void print_note(const struct page *page, const char *printable)
{
    page_print_wrapped(page, STYLE_PLAIN, "! ", printable);
}

/* With a prefix, each note is one line. */
static void print_uncounted(const struct page *page, const char *prefix, const struct plan *plan,
                            unsigned which)
{
    const char *reasons[MOST_COLUMNS] = {0};
    for (size_t i = 0; i < plan->event_count; i++) {
        const struct plan_event *event = &plan->events[i];
        if (event->source == SOURCE_NONE &&
            (which & (event->group_name ? NOTES_GROUP_EVENTS : NOTES_NAMED_EVENTS)))
            reasons[OS_COLUMN_COUNT + i] = event->missing;
    }
    for (size_t column = OS_COLUMN_COUNT; column < column_count(plan); column++) {
        const char *reason = reasons[column];
        if (!reason)
            continue;
        char buffer[NOTE_SIZE];
        struct text note = TEXT_IN(buffer);
        TEXT_ADD(&note, prefix ? prefix : "", "not counted: ");
        add_names(&note, plan, reasons, column);
        if (group_of(plan, column)) {
            text_add(&note, " (so group ");
            text_add_printable(&note, group_of(plan, column));
            text_add(&note, " is incomplete)");
        }
        text_add(&note, ": ");
        text_add_printable(&note, reason);
        if (prefix)
            TEXT_ADD(page->text, buffer, "\n");
        else
            page_print_wrapped(page, STYLE_PLAIN, is_asked_for(plan, column) ? "! " : "- ", buffer);
    }
}

void notes_add_uncounted(struct text *text, const char *prefix, const struct plan *plan,
                         unsigned which)
{
    print_uncounted(&(struct page){.text = text}, prefix, plan, which);
}

void notes_print_uncounted(const struct page *page, const struct plan *plan, unsigned which)
{
    print_uncounted(page, NULL, plan, which);
}

static void print_missing(const struct page *page, const struct plan *plan,
                          const struct exit_totals *totals)
{
    const char *reasons[MOST_COLUMNS] = {0};
    for (size_t column = 0; column < column_count(plan); column++)
        reasons[column] = exit_totals_missing(totals, column);
    for (size_t column = 0; column < column_count(plan); column++) {
        const char *reason = reasons[column];
        if (!reason)
            continue;
        char buffer[NOTE_SIZE];
        struct text note = TEXT_IN(buffer);
        text_add(&note, "missing in some threads: ");
        add_names(&note, plan, reasons, column);
        TEXT_ADD(&note, ": ", reason);
        print_note(page, buffer);
    }
}

static void print_coverage(const struct page *page, const struct plan *plan,
                           const struct sums *total)
{
    char buffer[NOTE_SIZE];
    struct text note = TEXT_IN(buffer);
    for (size_t column = 0; column < column_count(plan) && note.length < NOTE_SIZE / 2; column++) {
        struct figure value = sums_value(total, column);
        if (!value.present || value.coverage >= 1)
            continue;
        text_add(&note, note.length ? ", "
                                    : "scaled up from the time for which they had a counter, which "
                                      "in each thread was at least: ");
        text_add_printable(&note, column_name(plan, column));
        TEXT_ADD(&note, " ", words_percent(value.coverage).text);
    }
    if (note.length)
        print_note(page, buffer);
}

static void print_unclosed(const struct page *page, const struct exit_totals *totals)
{
    char buffer[NOTE_SIZE / 8];
    struct text note = TEXT_IN(buffer);
    for (const struct totals_row *row = NULL;
         (row = exit_totals_next(totals, TOTALS_REGION, row));) {
        if (!row->region.unclosed)
            continue;
        text_add(&note, note.length ? ", "
                                    : "unclosed, and counted until their thread or the region "
                                      "around them ended: ");
        text_add_printable(&note, row->name);
    }
    if (note.length)
        print_note(page, buffer);
}

void notes_print_doubts(const struct page *page, const struct plan *plan,
                        const struct exit_totals *totals)
{
    print_missing(page, plan, totals);
    print_coverage(page, plan, &exit_totals_sum(totals)->sums);
    print_unclosed(page, totals);
}

void notes_print_components(const struct page *page, const struct plan *plan,
                            const struct value *values)
{
    for (size_t column = OS_COLUMN_COUNT; column < column_count(plan); column++) {
        const struct value *value = &values[column];
        if (value->state == VALUE_UNREAD)
            continue;
        char buffer[NOTE_SIZE];
        struct text note = TEXT_IN(buffer);
        text_add(&note, "counted once, not per thread: ");
        text_add_printable(&note, column_name(plan, column));
        if (value->state == VALUE_MISSING)
            TEXT_ADD(&note, " is missing: ", value->missing);
        else
            TEXT_ADD(&note, " = ",
                     words_value(figure_whole((int64_t)value->count, 0), UNIT_COUNT).text);
        page_print_wrapped(page, STYLE_PLAIN, "", buffer);
    }
}
