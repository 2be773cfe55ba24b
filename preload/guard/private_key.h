/* A pthread key that stays out of the way of the program's. */
#ifndef THREADSTAT_PRIVATE_KEY_H
#define THREADSTAT_PRIVATE_KEY_H

#include <pthread.h>
#include <stdbool.h>

/* Using it never allocates, unless the program has taken 32 keys already. */
bool private_key_create(pthread_key_t *key, void (*destructor)(void *));

#endif
