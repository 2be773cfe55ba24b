/* signal_handlers SCENARIO: handlers that depend on their stack, or on running in time. */
#include <setjmp.h>
#include <stdatomic.h>

#include "stage.h"

enum { LARGE_FRAME = 600 * 1000 };

static _Thread_local uintptr_t thread_stack;
static _Thread_local sigjmp_buf recovery;

static void use_a_large_frame(int number)
{
    volatile char frame[LARGE_FRAME];
    for (size_t i = sizeof(frame); i-- > 0;)
        frame[i] = (char)number;
    if (number == SIGUSR1)
        raise(SIGWINCH);
    stack_t stack;
    CHECK(sigaltstack(NULL, &stack) == 0);
    bool on_thread_stack = thread_stack - (uintptr_t)frame < (size_t)3 * LARGE_FRAME;
    dprintf(STDOUT_FILENO, "%d %d %x\n", frame[0], on_thread_stack, stack.ss_flags);
    if (number == SIGUSR2)
        siglongjmp(recovery, 1);
}

static void *take_signals(void *go)
{
    thread_stack = (uintptr_t)__builtin_frame_address(0);
    if (go)
        await(go);
    for (volatile int round = 0; round < 2; round++) {
        raise(SIGUSR1);
        if (!sigsetjmp(recovery, 1))
            raise(SIGUSR2);
    }
    return NULL;
}

/* SA_ONSTACK changes nothing for a thread that has no signal stack of its own. */
static void large_frames(void)
{
    sem_t go;
    CHECK(sem_init(&go, 0, 0) == 0);
    pthread_t early = start_thread(take_signals, &go);
    struct sigaction action = {.sa_handler = use_a_large_frame, .sa_flags = SA_ONSTACK};
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && sigaction(SIGUSR2, &action, NULL) == 0);
    CHECK(sigaction(SIGWINCH, &action, NULL) == 0 && sigaction(SIGWINCH, NULL, &action) == 0);
    dprintf(STDOUT_FILENO, "%d %x\n", action.sa_handler == use_a_large_frame, action.sa_flags);
    sem_post(&go);
    join_thread(early);
    join_thread(start_thread(take_signals, NULL));
    take_signals(NULL);
}

/* Prints what lies below the signal stack that the kernel knows of. */
static void guard_page(void)
{
    stack_t stack;
    int ends[2];
    CHECK(syscall(SYS_sigaltstack, NULL, &stack) == 0 && pipe(ends) == 0);
    puts(write(ends[1], stack.ss_sp, 1) < 0 && errno == EFAULT ? "nothing" : "memory");
}

static atomic_int collection;
static sem_t stopped;
static pthread_t mutators[2];

static void stay_stopped(int number)
{
    (void)number;
    int saved_errno = errno;
    int current = collection;
    sem_post(&stopped);
    while (collection == current)
        nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
    errno = saved_errno;
}

static void *allocate_for_good(void *unused)
{
    for (;;) {
        void *volatile block = malloc(5000);
        free(block);
    }
    return unused;
}

static void *collect_for_good(void *unused)
{
    for (;;) {
        for (size_t i = 0; i < ARRAY_LENGTH(mutators); i++)
            pthread_kill(mutators[i], SIGUSR1);
        for (size_t i = 0; i < ARRAY_LENGTH(mutators); i++)
            await(&stopped);
        collection++;
        usleep(500);
    }
    return unused;
}

/* As a garbage collector does, while one thread holds a lock of malloc's that fork needs. */
static void fork_while_threads_are_stopped(void)
{
    CHECK(sem_init(&stopped, 0, 0) == 0);
    signal(SIGUSR1, stay_stopped);
    mutators[0] = pthread_self();
    mutators[1] = start_thread(allocate_for_good, NULL);
    start_thread(collect_for_good, NULL);
    for (int round = 0; round < 200; round++) {
        pid_t child = fork();
        if (child == 0)
            _exit(0);
        CHECK(wait_for(child) == 0);
    }
    _exit(0);
}

/* clang-format off */
static const struct scenario scenarios[] = {
    SCENARIO(large_frames), SCENARIO(guard_page), SCENARIO(fork_while_threads_are_stopped)};
/* clang-format on */

int main(int argc, char **argv)
{
    set_stage(argc, argv);
    return run_scenario(scenarios, ARRAY_LENGTH(scenarios), argc, argv);
}
