#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    const char *preload = getenv("LD_PRELOAD");
    printf("hello, with %s\n", preload && preload[0] == '/' ? preload : "no other library");
    return 0;
}
