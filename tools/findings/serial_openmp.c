/* The finding about an OpenMP program that spends much of its time outside parallel regions. */
#include <inttypes.h>
#include <stdlib.h>

#include "record/words.h"
#include "tools/findings/rule.h"
#include "tools/util/cli.h"

static const double LEAST_SHARE = 0.25; /* of the run */

/* The threads of one program. */
struct team {
    const struct image *image;
    size_t leaders, workers;
    double serial_ns;
    double asleep_ns; /* the leader's */
    double spin_ns;
    double others_cpu_ns; /* of its threads that are in no team */
};

struct teams {
    const struct model *model;
    struct map by_image;
};

static struct count optional_count(const struct model *model, const struct thread *thread,
                                   enum os_column column)
{
    const struct column *found = model->columns.optional[column];
    return found ? counts_get(&thread->counts, found->index) : (struct count){0};
}

static void start(void *state, const struct model *model)
{
    ((struct teams *)state)->model = model;
}

static void note_thread(void *state, const struct thread *thread)
{
    struct teams *teams = state;
    const struct model *model = teams->model;
    struct count serial = optional_count(model, thread, OS_OMP_SERIAL_NS);
    struct count spin = optional_count(model, thread, OS_OMP_SPIN_NS);
    double cpu_ns = (double)counts_get(&thread->counts, OS_CPU_NS).value;
    if (!serial.present && !spin.present && cpu_ns < NS_PER_MS)
        return;
    void **slot = map_slot(&teams->by_image, &thread->image, sizeof(struct image *));
    if (!*slot)
        *slot = must_allocate(1, sizeof(struct team));
    struct team *team = *slot;
    team->image = thread->image;
    if (serial.present) {
        /* Waiting for other ranks is no work that a team could share, and may be all of it. */
        struct count in_mpi = optional_count(model, thread, OS_MPI_NS);
        bool may_wait_unseen = model->rank_count > 1 && in_mpi.value <= 0;
        team->serial_ns = may_wait_unseen ? 0 : (double)serial.value - (double)in_mpi.value;
        team->asleep_ns = (double)counts_get(&thread->counts, OS_WALL_NS).value - cpu_ns -
                          (double)counts_get(&thread->counts, OS_RUN_QUEUE_NS).value;
        team->leaders++;
    } else if (spin.present) {
        team->spin_ns += (double)spin.value;
        team->workers++;
    } else {
        team->others_cpu_ns += cpu_ns;
    }
}

/* The time outside regions is serial work only if the leader is busy then, and nobody else is. */
static bool works_alone(const struct team *team)
{
    return team->leaders == 1 && team->workers && team->asleep_ns < team->serial_ns / 2 &&
           team->others_cpu_ns < team->serial_ns / 4;
}

static void find(struct findings *findings, const struct evidence *evidence, void *state)
{
    const struct teams *teams = state;
    const struct team *worst = NULL;
    MAP_FOR_EACH (entry, &teams->by_image) {
        const struct team *team = map_entry_value(entry);
        if (works_alone(team) && (!worst || team->serial_ns > worst->serial_ns))
            worst = team;
    }
    struct figure elapsed = model_elapsed(evidence->model);
    /* The serial time is known only for a thread's whole life. */
    if (!worst || evidence->model->window.set || !is_solid(elapsed) ||
        worst->serial_ns < LEAST_CPU_NS || worst->serial_ns < LEAST_SHARE * elapsed.number)
        return;
    findings_cite(findings, evidence->model->columns.optional[OS_OMP_SERIAL_NS]);
    findings_cite(findings, evidence->model->columns.optional[OS_OMP_SPIN_NS]);
    findings_add(findings, FINDING_INSIGHT, "serial_openmp",
                 "%s (pid %" PRId64 ") is serial for %s of the run: one thread spends %s outside "
                 "OpenMP's parallel regions. Its workers spun for %s meanwhile.",
                 worst->image->program, worst->image->process->pid,
                 words_percent(worst->serial_ns / elapsed.number).text,
                 words_time(worst->serial_ns).text, words_time(worst->spin_ns).text);
}

static void release(void *state)
{
    map_clear(&((struct teams *)state)->by_image, free);
}

const struct rule serial_openmp_rule = {
    .find = find,
    .state_size = sizeof(struct teams),
    .start = start,
    .observer = {.on_thread = note_thread},
    .release = release,
};
