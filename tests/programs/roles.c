/*
 * Usage: roles PAGES [fork|kill]
 * Workers 0 to 2 touch 1, 2 and 3 times PAGES, and a thread with no name touches 10 times PAGES.
 * Then a child touches 20 times PAGES; or the main thread does, and waits to be killed.
 */
#include <string.h>
#include <sys/wait.h>

#include "work.h"

static size_t pages;

static void *work(void *argument)
{
    int number = *(int *)argument;
    char name[32];
    snprintf(name, sizeof(name), "worker-%d", number);
    name_thread(name);
    touch_pages((size_t)(number + 1) * pages);
    return NULL;
}

static void *sweep(void *unused)
{
    touch_pages(10 * pages);
    return unused;
}

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    pages = strtoul(argv[1], NULL, 10);
    for (int number = 0; number < 3; number++)
        join_thread(start_thread(work, &number));
    join_thread(start_thread(sweep, NULL));
    if (argc == 2)
        return 0;
    if (strcmp(argv[2], "fork") == 0 && fork() != 0)
        return wait(NULL) < 0;
    touch_pages(20 * pages);
    if (strcmp(argv[2], "kill") == 0)
        pause();
    return 0;
}
