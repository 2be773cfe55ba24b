/* How the life of a row's threads divides into running, being queued and each kind of wait. */
#ifndef THREADSTAT_VIEW_STATES_H
#define THREADSTAT_VIEW_STATES_H

#include "tools/view/view.h"

enum {
    STATE_RUNNING,
    STATE_QUEUED,
    STATE_FIRST_WAIT, /* the waits follow in the order of their columns */
    STATE_UNKNOWN = STATE_FIRST_WAIT + OS_WAIT_COUNT, /* blocked, but with too few polls */
    STATE_COUNT
};

/* Whether the run has a split of the blocked time of any thread. */
bool states_are_known(const struct view *view);
const char *state_heading(size_t state);
/* Of the real time of the row's peers. The shares of a row add up to 1. */
struct figure state_share(const struct view *view, const struct row *row, size_t state);

#endif
