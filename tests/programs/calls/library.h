/* Functions with every kind of argument and result, and with work of a known size. */
#ifndef THREADSTAT_TESTS_CALLS_LIBRARY_H
#define THREADSTAT_TESTS_CALLS_LIBRARY_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* As wide as the registers that the compiler may use. */
#if defined(__AVX512F__)
enum { LANES = 8 };
#elif defined(__AVX__)
enum { LANES = 4 };
#else
enum { LANES = 2 };
#endif
typedef double vector __attribute__((vector_size(LANES * sizeof(double))));

struct large {
    long words[1000];
};

struct pair {
    long first, second;
};

long lib_integers(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j);
double lib_variadic(int count, ...);
vector lib_vectors(vector a, vector b, vector c, vector d, vector e, vector f, vector g, vector h,
                   vector i);
struct large lib_large(struct large large, long addend);
struct pair lib_pair(long first, long second);
long double _Complex lib_complex(long double real, long double imaginary);
/* Returns errno as it was. */
int lib_swap_errno(int value);

void lib_work(size_t pages, uint64_t instructions);
void lib_burn(long ms, size_t pages);
void lib_call(void (*function)(void));
/* These call `lib_work`: at each of several levels, and by a jump. */
void lib_recurse(int depth);
void lib_jump(size_t pages, uint64_t instructions);
int lib_is_work(void (*function)(size_t, uint64_t));

extern int lib_variable;
/* The function of the plugin that was loaded last. */
extern int (*lib_plugin)(void);

#ifdef __cplusplus
}
#endif

#endif
