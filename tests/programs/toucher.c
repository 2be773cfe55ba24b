/* toucher PAGES [kill]: a thread named "touching" touches the pages. Then, if asked, SIGKILL. */
#include <signal.h>

#include "work.h"

static void *touch(void *pages)
{
    name_thread("touching");
    touch_pages(strtoul(pages, NULL, 10));
    return NULL;
}

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    join_thread(start_thread(touch, argv[1]));
    return argc > 2 ? raise(SIGKILL) : 0;
}
