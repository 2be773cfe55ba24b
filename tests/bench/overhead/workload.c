/*
 * The benchmark's workloads. Each prints one number.
 *
 *   threads COUNT LIVE CREATORS   ns to start and join a thread, while LIVE others wait
 *   waiters COUNT                 the same for threads that block once, as most do
 *   memory COUNT LIVE             resident bytes, after COUNT threads have come and gone
 *   spawn COUNT [NAME=VALUE...] COMMAND...   median ns to run a command, with more variables
 *   forks COUNT COMMAND...        the same by fork and exec
 *   sampler BUSY MS               the share of a core that the sampler takes beside BUSY threads
 *   call close|syscall|sigaction  ns that a call takes beyond libc's own
 */
#include <dlfcn.h>
#include <glob.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tests/programs/work.h"

enum { MOST_SAMPLES = 1001, MOST_CREATORS = 16, CALLS_PER_SAMPLE = 500 };

static sem_t started;
static double samples[MOST_SAMPLES];

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_sample(size_t count)
{
    qsort(samples, count, sizeof(samples[0]), compare);
    return samples[count / 2];
}

static void *do_nothing(void *argument)
{
    return argument;
}

static void *wait_forever(void *argument)
{
    sem_post(&started);
    pause();
    return argument;
}

/* One at a time: PAPI can crash if its table of sets grows while another thread uses it. */
static void park_threads(long count)
{
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    sem_init(&started, 0, 0);
    for (long i = 0; i < count; i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, &small, wait_forever, NULL) == 0);
        sem_wait(&started);
    }
}

static void *churn(void *count)
{
    for (long i = 0; i < *(long *)count; i++)
        join_thread(start_thread(do_nothing, NULL));
    return NULL;
}

static double time_threads(long count, long live, long creator_count)
{
    pthread_t creators[MOST_CREATORS];
    long each = count / creator_count;
    CHECK(creator_count <= MOST_CREATORS);
    park_threads(live);
    churn(&(long){10});
    double start = now_ns();
    for (long i = 0; i < creator_count; i++)
        creators[i] = start_thread(churn, &each);
    for (long i = 0; i < creator_count; i++)
        join_thread(creators[i]);
    return (now_ns() - start) / (double)(each * creator_count);
}

static void *wait_once(void *go)
{
    sem_post(&started);
    sem_wait(go);
    return NULL;
}

static double time_waiters(long count)
{
    /* On two cores, whether the thread blocks would be a race that the tool's cost decides. */
    cpu_set_t one_core = {0};
    CPU_SET(sched_getcpu(), &one_core);
    CHECK(sched_setaffinity(0, sizeof(one_core), &one_core) == 0);
    sem_t go;
    sem_init(&started, 0, 0);
    sem_init(&go, 0, 0);
    CHECK(count <= MOST_SAMPLES);
    for (long i = 0; i < count; i++) {
        double start = now_ns();
        pthread_t thread = start_thread(wait_once, &go);
        sem_wait(&started);
        sem_post(&go);
        join_thread(thread);
        samples[i] = now_ns() - start;
    }
    return median_sample((size_t)count);
}

static double resident_bytes(long count, long live)
{
    park_threads(live);
    churn(&count);
    /* Unlike `status`, this file is counted when it is read, and so is exact. */
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    CHECK(file);
    long kilobytes = 0;
    for (char line[256]; fgets(line, sizeof(line), file);)
        sscanf(line, "Anonymous: %ld", &kilobytes);
    fclose(file);
    return (double)kilobytes * 1024;
}

static void *spin(void *argument)
{
    for (;;)
        run_instructions(1000000);
    return argument;
}

static double thread_time_ns(pid_t tid)
{
    char path[64];
    double ns = 0;
    snprintf(path, sizeof(path), "/proc/%d/schedstat", tid);
    FILE *file = fopen(path, "r");
    CHECK(file && fscanf(file, "%lf", &ns) == 1);
    fclose(file);
    return ns;
}

