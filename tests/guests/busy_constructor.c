/* A library whose constructor touches 3,000 pages. */
#include "tests/programs/work.h"

__attribute__((constructor)) static void prepare(void)
{
    touch_pages(3000);
}
