/* load SCENARIO NUMBER: many threads and processes. */
#include <dirent.h>
#include <malloc.h>
#include <stdatomic.h>

#include "stage.h"

static long count_descriptors(void)
{
    long count = 0;
    DIR *directory = opendir("/proc/self/fd");
    CHECK(directory);
    while (readdir(directory))
        count++;
    closedir(directory);
    return count;
}

static long peak_kilobytes(void)
{
    struct rusage usage;
    CHECK(getrusage(RUSAGE_SELF, &usage) == 0);
    return usage.ru_maxrss;
}

static void run_in_fours(long count, const char *name)
{
    for (long i = 0; i < count; i += 4) {
        pthread_t threads[4];
        for (int k = 0; k < 4; k++)
            threads[k] = start_thread(work_as, (void *)name);
        for (int k = 0; k < 4; k++)
            join_thread(threads[k]);
    }
}

static void short_threads(void)
{
    run_in_fours(1000, "short:1");
    long descriptors = count_descriptors();
    long kilobytes = peak_kilobytes();
    run_in_fours(number_argument(2) - 1000, "short:1");
    printf("%ld more descriptors\n", count_descriptors() - descriptors);
    printf("%ld more megabytes\n", (peak_kilobytes() - kilobytes) / 1024);
}

static void live_threads(void)
{
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    set_limit(RLIMIT_NOFILE, limit.rlim_max);
    for (long i = number_argument(2); i > 0; i--)
        leave_worker("live:10");
}

/* glibc gives a thread an arena at its first malloc, and these threads make none. */
static void count_arenas(void)
{
    for (long i = number_argument(2); i > 0; i--)
        leave_worker("live:10");
    char *report = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&report, &size);
    CHECK(stream && malloc_info(0, stream) == 0 && fclose(stream) == 0);
    int arenas = 0;
    for (const char *at = report; (at = strstr(at, "<heap nr=")); at++)
        arenas++;
    free(report);
    printf("%d\n", arenas);
}

static sem_t has_worked;

static void *work_and_tell(void *name)
{
    work_as(name);
    sem_post(&has_worked);
    sleep_for_good();
}

/* The stacks alone take two thirds of the limit. */
static void fill_address_space(void)
{
    enum { STACK_SIZE = 256 * 1024 };
    long count = number_argument(2);
    set_limit(RLIMIT_AS, (rlim_t)count * STACK_SIZE * 3 / 2);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, STACK_SIZE) == 0);
    sem_init(&has_worked, 0, 0);
    for (long i = 0; i < count; i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, &attributes, work_and_tell, (void *)"live:10") == 0);
        await(&has_worked);
    }
}

static void forks_amid_threads(void)
{
    start_thread(churn_threads, NULL);
    start_thread(churn_threads, NULL);
    for (long i = number_argument(2); i > 0; i--) {
        pid_t child = fork();
        if (child == 0) {
            run_worker("child:10");
            _exit(0);
        }
        CHECK(wait_for(child) == 0);
    }
}

static void *wait_to_be_cancelled(void *name)
{
    work_as(name);
    sleep_for_good();
}

/* The kernel refuses new threads for a moment while another thread is in exec. */
static pthread_t start_persistently(void *(*routine)(void *), const char *name)
{
    pthread_t thread;
    while (pthread_create(&thread, NULL, routine, (void *)name) != 0)
        ;
    return thread;
}

enum step { CREATE, CANCEL, FAIL_EXEC, SIGNAL, FORK_EXIT, FORK_EXEC, FORK_DIE, STEP_COUNT };
static atomic_int taken[STEP_COUNT];

static void run_child(enum step step)
{
    pid_t child = 0;
    while ((child = fork()) < 0)
        ;
    if (child == 0) {
        run_worker("child:20");
        if (step == FORK_EXEC)
            execl(arguments[0], arguments[0], "work_as_told", "next:20", NULL);
        if (step == FORK_DIE)
            raise(SIGTERM);
        _exit(0);
    }
    CHECK(wait_for(child) == (step == FORK_DIE ? SIGTERM : 0));
}

static void *take_random_steps(void *seed)
{
    unsigned state = (unsigned)(uintptr_t)seed;
    for (int i = 0; i < 50; i++) {
        enum step step = rand_r(&state) % STEP_COUNT;
        taken[step]++;
        if (step == CREATE) {
            join_thread(start_persistently(work_as, "created:20"));
        } else if (step == CANCEL) {
            pthread_t thread = start_persistently(wait_to_be_cancelled, "cancelled:20");
            CHECK(pthread_cancel(thread) == 0);
            join_thread(thread);
        } else if (step == FAIL_EXEC) {
            CHECK(execl("/dev/null", "null", NULL) == -1);
        } else if (step == SIGNAL) {
            CHECK(kill(getpid(), SIGUSR1) == 0);
        } else {
            run_child(step);
        }
    }
    return NULL;
}

static void use_descriptors(int number)
{
    int saved_errno = errno;
    syscall(SYS_close, dup2(STDIN_FILENO, 1020 + number));
    errno = saved_errno;
}

static void random_mix(void)
{
    pthread_t threads[4];
    signal(SIGUSR1, use_descriptors);
    for (int i = 0; i < 4; i++)
        threads[i] = start_persistently(take_random_steps, (char *)(number_argument(2) * 4 + i));
    for (int i = 0; i < 4; i++)
        join_thread(threads[i]);
    printf("{\"created:20\": %d, \"cancelled:20\": %d, \"child:20\": %d, \"next:20\": %d}\n",
           taken[CREATE], taken[CANCEL], taken[FORK_EXIT] + taken[FORK_EXEC] + taken[FORK_DIE],
           taken[FORK_EXEC]);
}

/* clang-format off */
static const struct scenario scenarios[] = {
    SCENARIO(short_threads), SCENARIO(live_threads), SCENARIO(forks_amid_threads),
    SCENARIO(random_mix), SCENARIO(work_as_told), SCENARIO(count_arenas),
    SCENARIO(fill_address_space)};
/* clang-format on */

int main(int argc, char **argv)
{
    set_stage(argc, argv);
    return run_scenario(scenarios, ARRAY_LENGTH(scenarios), argc, argv);
}
