/* A stacked bar for each role: how its threads' lives divide into running and each kind of wait. */
#include "tools/view/states.h"

#include "tools/html/labels.h"

enum { MOST_ROLES = 24, MOST_NAMED_STATES = 3 };

/* A smaller share is not worth naming. */
static const double LEAST_SHARE = 0.005;

static void print_legend(const struct pictures *pictures, const struct view *view, size_t count)
{
    html(pictures->page, "<ul class=legend>");
    for (size_t state = 0; state < STATE_COUNT; state++) {
        bool is_seen = false;
        for (size_t i = 0; i < count; i++)
            is_seen = is_seen || state_share(view, view->rows[i], state).number >= LEAST_SHARE;
        if (is_seen)
            html(pictures->page, "<li><i class=\"swatch s%zu\"></i>%s", state,
                 state_heading(state));
    }
    html(pictures->page, "</ul>\n");
}

/* The bar's colours are not enough for everyone, so its largest parts are also named. */
static void name_largest(FILE *page, struct figure shares[STATE_COUNT])
{
    for (size_t named = 0; named < MOST_NAMED_STATES; named++) {
        size_t largest = 0;
        for (size_t state = 0; state < STATE_COUNT; state++)
            largest = shares[state].number > shares[largest].number ? state : largest;
        if (shares[largest].number < LEAST_SHARE)
            return;
        html(page, "%s%s ", named ? ", " : "", state_heading(largest));
        html_value(page, shares[largest], UNIT_PERCENT);
        shares[largest] = (struct figure){0};
    }
}

static void print_role(FILE *page, const struct view *view, const struct row *row)
{
    struct figure shares[STATE_COUNT];
    label_print_heading(page, view, row);
    html(page, "<td class=track><div class=stack>");
    for (size_t state = 0; state < STATE_COUNT; state++) {
        shares[state] = state_share(view, row, state);
        if (shares[state].number > 0)
            html(page, "<i class=s%zu style=\"width:%.2f%%\" title=\"%s: %s\"></i>", state,
                 100 * shares[state].number, state_heading(state),
                 words_value(shares[state], UNIT_PERCENT).text);
    }
    html(page, "</div><td class=summary>");
    name_largest(page, shares);
    html(page, "\n");
}

void print_states(const struct pictures *pictures)
{
    const struct view *view = pictures->report->roles;
    if (view_breakdown(view) || !states_are_known(view))
        return;
    size_t count = view->shown_count < MOST_ROLES ? view->shown_count : MOST_ROLES;
    html(pictures->page,
         "<section id=states><h2>Running and waiting</h2><p class=caption>A bar is the whole life "
         "of a role's threads. The kinds of wait are estimates, from looking at blocked threads "
         "now and then.</p>");
    print_legend(pictures, view, count);
    html(pictures->page, "<table class=\"bars states\">\n");
    for (size_t i = 0; i < count; i++)
        print_role(pictures->page, view, view->rows[i]);
    if (view->row_count > count)
        html(pictures->page, "<tr class=aside><th>%zu more", view->row_count - count);
    html(pictures->page, "</table></section>\n");
}
