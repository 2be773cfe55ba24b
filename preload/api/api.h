/* What the parts of the API share. The functions behind threadstat.h are described there. */
#ifndef THREADSTAT_API_H
#define THREADSTAT_API_H

#include "preload/api/feature.h"
#include "preload/include/threadstat.h"

/* The column of a reading that has this name and can be counted, or an error that says why not. */
int events_find(struct api_thread *caller, const char *name);
/* The same, or -1 without a word. */
int events_lookup(const char *name);
/* The OS_BITs that a reading needs for this column. */
unsigned events_os_columns(size_t column);
int events_fail_missing(struct api_thread *caller, size_t column, const struct value *value);
int api_event_id(const char *name);

int api_set_create(threadstat_set *handle, const char *events);
int api_set_clone(threadstat_set handle, threadstat_set *copy);
int api_set_destroy(threadstat_set handle);
int api_set_length(threadstat_set handle);
int api_set_state(threadstat_set handle);
int api_set_start(threadstat_set handle);
int api_set_stop(threadstat_set handle, int64_t *values);
int api_set_read(threadstat_set handle, int64_t *values);
int api_set_read_timed(threadstat_set handle, int64_t *values, uint64_t *time_ns);
int api_set_read_reset(threadstat_set handle, int64_t *values);
int api_set_accumulate(threadstat_set handle, int64_t *values);
int api_set_reset(threadstat_set handle);
int api_set_write(threadstat_set handle, const int64_t *values);
int api_set_reading(threadstat_set handle, struct threadstat_reading *reading);

int api_ipc(struct threadstat_rate *rate);
int api_mflops(const char *event, struct threadstat_rate *rate);
int api_mflips(const char *event, struct threadstat_rate *rate);

#endif
