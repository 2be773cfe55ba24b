/*
 * usage: call_loop mpi|function COUNT. Prints the CPU nanoseconds that one call of a library takes:
 * of an MPI_Allreduce in one rank, or of libm's cbrt.
 */
#include <math.h>
#include <mpi.h>
#include <string.h>

#include "tests/programs/work.h"

static volatile double number = 8;

static void call_mpi(void)
{
    int one = 1;
    int sum = 0;
    MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

static void call_function(void)
{
    number = cbrt(number) + 6;
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    void (*call)(void) = strcmp(argv[1], "mpi") == 0 ? call_mpi : call_function;
    long count = strtol(argv[2], NULL, 10);
    if (call == call_mpi)
        MPI_Init(NULL, NULL);
    call();
    int64_t start_ns = thread_cpu_ns();
    for (long i = 0; i < count; i++)
        call();
    printf("%.1f\n", (double)(thread_cpu_ns() - start_ns) / (double)count);
    CHECK(fflush(stdout) == 0);
    return call == call_mpi ? MPI_Finalize() : 0;
}
