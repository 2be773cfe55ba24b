#include "tests/programs/stage.h"

int main(void)
{
#pragma omp parallel num_threads(4)
    work("team:1000");
    return 0;
}
