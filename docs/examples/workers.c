/* Four workers check orders. The last one gets the large orders, and holds the others up. */
#define _GNU_SOURCE 1
#include <pthread.h>
#include <stdio.h>

#ifndef CHECKS
#define CHECKS 1
#endif

enum { WORKERS = 4, SMALL_ORDER = 10000000, LARGE_ORDER = 40000000 };

static volatile unsigned result;
static pthread_barrier_t all_done;

__attribute__((noinline)) static void parse_order(unsigned size)
{
    unsigned sum = 0;
    for (unsigned i = 0; i < size / 3; i++)
        sum = sum * 33 + (sum >> 5) + i;
    result = sum;
}

__attribute__((noinline)) static void check_order(unsigned size)
{
    unsigned sum = 0;
    for (unsigned i = 0; i < size * CHECKS; i++)
        sum = sum * 31 + (sum >> 7) + i;
    result = sum;
}

static void *work(void *argument)
{
    int number = *(int *)argument;
    char name[16];
    snprintf(name, sizeof(name), "worker-%d", number);
    pthread_setname_np(pthread_self(), name);
    unsigned size = number == WORKERS - 1 ? LARGE_ORDER : SMALL_ORDER;
    for (int order = 0; order < 4; order++) {
        parse_order(size);
        check_order(size);
    }
    pthread_barrier_wait(&all_done);
    return NULL;
}

int main(void)
{
    pthread_t threads[WORKERS];
    int numbers[WORKERS];
    pthread_barrier_init(&all_done, NULL, WORKERS);
    for (int i = 0; i < WORKERS; i++) {
        numbers[i] = i;
        pthread_create(&threads[i], NULL, work, &numbers[i]);
    }
    for (int i = 0; i < WORKERS; i++)
        pthread_join(threads[i], NULL);
}
