#ifndef THREADSTAT_HASH_H
#define THREADSTAT_HASH_H

#include <stdint.h>

/* Fibonacci hashing, folded so that the low bits are as good as the high ones. */
static inline uint64_t hash_word(uint64_t word)
{
    word *= UINT64_C(0x9e3779b97f4a7c15);
    return word ^ word >> 32;
}

static inline uint64_t hash_string(uint64_t seed, const char *string)
{
    for (; *string; string++)
        seed = seed * 131 + (unsigned char)*string;
    return hash_word(seed);
}

#endif
