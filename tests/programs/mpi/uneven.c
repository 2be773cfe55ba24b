/*
 * Rank 0 computes four times as long as the others. Each rank also makes many tiny calls from a
 * second thread. It prints its rank and the time in MPI_Allreduce, by MPI's own clock.
 */
#include <mpi.h>

#include "tests/programs/work.h"

static void *ask_often(void *unused)
{
    name_thread("asker");
    for (int size = 0, i = 0; i < 20000; i++)
        MPI_Comm_size(MPI_COMM_WORLD, &size);
    return unused;
}

/* MPI calls this, and this calls MPI. */
static void add(void *in, void *sum, int *length, MPI_Datatype *type) /* NOLINT: MPI's prototype */
{
    int size = 0;
    CHECK(MPI_Type_size(*type, &size) == MPI_SUCCESS && size == sizeof(int) && *length == 1);
    *(int *)sum += *(int *)in;
}

int main(int argc, char **argv)
{
    int level = 0;
    int rank = 0;
    int size = 0;
    MPI_Op operation = MPI_OP_NULL;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Op_create(add, 1, &operation);
    pthread_t asker = start_thread(ask_often, NULL);
    double waited = 0;
    for (int round = 0; round < 10; round++) {
        usleep(rank ? 20000 : 80000);
        int one = 1;
        int sum = 0;
        double start = MPI_Wtime();
        MPI_Allreduce(&one, &sum, 1, MPI_INT, operation, MPI_COMM_WORLD);
        waited += MPI_Wtime() - start;
        CHECK(sum == size);
    }
    join_thread(asker);
    printf("%d %.0f\n", rank, waited * 1e9);
    return MPI_Finalize();
}
