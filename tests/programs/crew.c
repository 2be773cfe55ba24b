/*
 * crew JOB...: runs each job on threads of its own, all jobs at once.
 *
 * A job is a thread name and then steps, with commas between: `pages=N`, `sleeps=N`, `cpu=MS`,
 * `nap=MS`, `read=PAGES` (faults inside a system call), `say` and `listen` (a line on standard
 * output or input), and perhaps an ending: `exit`, `cancel` or `stay`. `N*job` runs it N times in
 * turn, and `N+job` N times at once; a `%` in the name becomes the number. The job `main` is the
 * main thread's.
 */
#include <fcntl.h>
#include <semaphore.h>
#include <stdbool.h>
#include <string.h>

#include "work.h"

struct job {
    const char *text;
    long number;
};

static sem_t settled;

static void fault_in_kernel(size_t pages)
{
    size_t size = pages * (size_t)sysconf(_SC_PAGESIZE);
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int zeros = open("/dev/zero", O_RDONLY | O_CLOEXEC);
    CHECK(memory != MAP_FAILED && zeros >= 0);
    madvise(memory, size, MADV_NOHUGEPAGE);
    CHECK(read(zeros, memory, size) == (ssize_t)size);
    close(zeros);
}

static bool is(const char *step, const char *word)
{
    return strncmp(step, word, strlen(word)) == 0;
}

static void take_step(const char *step)
{
    long amount = strtol(step + strcspn(step, "0123456789,"), NULL, 10);
    char byte = 0;
    if (is(step, "pages="))
        touch_pages((size_t)amount);
    else if (is(step, "sleeps="))
        sleep_times(amount);
    else if (is(step, "cpu="))
        burn_cpu_ms(amount);
    else if (is(step, "read="))
        fault_in_kernel((size_t)amount);
    else if (is(step, "nap="))
        CHECK(nanosleep(&(struct timespec){amount / 1000, amount % 1000 * 1000000}, NULL) == 0);
    else if (is(step, "say"))
        CHECK(write(STDOUT_FILENO, "\n", 1) == 1);
    else if (is(step, "listen"))
        CHECK(read(STDIN_FILENO, &byte, 1) >= 0);
    else
        CHECK(is(step, "exit") || is(step, "cancel") || is(step, "stay"));
}

static void *work(void *argument)
{
    const struct job *job = argument;
    int stem = (int)strcspn(job->text, ",%");
    char name[64];
    snprintf(name, sizeof(name), "%.*s%.0ld", stem, job->text,
             job->text[stem] == '%' ? job->number + 1 : 0);
    for (const char *step = strchr(job->text, ','); step; step = strchr(step + 1, ','))
        take_step(step + 1);
    name_thread(name);
    if (strstr(job->text, ",exit"))
        pthread_exit(NULL);
    if (strstr(job->text, ",cancel") || strstr(job->text, ",stay")) {
        sem_post(&settled);
        for (;;)
            pause();
    }
    return NULL;
}

static void finish(pthread_t thread, const char *text)
{
    if (strstr(text, ",cancel") || strstr(text, ",stay"))
        CHECK(sem_wait(&settled) == 0);
    if (strstr(text, ",cancel"))
        CHECK(pthread_cancel(thread) == 0);
    if (!strstr(text, ",stay"))
        join_thread(thread);
}

int main(int count, char **arguments)
{
    static struct job jobs[4096];
    static pthread_t threads[4096];
    struct job own = {"main", 0};
    size_t started = 0;
    CHECK(sem_init(&settled, 0, 0) == 0);
    for (int i = 1; i < count; i++) {
        char *rest = arguments[i];
        long times = strtol(arguments[i], &rest, 10);
        bool in_turn = *rest == '*';
        rest += rest != arguments[i];
        if (is(rest, "main"))
            own.text = rest;
        for (long number = 0; number < (times ? times : 1) && own.text != rest; number++) {
            jobs[started] = (struct job){rest, number};
            threads[started] = start_thread(work, &jobs[started]);
            if (in_turn)
                finish(threads[started], rest);
            else
                started++;
        }
    }
    work(&own);
    for (size_t i = 0; i < started; i++)
        finish(threads[i], jobs[i].text);
    return 0;
}
