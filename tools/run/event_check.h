/* Catching a misspelt event before the command starts. */
#ifndef THREADSTAT_RUN_EVENT_CHECK_H
#define THREADSTAT_RUN_EVENT_CHECK_H

#include "config/settings.h"

/*
 * Returns false after a message for each name that is no event. With `explain`, it also names the
 * events that cannot be counted here, which is otherwise left to the report.
 */
bool event_check(const struct settings *settings, bool explain);

#endif
