/* sanitized [bug]: a thread and a child, and on request a fault for the sanitizer to find. */
#include "tests/programs/stage.h"

int main(int argc, char **argv)
{
    (void)argv;
    pthread_t threads[16];
    for (int i = 0; i < 16; i++)
        threads[i] = start_thread(do_nothing, NULL);
    for (int i = 0; i < 16; i++)
        join_thread(threads[i]);
    run_worker("seen:700");
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    wait_for(child);
    volatile char *memory = malloc(1);
    memory[argc - 1] = 1;
    free((void *)memory);
    return 0;
}
