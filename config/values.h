/* The values of single settings. Each setter returns NULL, or why it refuses (static). */
#ifndef THREADSTAT_VALUES_H
#define THREADSTAT_VALUES_H

#include "config/settings.h"

/* They may keep `text`, and change nothing if they refuse it. */
const char *value_set_engine(struct settings *settings, const char *text);
const char *value_set_domain(struct settings *settings, const char *text);
const char *value_set_output(struct settings *settings, const char *text);
const char *value_set_summary(struct settings *settings, const char *text);
const char *value_set_interval(struct settings *settings, const char *text);
const char *value_set_delay(struct settings *settings, const char *text);
const char *value_set_signal(struct settings *settings, const char *text);
const char *value_set_openmp(struct settings *settings, const char *text);
const char *value_set_mpi(struct settings *settings, const char *text);
const char *value_set_profile(struct settings *settings, const char *text);
const char *value_set_collector(struct settings *settings, const char *text);
const char *value_set_max_size(struct settings *settings, const char *text);

#endif
