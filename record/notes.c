#include "record/notes.h"

#include "record/grid.h"
#include "record/units.h"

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

static const char *group_of(const struct plan *plan, size_t column)
{
    const char *group = plan->events[column - OS_COLUMN_COUNT].group_name;
    return group && strcmp(group, "default") != 0 ? group : NULL;
}

void notes_add_uncounted(struct text *text, const char *prefix, const struct plan *plan,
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
        TEXT_ADD(&note, prefix, "not counted: ");
        add_names(&note, plan, reasons, column);
        if (group_of(plan, column)) {
            text_add(&note, " (so group ");
            text_add_printable(&note, group_of(plan, column));
            text_add(&note, " is incomplete)");
        }
        text_add(&note, ": ");
        text_add_printable(&note, reason);
        /* A message stays on one line, for grep; under the table it keeps to the table's width. */
        if (prefix[0])
            TEXT_ADD(text, buffer, "\n");
        else
            grid_add_paragraph(text, buffer);
    }
}

void notes_add_gaps(struct text *text, const struct plan *plan, const struct tally_row *total)
{
    const char *reasons[MOST_COLUMNS] = {0};
    bool estimated = false;
    bool partial = false;
    for (size_t column = 0; column < column_count(plan); column++) {
        const struct tally_cell *cell = &total->cells[column];
        reasons[column] = cell->missing;
        estimated |= cell->estimated;
        partial |= cell->known && cell->known < total->members;
    }
    if (estimated)
        text_add(text,
                 "~ marks an estimate, scaled up from the share of time that it was counted\n");
    if (partial)
        text_add(text, "> marks a sum that lacks some threads\n");
    for (size_t column = 0; column < column_count(plan); column++) {
        const char *reason = reasons[column];
        if (!reason)
            continue;
        char buffer[NOTE_SIZE];
        struct text note = TEXT_IN(buffer);
        text_add(&note, "missing in some threads: ");
        add_names(&note, plan, reasons, column);
        TEXT_ADD(&note, ": ", reason);
        grid_add_paragraph(text, buffer);
    }
}

void notes_add_components(struct text *text, const struct plan *plan, const struct value *values)
{
    for (size_t column = OS_COLUMN_COUNT; column < column_count(plan); column++) {
        if (values[column].state == VALUE_UNREAD)
            continue;
        text_add(text, "counted once, not per thread: ");
        text_add_printable(text, column_name(plan, column));
        text_add(text, " = ");
        if (values[column].state == VALUE_MISSING)
            TEXT_ADD(text, "n/a (", values[column].missing, ")");
        else
            units_add_count(text, (double)values[column].count);
        text_add(text, "\n");
    }
}
