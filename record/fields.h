/* The names of the record's fields, for the encoders and the decoders alike. */
#ifndef THREADSTAT_RECORD_FIELDS_H
#define THREADSTAT_RECORD_FIELDS_H

/* Several kinds of line */
#define FIELD_TYPE "type"
#define FIELD_FORMAT "format"
#define FIELD_PID "pid"
#define FIELD_KEY "key"
#define FIELD_RUN "run"
#define FIELD_HOST "host"
#define FIELD_RANK "rank"
#define FIELD_SIZE "size"
#define FIELD_NAME "name"
#define FIELD_COMMAND "command"
#define FIELD_COMMAND_CUT "command_cut"
#define FIELD_ORIGIN_UNIX_NS "origin_unix_ns"
#define FIELD_START_NS "start_ns"
#define FIELD_TIME_NS "time_ns"
#define FIELD_COUNTS "counts"
#define FIELD_ESTIMATED "estimated"
#define FIELD_MISSING "missing"
#define FIELD_HOW "how"
#define FIELD_STATUS "status"
#define FIELD_SIGNAL "signal"

/* Inside `estimated` */
#define FIELD_RAW "raw"
#define FIELD_ENABLED_NS "enabled_ns"
#define FIELD_RUNNING_NS "running_ns"

/* A place in the code */
#define FIELD_MODULE "module"
#define FIELD_OFFSET "offset"
#define FIELD_BUILD_ID "build_id"

/* process */
#define FIELD_IMAGE "image"
#define FIELD_PPID "ppid"
#define FIELD_FIRST "first"
#define FIELD_PROGRAM "program"
#define FIELD_DOMAIN "domain"
#define FIELD_INTERVAL_NS "interval_ns"
#define FIELD_DELAY_NS "delay_ns"
#define FIELD_EVENTS "events"
#define FIELD_METRICS "metrics"
#define FIELD_OS_COLUMNS "os_columns"
#define FIELD_COLLECTOR "collector"
#define FIELD_CONTINUES "continues"

/* Inside `events` */
#define FIELD_SOURCE "source"
#define FIELD_GROUP "group"
#define FIELD_SCOPE "scope"

/* thread and sample */
#define FIELD_TID "tid"
#define FIELD_CREATOR "creator"
#define FIELD_ALIVE "alive"
#define FIELD_FOREIGN "foreign"
#define FIELD_TITLE "title"
#define FIELD_CUT_SHORT "cut_short"
#define FIELD_LATE "late"
#define FIELD_THREADS "threads"
#define FIELD_CPUS "cpus"
#define FIELD_LAST_CPU "last_cpu"
#define FIELD_NODE "node"

/* region */
#define FIELD_KIND "kind"
#define FIELD_CALLS "calls"
#define FIELD_MEASURED_CALLS "measured_calls"
#define FIELD_BARRIERS_SAMPLED "barriers_sampled" /* only in older records */
#define FIELD_UNCLOSED "unclosed"
#define FIELD_EXACT_TIME "exact_time"
#define FIELD_WAIT "wait"

/* exit, beside the accounts */
#define FIELD_LOST_LINES "lost_lines"
#define FIELD_WARNINGS "warnings"
#define FIELD_TOTAL "total"
#define FIELD_CHILDREN "children"
#define FIELD_PEAK_RSS_BYTES "peak_rss_bytes"
#define FIELD_PEAK_RSS_INCOMPLETE "peak_rss_incomplete"
#define FIELD_THROTTLED_NS "throttled_ns"

/* unmeasured */
#define FIELD_CHILD "child"
#define FIELD_REASON "reason"
#define FIELD_OUT_OF_REACH "out_of_reach"

/* command */
#define FIELD_UNMEASURED "unmeasured"
#define FIELD_SERIES "series"
#define FIELD_REPEAT "repeat"

#endif
