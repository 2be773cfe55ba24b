/* Prints "ready", then the number of each signal that it gets, until SIGTERM ends it with 7. */
#include <signal.h>

#include "work.h"

int main(void)
{
    sigset_t all;
    sigfillset(&all);
    CHECK(sigprocmask(SIG_BLOCK, &all, NULL) == 0);
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("ready");
    for (int number = 0; number != SIGTERM;) {
        number = sigtimedwait(&all, NULL, &(struct timespec){.tv_sec = 60});
        CHECK(number > 0);
        printf("%d\n", number);
    }
    return 7;
}
