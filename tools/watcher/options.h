/* What a watcher is told when it is made. */
#ifndef THREADSTAT_WATCHER_OPTIONS_H
#define THREADSTAT_WATCHER_OPTIONS_H

#include "config/launcher.h"
#include "config/settings.h"

/* All that these point to must outlive the watcher. */
struct watch_options {
    const struct settings *settings;
    const char *directory; /* of the record */
    const char *run_id;
    struct launch launch;
    /* Hardware events of running threads matter more than those of the shortest threads. */
    bool is_live;
};

#endif
