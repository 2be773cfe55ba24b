/* A library with parallel regions, one of them in its constructor; or a program that calls it. */
#include <omp.h>

#include "tests/programs/work.h"

/* Returns 1 + 2 if the team is that of the runtime which answers omp_get_thread_num. */
__attribute__((visibility("default"))) int plugin_run(void);

int plugin_run(void)
{
    int sum = 0;
#pragma omp parallel num_threads(2) reduction(+ : sum)
    {
        touch_pages(omp_get_thread_num() ? 300 : 100);
#pragma omp barrier
        sum += omp_get_thread_num() + 1;
    }
    return sum;
}

__attribute__((constructor)) static void load(void)
{
    CHECK(plugin_run() == 3);
}

int main(void)
{
    return plugin_run() != 3;
}
