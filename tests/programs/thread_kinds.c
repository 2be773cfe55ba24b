/* thread_kinds SCENARIO: threads that start, run and end in unusual ways. */
#include <limits.h>
#include <sched.h>
#include <threads.h>

#include "stage.h"

static int work_in_c11(void *name)
{
    work_as(name);
    return -42;
}

static void c11(void)
{
    thrd_t thread;
    int result = 0;
    CHECK(thrd_create(&thread, work_in_c11, (void *)"seen:700") == thrd_success);
    CHECK(thrd_join(thread, &result) == thrd_success && result == -42);
}

static void *work_and_post(void *name)
{
    work_as(name);
    sem_post(&worked);
    return NULL;
}

static void detached(void)
{
    CHECK(pthread_detach(start_thread(work_and_post, (void *)"seen:700")) == 0);
    await(&worked);
}

static void *work_and_exit(void *name)
{
    work_as(name);
    pthread_exit(name);
}

static void exits_with_a_value(void)
{
    void *result = NULL;
    CHECK(pthread_join(start_thread(work_and_exit, (void *)"seen:700"), &result) == 0);
    puts(result);
}

static void clean_up(void *name)
{
    work_as(name);
}

static void *wait_for_cancellation(void *name)
{
    pthread_cleanup_push(clean_up, name);
    sleep_for_good();
    pthread_cleanup_pop(0);
}

static void cancelled(void)
{
    void *result = NULL;
    pthread_t thread = start_thread(wait_for_cancellation, (void *)"seen:700");
    CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
    CHECK(result == PTHREAD_CANCELED);
}

static pthread_key_t key;

static void destroy_in_rounds(void *rounds_left)
{
    touch_pages(350);
    pthread_setspecific(key, (void *)((uintptr_t)rounds_left - 1));
}

static void *set_key(void *name)
{
    name_thread(name);
    pthread_setspecific(key, (void *)2);
    return NULL;
}

static void key_destructors(void)
{
    CHECK(pthread_key_create(&key, destroy_in_rounds) == 0);
    join_thread(start_thread(set_key, (void *)"seen:700"));
}

static void run_with(const pthread_attr_t *attributes)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, attributes, work_as, (void *)"seen:700") == 0);
    join_thread(thread);
}

static pthread_attr_t *smallest_stack(void)
{
    static pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
    return &attributes;
}

static void small_stack(void)
{
    run_with(smallest_stack());
}

static void *end_process(void *name)
{
    work_as(name);
    exit(0);
}

static void exit_on_a_small_stack(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, smallest_stack(), end_process, (void *)"seen:700") == 0);
    join_thread(thread);
}

static void own_stack(void)
{
    size_t size = PTHREAD_STACK_MIN;
    char *memory = mmap(NULL, 2 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(memory + size, size, PROT_READ | PROT_WRITE) == 0);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstack(&attributes, memory + size, size) == 0);
    run_with(&attributes);
}

static void after_a_failed_create(void)
{
    pthread_t thread;
    pthread_attr_t huge;
    pthread_attr_init(&huge);
    pthread_attr_setstacksize(&huge, SIZE_MAX / 4);
    printf("%d\n", pthread_create(&thread, &huge, do_nothing, NULL));
    run_with(NULL);
}

#if defined(__x86_64__)
__asm__(".symver oldest_pthread_create, pthread_create@GLIBC_2.2.5");
#else
__asm__(".symver oldest_pthread_create, pthread_create@GLIBC_2.17");
#endif
int oldest_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

static void old_symbol_version(void)
{
    pthread_t thread;
    CHECK(oldest_pthread_create(&thread, NULL, work_as, (void *)"seen:700") == 0);
    join_thread(thread);
}

static int work_in_clone(void *stays)
{
    work_and_post((void *)"raw:700");
    while (stays)
        syscall(SYS_ppoll, NULL, 0, NULL, NULL, 0);
    return 0;
}

static pid_t start_clone(void *stays)
{
    static _Alignas(16) char stack[128 * 1024];
    int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD;
    pid_t tid = clone(work_in_clone, stack + sizeof(stack), flags, stays);
    CHECK(tid > 0);
    await(&worked);
    return tid;
}

static void raw_clone_that_stays(void)
{
    start_clone(arguments);
}

static void raw_clone_that_ends(void)
{
    for (pid_t tid = start_clone(NULL); syscall(SYS_tgkill, getpid(), tid, 0) == 0;)
        sched_yield();
}

static void on_timer(union sigval value)
{
    work_and_stay(value.sival_ptr);
}

static void timer_thread(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_timer};
    event.sigev_value.sival_ptr = (void *)"raw:700";
    timer_t timer;
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL) == 0);
    await(&worked);
}

/* clang-format off */
static const struct scenario scenarios[] = {
    SCENARIO(c11), SCENARIO(detached), SCENARIO(exits_with_a_value), SCENARIO(cancelled),
    SCENARIO(key_destructors), SCENARIO(small_stack), SCENARIO(exit_on_a_small_stack),
    SCENARIO(own_stack), SCENARIO(after_a_failed_create), SCENARIO(old_symbol_version),
    SCENARIO(raw_clone_that_stays), SCENARIO(raw_clone_that_ends), SCENARIO(timer_thread)};
/* clang-format on */

int main(int argc, char **argv)
{
    set_stage(argc, argv);
    return run_scenario(scenarios, ARRAY_LENGTH(scenarios), argc, argv);
}
