#include "tools/view/mpi.h"

enum mpi_column { CALLER_WALL, CALLER_IN_MPI, CALLER_IN_SETUP, CALLER_COLUMNS };

void mpi_note_caller(const struct model *model, struct row *rank, const struct thread *thread)
{
    const struct column *column = model->columns.optional[OS_MPI_NS];
    struct count in_mpi = column ? counts_get(&thread->counts, column->index) : (struct count){0};
    struct count counts[CALLER_COLUMNS] = {
        [CALLER_WALL] = counts_get(&thread->counts, OS_WALL_NS),
        [CALLER_IN_MPI] = in_mpi,
        [CALLER_IN_SETUP] = {.value = thread->mpi_setup_ns, .present = true}};
    if (in_mpi.present && in_mpi.value > 0)
        sums_add(&rank->group->mpi_callers, &(struct counts){counts, CALLER_COLUMNS});
}

/* Not their mean: workers that only ask MPI for their rank would hide the thread that waits.
 */
static struct figure most_of_callers(const struct row *rank, enum mpi_column column)
{
    struct figure most = sums_spread(&rank->group->mpi_callers, column).max;
    most.marks |= rank->sums.marks;
    return most.integer >= 0 ? most : (struct figure){0};
}

struct rank_time rank_time(const struct row *rank)
{
    struct figure wall = most_of_callers(rank, CALLER_WALL);
    struct figure in_mpi = most_of_callers(rank, CALLER_IN_MPI);
    if (!wall.present || !in_mpi.present)
        return (struct rank_time){0};
    int64_t compute_ns = wall.integer > in_mpi.integer ? wall.integer - in_mpi.integer : 0;
    return (struct rank_time){figure_whole(compute_ns, wall.marks | in_mpi.marks), in_mpi,
                              figure_ratio(in_mpi, wall)};
}

struct mpi_balance mpi_balance(const struct view *ranks)
{
    struct mpi_balance balance = {0};
    struct column_sum compute = {0};
    struct figure runtime = figure_real(0, 0);
    for (size_t i = 0; i < ranks->row_count; i++) {
        const struct row *rank = ranks->rows[i];
        if (rank->image->rank == NO_RANK)
            continue;
        struct figure time = rank_time(rank).compute_ns;
        if (!time.present)
            return (struct mpi_balance){0};
        column_sum_add(&compute, (struct count){time.integer, 0, (uint8_t)time.marks, true});
        balance.earliest = time.integer == compute.min ? rank : balance.earliest;
        balance.latest = time.integer == compute.max ? rank : balance.latest;
        double own_ns = most_of_callers(rank, CALLER_WALL).number -
                        most_of_callers(rank, CALLER_IN_SETUP).number;
        runtime.number = own_ns > runtime.number ? own_ns : runtime.number;
    }
    unsigned marks = model_lacks_ranks(ranks->model) ? MARK_INCOMPLETE : 0;
    struct sums sums = {.columns = &compute, .members = compute.counted, .size = 1, .marks = marks};
    struct spread spread = balance.compute_ns = sums_spread(&sums, 0);
    if (!spread.max.present)
        return (struct mpi_balance){0};
    balance.rank_count = compute.counted;
    balance.load_balance = figure_ratio(spread.mean, spread.max);
    balance.communication_efficiency = figure_ratio(spread.max, runtime);
    balance.parallel_efficiency = figure_ratio(spread.mean, runtime);
    balance.saving_ns = figure_real(spread.max.number - spread.mean.number, spread.max.marks);
    return balance;
}

bool mpi_is_untimed(const struct model *model)
{
    const struct column *column = model->columns.optional[OS_MPI_NS];
    return column && column->reason_count;
}
