#include "tools/view/states.h"

static const struct column *column_of_state(const struct view *view, size_t state)
{
    const struct columns *columns = &view->model->columns;
    if (state < STATE_FIRST_WAIT)
        return columns->items[state == STATE_RUNNING ? OS_CPU_NS : OS_RUN_QUEUE_NS];
    return columns->optional[OS_FIRST_WAIT + state - STATE_FIRST_WAIT];
}

bool states_are_known(const struct view *view)
{
    for (size_t state = STATE_FIRST_WAIT; state < STATE_UNKNOWN; state++) {
        const struct column *column = column_of_state(view, state);
        if (column && sums_value(&view->total.sums, column->index).present)
            return true;
    }
    return false;
}

const char *state_heading(size_t state)
{
    if (state >= STATE_FIRST_WAIT && state < STATE_UNKNOWN)
        return os_columns[OS_FIRST_WAIT + state - STATE_FIRST_WAIT].heading;
    return state == STATE_RUNNING ? "running" : state == STATE_QUEUED ? "queued" : "unknown";
}

static struct figure time_in_state(const struct view *view, const struct sums *sums, size_t state)
{
    const struct column *column = column_of_state(view, state);
    return column ? sums_value(sums, column->index) : (struct figure){0};
}

struct figure state_share(const struct view *view, const struct row *row, size_t state)
{
    const struct sums *sums = row_peers(row);
    struct figure wall = sums_value(sums, OS_WALL_NS);
    if (state != STATE_UNKNOWN)
        return figure_ratio(time_in_state(view, sums, state), wall);
    struct figure rest = figure_real(wall.number, wall.marks);
    for (size_t known = 0; known < STATE_UNKNOWN; known++)
        rest.number -= time_in_state(view, sums, known).number;
    rest.number = rest.number > 0 ? rest.number : 0;
    return figure_ratio(rest, wall);
}
