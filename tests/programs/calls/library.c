#include "tests/programs/calls/library.h"

#include <complex.h>
#include <errno.h>
#include <stdarg.h>

#include "tests/programs/work.h"

int lib_variable = 7;
int (*lib_plugin)(void);

long lib_integers(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j)
{
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j;
}

double lib_variadic(int count, ...)
{
    va_list list;
    va_start(list, count);
    double sum = 0;
    for (int i = 1; i <= count; i++)
        sum += i * (i % 2 ? va_arg(list, double) : va_arg(list, int));
    va_end(list);
    return sum;
}

vector lib_vectors(vector a, vector b, vector c, vector d, vector e, vector f, vector g, vector h,
                   vector i)
{
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i;
}

struct large lib_large(struct large large, long addend)
{
    for (size_t i = 0; i < sizeof(large.words) / sizeof(*large.words); i++)
        large.words[i] += addend;
    return large;
}

struct pair lib_pair(long first, long second)
{
    return (struct pair){second, first};
}

long double _Complex lib_complex(long double real, long double imaginary)
{
    return real + imaginary * I;
}

int lib_swap_errno(int value)
{
    int before = errno;
    errno = value;
    return before;
}

void lib_work(size_t pages, uint64_t instructions)
{
    touch_pages(pages);
    run_instructions(instructions);
}

__attribute__((noinline)) static void only_inside(long ms)
{
    burn_cpu_ms(ms);
}

void lib_burn(long ms, size_t pages)
{
    if (!ms)
        return;
    only_inside(ms);
    touch_pages(pages);
}

void lib_call(void (*function)(void))
{
    function();
    __asm__ volatile(""); /* so that the call is no jump */
}

static void (*volatile recurse)(int) = lib_recurse;

void lib_recurse(int depth)
{
    lib_work(100, 2);
    if (depth > 1)
        recurse(depth - 1);
    __asm__ volatile("");
}

void lib_jump(size_t pages, uint64_t instructions)
{
    lib_work(pages, instructions);
}

int lib_is_work(void (*function)(size_t, uint64_t))
{
    return function == lib_work;
}
