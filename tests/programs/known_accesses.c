/*
 * usage: known_accesses COUNT
 * A thread `worker` calls getppid COUNT times, and as often reads and writes a known address.
 */
#include <sys/mman.h>
#include <sys/syscall.h>

#include "tests/programs/work.h"

#define WATCHED_ADDRESS ((void *)0x20000000)

static void *work(void *argument)
{
    const uint64_t *count = argument;
    volatile uint64_t *word = WATCHED_ADDRESS;
    name_thread("worker");
    for (uint64_t i = 0; i < *count; i++) {
        uint64_t before = *word;
        *word = before + (uint64_t)syscall(SYS_getppid);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    CHECK(mmap(WATCHED_ADDRESS, sizeof(uint64_t), PROT_READ | PROT_WRITE,
               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == WATCHED_ADDRESS);
    uint64_t count = strtoull(argv[1], NULL, 10);
    join_thread(start_thread(work, &count));
    return 0;
}
