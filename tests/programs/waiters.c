/* Threads that wait in known ways. Each is named after the column that its waits belong in. */
#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "work.h"

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t queue_filled = PTHREAD_COND_INITIALIZER;
static sem_t semaphore;
static int sockets[2], pipe_ends[2];
static long run_ms, wait_us;
static atomic_bool is_over;

static int64_t now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void sleep_us(long us)
{
    nanosleep(&(struct timespec){us / 1000000, us % 1000000 * 1000}, NULL);
}

/* Each wait lasts until the process ends. */
static void *wait_as_named(void *name)
{
    char byte = 0;
    name_thread(name);
    if (strcmp(name, "mutex") == 0)
        pthread_mutex_lock(&table_lock);
    if (strcmp(name, "mutex-rwlock") == 0)
        pthread_rwlock_rdlock(&rwlock);
    if (strcmp(name, "condition") == 0 && pthread_mutex_lock(&queue_lock) == 0)
        while (!is_over)
            pthread_cond_wait(&queue_filled, &queue_lock);
    if (strcmp(name, "condition-sem") == 0)
        sem_wait(&semaphore);
    if (strcmp(name, "condition-join") == 0)
        join_thread(start_thread(wait_as_named, (void *)"sleep"));
    if (strcmp(name, "socket") == 0)
        CHECK(read(sockets[0], &byte, 1) == 1);
    if (strcmp(name, "pipe") == 0)
        CHECK(read(pipe_ends[0], &byte, 1) == 1);
    if (strcmp(name, "poll") == 0)
        poll(&(struct pollfd){pipe_ends[0], POLLIN, 0}, 1, -1);
    sleep_us(60000000);
    return NULL;
}

static void show_each_kind(void)
{
    static const char *const names[] = {
        "mutex",          "mutex-rwlock", "condition", "condition-sem",
        "condition-join", "socket",       "pipe",      "poll"};
    pthread_mutex_lock(&table_lock);
    pthread_rwlock_wrlock(&rwlock);
    for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++)
        start_thread(wait_as_named, (void *)names[i]);
    name_thread("child");
    pid_t child = fork();
    if (child == 0) {
        name_thread("sleep-process");
        sleep_us(run_ms * 1000);
        _exit(0);
    }
    CHECK(waitpid(child, NULL, 0) == child);
}

/* Waits in three ways in turn, and prints how long each took in all. */
static void mix(void)
{
    int64_t spent[3] = {0};
    name_thread("mixed");
    pthread_mutex_lock(&queue_lock);
    for (int64_t began = now_us(), end = began + run_ms * 1000, turn = 0; began < end; turn++) {
        int kind = turn % 4 == 3 ? 0 : (int)(turn % 4);
        struct timespec time = {wait_us / 1000000, wait_us % 1000000 * 1000};
        if (kind == 0) {
            sleep_us(wait_us);
        } else if (kind == 1) {
            ppoll(&(struct pollfd){pipe_ends[0], POLLIN, 0}, 1, &time, NULL);
        } else {
            clock_gettime(CLOCK_REALTIME, &time);
            int64_t until = time.tv_sec * 1000000 + time.tv_nsec / 1000 + wait_us;
            time = (struct timespec){until / 1000000, until % 1000000 * 1000};
            pthread_cond_timedwait(&queue_filled, &queue_lock, &time);
        }
        int64_t ended = now_us();
        spent[kind] += ended - began;
        began = ended;
    }
    printf("{\"sleep\":%ld,\"poll\":%ld,\"condition\":%ld}\n", (long)spent[0], (long)spent[1],
           (long)spent[2]);
}

/* Many short sleeps and one long poll in turn. Prints how long the polls took in all. */
static void short_and_long(void)
{
    enum { LONG_US = 2000 };
    int64_t polled = 0;
    name_thread("mixed");
    CHECK(prctl(PR_SET_TIMERSLACK, 1) == 0);
    for (int64_t end = now_us() + run_ms * 1000; now_us() < end;) {
        for (long slept = 0; slept < LONG_US; slept += wait_us)
            sleep_us(wait_us);
        int64_t began = now_us();
        poll(&(struct pollfd){pipe_ends[0], POLLIN, 0}, 1, LONG_US / 1000);
        polled += now_us() - began;
    }
    printf("{\"poll\":%ld}\n", (long)polled);
}

static void *take_turns(void *unused)
{
    name_thread("db-worker");
    while (!is_over) {
        pthread_mutex_lock(&table_lock);
        sleep_us(wait_us);
        pthread_mutex_unlock(&table_lock);
        sleep_us(wait_us / 4);
    }
    return unused;
}

static void start_many(long count, void *(*routine)(void *), const char *argument)
{
    for (long i = 0; i < count; i++)
        start_thread(routine, (void *)argument);
    sleep_us(run_ms * 1000);
}

static void *tick(void *unused)
{
    name_thread("ticker");
    while (!is_over)
        sleep_us(wait_us);
    return unused;
}

static void sync_file(void)
{
    /* With a small block, a fast disk's waits are too short for polls on a busy core. */
    static const char block[256 * 1024];
    int fd = open("synced", O_WRONLY | O_CREAT, 0600);
    for (int64_t end = now_us() + run_ms * 1000; now_us() < end;)
        CHECK(pwrite(fd, block, sizeof(block), 0) > 0 && fsync(fd) == 0);
}

/* waiters SCENARIO RUN_MS [WAIT_US [THREADS]] */
int main(int argc, char **argv)
{
    CHECK(argc >= 3);
    run_ms = strtol(argv[2], NULL, 10);
    wait_us = argc > 3 ? strtol(argv[3], NULL, 10) : 1000;
    long threads = argc > 4 ? strtol(argv[4], NULL, 10) : 8;
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0 && pipe(pipe_ends) == 0);
    sem_init(&semaphore, 0, 0);
    if (strcmp(argv[1], "kinds") == 0)
        show_each_kind();
    else if (strcmp(argv[1], "mix") == 0)
        mix();
    else if (strcmp(argv[1], "short_and_long") == 0)
        short_and_long();
    else if (strcmp(argv[1], "convoy") == 0)
        start_many(threads, take_turns, NULL);
    else if (strcmp(argv[1], "pool") == 0)
        start_many(threads, wait_as_named, "condition");
    else if (strcmp(argv[1], "tickers") == 0)
        start_many(threads, tick, NULL);
    else if (strcmp(argv[1], "disk") == 0)
        sync_file();
    else
        return 2;
    return 0;
}
