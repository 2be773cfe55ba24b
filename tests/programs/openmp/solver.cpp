// Tasks that copy an object, in a method's parallel region, inside a named region.
#include <vector>

#include "preload/include/threadstat.h"

struct Solver {
    __attribute__((noinline)) long smooth();
};

long Solver::smooth()
{
    threadstat_region region("smooth");
    std::vector<long> numbers(10, 4);
    long sum = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
    for (int i = 0; i < 10; i++) {
#pragma omp task firstprivate(numbers)
#pragma omp atomic
        sum += numbers[static_cast<size_t>(i)];
    }
    return sum;
}

int main()
{
    return Solver().smooth() != 40;
}
