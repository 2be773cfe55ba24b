/*
 * Work of a known size for the watcher. The arguments are steps, which it takes in turn. The tests
 * also build it statically, with musl and for 32 bits.
 */
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

#include "work.h"

enum { TOUCHERS = 3, BRIEF_PAGES = 5 };

static long amount;
static char **all_arguments;

static void *touch(void *argument)
{
    long number = *(const long *)argument;
    char name[32];
    snprintf(name, sizeof(name), "toucher-%ld", number);
    name_thread(name);
    touch_pages((size_t)(number * amount));
    return NULL;
}

/* toucher-N has N times that many faults. */
static void step_touch(void)
{
    static long numbers[TOUCHERS] = {1, 2, 3};
    pthread_t threads[TOUCHERS];
    for (size_t i = 0; i < TOUCHERS; i++)
        threads[i] = start_thread(touch, &numbers[i]);
    for (size_t i = 0; i < TOUCHERS; i++)
        join_thread(threads[i]);
}

static void *be_brief(void *unused)
{
    name_thread("brief");
    touch_pages(BRIEF_PAGES);
    return unused;
}

static void *start_brief_threads(void *unused)
{
    for (long i = 0; i < amount / 2; i++)
        join_thread(start_thread(be_brief, NULL));
    return unused;
}

/* Two threads start them, so that they also end on two CPUs at once. */
static void step_churn(void)
{
    pthread_t other = start_thread(start_brief_threads, NULL);
    start_brief_threads(NULL);
    join_thread(other);
}

static pthread_barrier_t gathered;

static void *join_crowd(void *unused)
{
    name_thread("crowd");
    touch_pages(BRIEF_PAGES);
    pthread_barrier_wait(&gathered);
    while (pause())
        ;
    return unused;
}

/* These stay until the process ends. */
static void step_crowd(void)
{
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 128 * (size_t)1024);
    pthread_barrier_init(&gathered, NULL, (unsigned)amount + 1);
    for (long i = 0; i < amount; i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, &small, join_crowd, NULL) == 0);
    }
    pthread_barrier_wait(&gathered);
}

static void *count(void *unused)
{
    name_thread("counted");
    run_instructions((uint64_t)amount);
    return unused;
}

static void step_thread_instructions(void)
{
    join_thread(start_thread(count, NULL));
}

static void step_instructions(void)
{
    run_instructions((uint64_t)amount);
}

static void step_pages(void)
{
    touch_pages((size_t)amount);
}

static void step_burn(void)
{
    burn_cpu_ms(amount);
}

static void step_sleep(void)
{
    nanosleep(&(struct timespec){amount / 1000, amount % 1000 * 1000000}, NULL);
}

static void step_write(void)
{
    static const char block[1000];
    int fd = open("/dev/null", O_WRONLY);
    for (long i = 0; i < amount; i++)
        CHECK(write(fd, block, sizeof(block)) == sizeof(block));
    close(fd);
}

/* Says that it is here, and waits for a byte. */
static void step_meet(void)
{
    char byte = 0;
    CHECK(write(STDOUT_FILENO, "here\n", 5) == 5);
    if (read(STDIN_FILENO, &byte, 1) != 1)
        _exit(0);
}

/* The child takes the other steps, and the parent waits for it. */
static void step_fork(void)
{
    pid_t child = fork();
    if (child)
        exit(waitpid(child, NULL, 0) != child);
}

static void step_title(void)
{
    size_t room = strlen(all_arguments[0]);
    memset(all_arguments[0], 0, room);
    snprintf(all_arguments[0], room, "app: clerk");
}

static void *call_exec(void *arguments)
{
    execv(*(char **)arguments, arguments);
    return NULL;
}

/* These steps take the rest of the arguments as a command. Returns 0 for other steps. */
static int run_command(const char *step, char **command)
{
    pid_t child = 0;
    if (strcmp(step, "exec") == 0) {
        call_exec(command);
    } else if (strcmp(step, "thread-exec") == 0) {
        join_thread(start_thread(call_exec, command));
    } else if (strcmp(step, "bare-exec") == 0) {
        execve(*command, command, (char *[]){NULL});
    } else if (strcmp(step, "bare-system") == 0) {
        CHECK(clearenv() == 0);
        exit(system(*command) != 0); /* NOLINT(cert-env33-c): the shim must not see this one */
    } else if (strcmp(step, "spawn") == 0) {
        CHECK(posix_spawn(&child, *command, NULL, NULL, command, environ) == 0);
        exit(waitpid(child, NULL, 0) != child);
    } else {
        return 0;
    }
    /* After a failed exec. */
    step_touch();
    return 1;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*take)(void);
    } steps[] = {{"touch", step_touch},
                 {"churn", step_churn},
                 {"crowd", step_crowd},
                 {"pages", step_pages},
                 {"burn", step_burn},
                 {"sleep", step_sleep},
                 {"write", step_write},
                 {"meet", step_meet},
                 {"fork", step_fork},
                 {"title", step_title},
                 {"instructions", step_instructions},
                 {"thread-instructions", step_thread_instructions}};
    all_arguments = argv;
    for (int i = 1; i < argc; i++) {
        if (run_command(argv[i], argv + i + 1))
            return 0;
        size_t length = strcspn(argv[i], "=");
        amount = argv[i][length] ? strtol(argv[i] + length + 1, NULL, 10) : 0;
        size_t known = 0;
        while (known < sizeof(steps) / sizeof(*steps) &&
               (strncmp(argv[i], steps[known].name, length) != 0 || steps[known].name[length]))
            known++;
        CHECK(known < sizeof(steps) / sizeof(*steps));
        steps[known].take();
    }
    return 0;
}
