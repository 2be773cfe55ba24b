#include "tools/compare/rounds.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/system.h"
#include "tools/run/progress.h"
#include "tools/util/cli.h"

static void shuffle(size_t *order, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t other = (size_t)lrand48() % (i + 1);
        order[i] = order[other];
        order[other] = i;
    }
}

static void explain_failure(const struct candidate *candidate, int wait_status)
{
    static const char advice[] =
        "a command that fails is not timed, unless --ignore-failure is given";
    if (WIFSIGNALED(wait_status))
        cli_warn("%s was ended by signal %d (%s); %s", candidate->name, WTERMSIG(wait_status),
                 strsignal(WTERMSIG(wait_status)), advice);
    else
        cli_warn("%s exited with status %d; %s", candidate->name, WEXITSTATUS(wait_status), advice);
}

static bool should_stop(void)
{
    signals_sleep(0);
    return signals_request_to_end();
}

static bool run_round(const struct rounds *rounds, long round, struct candidate *candidates,
                      size_t count, const struct streams *streams, struct progress *progress)
{
    size_t *order = must_allocate(count, sizeof(*order));
    shuffle(order, count);
    bool good = true;
    for (size_t i = 0; i < count && good && !should_stop(); i++) {
        struct candidate *candidate = &candidates[order[i]];
        bool is_warm_up = round < rounds->warm_ups;
        progress_show_next(progress, is_warm_up ? " (warm-up)" : "");
        int wait_status = candidate_run(candidate, is_warm_up, streams);
        good = wait_status >= 0;
        if (wait_status > 0 && !rounds->ignores_failure && !should_stop()) {
            progress_clear(progress);
            streams_show_errors(streams);
            explain_failure(candidate, wait_status);
            good = false;
        }
    }
    free(order);
    return good;
}

bool rounds_run(const struct rounds *rounds, struct candidate *candidates, size_t count)
{
    struct streams streams;
    if (!streams_open(&streams, rounds->shows_output))
        return false;
    srand48((long)clock_ns(CLOCK_MONOTONIC));
    long round_count = rounds->warm_ups + rounds->repeats;
    struct progress progress = progress_start(round_count * (long)count);
    bool good = true;
    for (long round = 0; round < round_count && good && !should_stop(); round++) {
        good = run_round(rounds, round, candidates, count, &streams, &progress);
        if (good && round == rounds->warm_ups && rounds->check && !should_stop()) {
            progress_clear(&progress);
            good = rounds->check(rounds->context);
        }
    }
    progress_clear(&progress);
    streams_close(&streams);
    return good;
}
