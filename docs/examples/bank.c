/* Four tellers share one lock, and each keeps it while it waits for a slow device. */
#include <pthread.h>
#include <unistd.h>

enum { TELLERS = 4, PAYMENTS = 100 };

static pthread_mutex_t accounts_lock = PTHREAD_MUTEX_INITIALIZER;

static void *teller(void *unused)
{
    for (int i = 0; i < PAYMENTS; i++) {
        pthread_mutex_lock(&accounts_lock);
        usleep(4000);
        pthread_mutex_unlock(&accounts_lock);
        usleep(1000);
    }
    return unused;
}

int main(void)
{
    pthread_t threads[TELLERS];
    for (int i = 0; i < TELLERS; i++)
        pthread_create(&threads[i], NULL, teller, NULL);
    for (int i = 0; i < TELLERS; i++)
        pthread_join(threads[i], NULL);
}
