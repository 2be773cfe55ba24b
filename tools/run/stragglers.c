#include "tools/run/stragglers.h"

#include <errno.h>
#include <signal.h>

#include "base/system.h"
#include "record/head.h"
#include "tools/run/job_record.h"

/* A daemon costs each run this long. */
#define GRACE_NS (500 * NS_PER_MS)
#define POLL_NS (2 * NS_PER_MS)
/* Killed processes stay on the list, so it needs a bound. */
enum { MOST_WATCHED = 1024 };

struct unfinished {
    size_t count;
    pid_t pids[MOST_WATCHED];
};

static bool note_line(void *context, char *head)
{
    struct unfinished *unfinished = context;
    bool goes_on = false;
    pid_t pid = head_turning_point(head, &goes_on);
    for (size_t i = unfinished->count; pid && i--;) {
        if (unfinished->pids[i] == pid)
            unfinished->pids[i] = unfinished->pids[--unfinished->count];
    }
    if (pid && goes_on && unfinished->count < MOST_WATCHED)
        unfinished->pids[unfinished->count++] = pid;
    return false;
}

static bool any_alive(const struct unfinished *unfinished)
{
    for (size_t i = 0; i < unfinished->count; i++) {
        if (kill(unfinished->pids[i], 0) == 0 || errno == EPERM)
            return true;
    }
    return false;
}

void stragglers_wait(const struct job *job)
{
    struct unfinished unfinished = {0};
    uint64_t began_ns = clock_ns(CLOCK_MONOTONIC);
    /* Ranks share a file, and each would wait for the others. */
    for (uint64_t offset = 0; !job->is_rank; signals_sleep(POLL_NS)) {
        offset = job_record_visit(job, offset, note_line, &unfinished);
        if (!any_alive(&unfinished) || signals_request_to_end() ||
            clock_ns(CLOCK_MONOTONIC) - began_ns > GRACE_NS)
            return;
    }
}
