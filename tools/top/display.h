/* What the live view shows, and the keys that change it. */
#ifndef THREADSTAT_DISPLAY_H
#define THREADSTAT_DISPLAY_H

#include "config/settings.h"
#include "tools/top/follower.h"
#include "tools/top/screen.h"

enum { FILTER_SIZE = 128 };

/* Set the first part, and zero the rest. */
struct display {
    struct screen *screen;
    const struct follower *follower;
    enum grouping by;
    const char *sort; /* as a view takes it */
    bool reverse;
    const char *last_output; /* the command's latest line; NULL if we started none */

    bool totals, paused, helping, editing;
    char filter[FILTER_SIZE];
    size_t first_row;
    char chosen_sort[SETTINGS_MAX_NAME_LENGTH + 1]; /* since the model may be replaced */
    int64_t span_ns; /* over which the rates that are being drawn were counted */
};

void display_draw(struct display *display);
/* Returns false for the key that leaves the view. */
bool display_take_key(struct display *display, int key);

/* For the files of the display. */

/* The counts and metrics of the table, from left to right. Free the result. */
const struct column **display_columns(const struct display *display, size_t *count);
/* NULL if it is sorted by something else. */
const struct column *display_sort_column(const struct display *display);
/* The count whose history is shown. */
const struct column *display_history_column(const struct display *display);
/* Draws the headings, the view's total and as many of its rows as fit in `height` lines. */
void display_draw_table(struct display *display, const struct view *view, size_t line,
                        size_t height);

#endif
