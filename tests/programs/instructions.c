/*
 * usage: instructions JOB=COUNT...
 * Starts one thread for each job, all at once, named JOB and its place: run1, live2.
 */
#include <linux/perf_event.h>
#include <sched.h>
#include <semaphore.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/array.h"
#include "tests/programs/work.h"

enum { MAX_JOBS = 64, GUEST_COUNTERS = 7 };

struct job {
    void (*work)(uint64_t count);
    uint64_t count;
    char name[16];
    pthread_t thread;
};

static sem_t parked, rival_wanted, rival_ready;

static void run(uint64_t count)
{
    run_instructions(count);
}

/* Is still there when the program exits. */
static void live(uint64_t count)
{
    run_instructions(count);
    sem_post(&parked);
    for (;;)
        pause();
}

/* Spends nearly all of its time in the kernel, touching `count` pages. */
static void faults(uint64_t count)
{
    touch_pages(count);
}

static void switch_rival(void)
{
    sem_post(&rival_wanted);
    sem_wait(&rival_ready);
}

/* Runs the middle half of its instructions while a rival holds the counters. */
static void robbed(uint64_t count)
{
    run_instructions(count / 4);
    switch_rival();
    run_instructions(count / 2);
    switch_rival();
    run_instructions(count / 4);
}

/* Takes every counter of CPU 0 for as long as `robbed` asks. */
static void play_rival(void)
{
    int counters[GUEST_COUNTERS];
    sem_wait(&rival_wanted);
    for (int i = 0; i < GUEST_COUNTERS; i++) {
        struct perf_event_attr event = {
            .size = sizeof(event),
            .type = PERF_TYPE_HARDWARE,
            .config = i ? PERF_COUNT_HW_INSTRUCTIONS : PERF_COUNT_HW_CPU_CYCLES,
            .pinned = 1,
        };
        counters[i] = (int)syscall(SYS_perf_event_open, &event, -1, 0, -1, 0);
        CHECK(counters[i] >= 0);
    }
    sem_post(&rival_ready);
    sem_wait(&rival_wanted);
    for (int i = 0; i < GUEST_COUNTERS; i++)
        close(counters[i]);
    sem_post(&rival_ready);
}

/* In the hybrid guest, CPU 0 is a P-core and CPU 1 an E-core. */
static void move_to(int cpu)
{
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    CHECK(sched_setaffinity(0, sizeof(only), &only) == 0);
}

static void on_p_core(uint64_t count)
{
    move_to(0);
    run_instructions(count);
}

static void on_e_core(uint64_t count)
{
    move_to(1);
    run_instructions(count);
}

static void moves(uint64_t count)
{
    on_p_core(count / 2);
    on_e_core(count / 2);
}

static void *start_job(void *argument)
{
    struct job *job = argument;
    name_thread(job->name);
    job->work(job->count);
    return NULL;
}

static void wait_for(pid_t child)
{
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

/* The instructions run in a thread `forked` of a child process. */
static void forks(uint64_t count)
{
    pid_t child = fork();
    if (child == 0) {
        join_thread(start_thread(start_job, &(struct job){run, count, "forked", 0}));
        exit(0);
    }
    wait_for(child);
}

/* The instructions run in the thread `run1` of a new program. */
static void execs(uint64_t count)
{
    char job[32];
    snprintf(job, sizeof(job), "run=%llu", (unsigned long long)count);
    pid_t child = fork();
    if (child == 0)
        _exit(execl("/proc/self/exe", "instructions", job, NULL));
    wait_for(child);
}

static void touch_and_sleep(uint64_t count)
{
    touch_pages(count);
    sleep_times(10);
    run_instructions(count * 1000);
}

/* The process gives up root, and then starts a thread `dropped`. */
static void drops(uint64_t count)
{
    enum { NOBODY = 65534 };
    CHECK(setuid(NOBODY) == 0);
    join_thread(start_thread(start_job, &(struct job){touch_and_sleep, count, "dropped", 0}));
}

static void parse_job(struct job *job, char *word, int place)
{
    static const struct {
        const char *name;
        void (*work)(uint64_t);
    } kinds[] = {{"run", run},         {"live", live},   {"faults", faults},
                 {"robbed", robbed},   {"forks", forks}, {"execs", execs},
                 {"moves", moves},     {"drops", drops}, {"p_core", on_p_core},
                 {"e_core", on_e_core}};
    const char *kind = strsep(&word, "=");
    for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
        if (strcmp(kind, kinds[i].name) == 0)
            job->work = kinds[i].work;
    }
    CHECK(job->work && word);
    job->count = strtoull(word, NULL, 10);
    snprintf(job->name, sizeof(job->name), "%s%d", kind, place);
}

int main(int argc, char **argv)
{
    static struct job jobs[MAX_JOBS];
    CHECK(argc <= MAX_JOBS);
    sem_init(&parked, 0, 0);
    sem_init(&rival_wanted, 0, 0);
    sem_init(&rival_ready, 0, 0);
    for (int i = 1; i < argc; i++) {
        parse_job(&jobs[i], argv[i], i);
        jobs[i].thread = start_thread(start_job, &jobs[i]);
    }
    for (int i = 1; i < argc; i++) {
        if (jobs[i].work == robbed)
            play_rival();
        if (jobs[i].work == live)
            sem_wait(&parked);
        else
            join_thread(jobs[i].thread);
    }
    return 0;
}
