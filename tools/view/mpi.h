/* Ranks' real time, divided into MPI calls and the rest. CPU time cannot tell: waiting ranks spin.
 */
#ifndef THREADSTAT_VIEW_MPI_H
#define THREADSTAT_VIEW_MPI_H

#include "tools/view/view.h"

/* Of the threads that call MPI, the longest life and the most time in it. Missing if none does. */
struct rank_time {
    struct figure compute_ns, mpi_ns, mpi_share;
};

/* For a row BY_RANK. */
struct rank_time rank_time(const struct row *rank);

/* As the POP project defines them. Everything is missing unless every rank's calls were timed. */
struct mpi_balance {
    size_t rank_count;
    const struct row *earliest, *latest; /* with the least and the most compute time */
    struct spread compute_ns;
    struct figure load_balance; /* the mean of compute time over its maximum */
    /* That maximum over the longest rank's real time, less its MPI_Init and MPI_Finalize. */
    struct figure communication_efficiency;
    struct figure parallel_efficiency; /* their product */
    struct figure saving_ns;           /* the maximum less the mean */
};

/* From a finished view BY_RANK. */
struct mpi_balance mpi_balance(const struct view *ranks);
/* Whether the run uses MPI, but the calls of some rank could not be timed. */
bool mpi_is_untimed(const struct model *model);

/* For the view, as it is fed. */
void mpi_note_caller(const struct model *model, struct row *rank, const struct thread *thread);

#endif
