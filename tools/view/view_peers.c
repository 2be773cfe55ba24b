/*
 * The threads that do a rank's work. An MPI library starts helper threads that sleep nearly all the
 * time, and beside those any rank would look unbalanced and mostly idle.
 */
#include "tools/view/view_state.h"

#include <stdlib.h>

#include "tools/util/cli.h"

/* A role is idle if it ran for less than this share of its threads' lives. */
static const double IDLE_SHARE_OF_LIFE = 0.02;

struct rank_roles {
    struct row *rank;
    struct map sums_by_role;
};

void view_note_rank_role(struct view *view, struct row *rank, const struct thread *thread)
{
    void **slot = map_slot(&view->state->roles_by_rank, &rank, sizeof(void *));
    if (!*slot)
        *slot = must_allocate(1, sizeof(struct rank_roles));
    struct rank_roles *roles = *slot;
    roles->rank = rank;
    void **sums = map_slot(&roles->sums_by_role, thread->role, strlen(thread->role));
    if (!*sums)
        *sums = must_allocate(1, sizeof(struct sums));
    sums_add(*sums, &thread->counts);
}

bool is_idle_beside(int64_t cpu_ns, int64_t busiest_cpu_ns)
{
    return cpu_ns < busiest_cpu_ns / 20;
}

bool is_helper_role(const struct sums *role, int64_t busiest_cpu_ns)
{
    struct column_sum cpu = sums_column(role, OS_CPU_NS);
    if (!cpu.counted || cpu.max >= busiest_cpu_ns)
        return false;
    return is_idle_beside(cpu.sum, busiest_cpu_ns) ||
           (double)cpu.sum < IDLE_SHARE_OF_LIFE * (double)sums_column(role, OS_WALL_NS).sum;
}

static void free_sums(void *sums)
{
    sums_release(sums);
    free(sums);
}

static void choose_peers_of_rank(void *value)
{
    struct rank_roles *roles = value;
    struct row *rank = roles->rank;
    MAP_FOR_EACH (entry, &roles->sums_by_role) {
        if (!is_helper_role(map_entry_value(entry), sums_column(&rank->sums, OS_CPU_NS).max))
            sums_merge(&rank->group->peers, map_entry_value(entry));
    }
    rank->group->peers.marks |= rank->sums.marks;
    map_clear(&roles->sums_by_role, free_sums);
    free(roles);
}

void view_choose_peers(struct view *view)
{
    map_clear(&view->state->roles_by_rank, choose_peers_of_rank);
}

const struct sums *row_peers(const struct row *row)
{
    return row->group && row->group->peers.members ? &row->group->peers : &row->sums;
}

void row_merge_peers(struct row *sum, const struct row *rank)
{
    if (!sum->group)
        sum->group = must_allocate(1, sizeof(*sum->group));
    /* The launcher has no rank, and is no peer of them. */
    if (rank->image->rank != NO_RANK)
        sums_merge(&sum->group->peers, row_peers(rank));
    sum->group->peers.marks |= sum->sums.marks;
}
