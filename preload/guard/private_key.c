/*
 * The libc of each dlmopen namespace numbers its keys from 0, but all of them keep a thread's
 * values in one array. So ours is the last key for which glibc needs no memory. Each value is also
 * stamped with the number of times that its key was made. Ours is made many times, so that no
 * namespace takes our value for its own, nor our destructor the namespace's.
 */
#include "preload/guard/private_key.h"

#include "preload/guard/real.h"

REAL_FUNCTION(pthread_key_create);

enum { LAST_BUILT_IN_KEY = 31, REMAKES = 7 };

bool private_key_create(pthread_key_t *key, void (*destructor)(void *))
{
    pthread_key_t lower[LAST_BUILT_IN_KEY];
    size_t count = 0;
    int error = REAL(pthread_key_create)(key, destructor);
    while (!error && *key < LAST_BUILT_IN_KEY && count < LAST_BUILT_IN_KEY) {
        lower[count++] = *key;
        error = REAL(pthread_key_create)(key, destructor);
    }
    for (int remade = 0; !error && remade < REMAKES; remade++) {
        pthread_key_delete(*key);
        error = REAL(pthread_key_create)(key, destructor);
    }
    while (count)
        pthread_key_delete(lower[--count]);
    return !error;
}