static pid_t only_child(void)
{
    glob_t files;
    CHECK(glob("/proc/[0-9]*/stat", 0, NULL, &files) == 0);
    pid_t child = 0;
    for (size_t i = 0; i < files.gl_pathc && !child; i++) {
        FILE *file = fopen(files.gl_pathv[i], "r");
        pid_t pid = 0;
        pid_t parent = 0;
        if (!file)
            continue;
        if (fscanf(file, "%d (%*[^)]) %*c %d", &pid, &parent) == 2 && parent == getpid())
            child = pid;
        fclose(file);
    }
    globfree(&files);
    CHECK(child);
    return child;
}

static double sampler_share(long busy, long ms)
{
    pid_t sampler = only_child();
    for (long i = 0; i < busy; i++)
        start_thread(spin, NULL);
    double start = now_ns();
    double used = thread_time_ns(sampler);
    usleep((useconds_t)ms * 1000);
    return (thread_time_ns(sampler) - used) / (now_ns() - start);
}

static pid_t spawn_child(char **command)
{
    pid_t child;
    CHECK(posix_spawnp(&child, *command, NULL, NULL, command, environ) == 0);
    return child;
}

static pid_t fork_child(char **command)
{
    pid_t child = fork();
    if (child == 0)
        _exit(execvp(*command, command));
    return child;
}

static double time_children(long count, pid_t (*start_child)(char **), char **command)
{
    CHECK(count <= MOST_SAMPLES);
    for (; strchr(*command, '='); command++)
        putenv(*command);
    for (long i = 0; i < count; i++) {
        double start = now_ns();
        pid_t child = start_child(command);
        int status;
        CHECK(waitpid(child, &status, 0) == child && status == 0);
        samples[i] = now_ns() - start;
    }
    return median_sample((size_t)count);
}

static double time_calls(const char *name, void *function)
{
    double start = now_ns();
    struct sigaction action;
    if (strcmp(name, "close") == 0) {
        for (int i = 0; i < CALLS_PER_SAMPLE; i++)
            ((__typeof__(close) *)function)(60);
    } else if (strcmp(name, "syscall") == 0) {
        for (int i = 0; i < CALLS_PER_SAMPLE; i++)
            ((__typeof__(syscall) *)function)(SYS_getppid);
    } else {
        for (int i = 0; i < CALLS_PER_SAMPLE; i++)
            ((__typeof__(sigaction) *)function)(SIGWINCH, NULL, &action);
    }
    return (now_ns() - start) / CALLS_PER_SAMPLE;
}

static double time_interposer(const char *name)
{
    void *interposed = dlsym(RTLD_DEFAULT, name);
    void *original = dlsym(dlopen("libc.so.6", RTLD_NOW), name);
    CHECK(interposed && original);
    for (size_t i = 0; i < MOST_SAMPLES; i++) {
        samples[i] = time_calls(name, interposed);
        samples[i] -= time_calls(name, original);
    }
    return median_sample(MOST_SAMPLES);
}

int main(int argc, char **argv)
{
    if (argc == 5 && strcmp(argv[1], "threads") == 0)
        printf("%f\n", time_threads(atol(argv[2]), atol(argv[3]), atol(argv[4])));
    else if (argc == 4 && strcmp(argv[1], "memory") == 0)
        printf("%f\n", resident_bytes(atol(argv[2]), atol(argv[3])));
    else if (argc >= 4 && strcmp(argv[1], "spawn") == 0)
        printf("%f\n", time_children(atol(argv[2]), spawn_child, argv + 3));
    else if (argc >= 4 && strcmp(argv[1], "forks") == 0)
        printf("%f\n", time_children(atol(argv[2]), fork_child, argv + 3));
    else if (argc == 3 && strcmp(argv[1], "waiters") == 0)
        printf("%f\n", time_waiters(atol(argv[2])));
    else if (argc == 4 && strcmp(argv[1], "sampler") == 0)
        printf("%f\n", sampler_share(atol(argv[2]), atol(argv[3])));
    else if (argc == 3 && strcmp(argv[1], "call") == 0)
        printf("%f\n", time_interposer(argv[2]));
    else
        return 2;
    return 0;
}
