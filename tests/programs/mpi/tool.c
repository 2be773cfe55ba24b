/* Another tool, on MPI's profiling interface. It prints how many calls it saw. */
#include <mpi.h>
#include <stdio.h>

static int calls;

int MPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op operation,
                  MPI_Comm communicator)
{
    calls++;
    return PMPI_Allreduce(in, out, count, type, operation, communicator);
}

int MPI_Finalize(void)
{
    fprintf(stderr, "the tool saw %d\n", calls);
    return PMPI_Finalize();
}
