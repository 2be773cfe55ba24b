/* endings SCENARIO [ARGUMENT]: with one thread finished and one alive, ends in the named way. */
#include "stage.h"

static void by_return(void)
{
    printf("left in the buffer\n");
}

static void work_at_exit(void)
{
    work("main:500");
}

static void by_exit(void)
{
    by_return();
    exit(3);
}

static void by__exit(void)
{
    by_return();
    _exit(3);
}

static void by__Exit(void)
{
    _Exit(3);
}

static void by_quick_exit(void)
{
    quick_exit(3);
}

static void by_exit_group(void)
{
    syscall(SYS_exit_group, 3);
}

static void with_exit_handlers(void)
{
    CHECK(atexit(work_at_exit) == 0);
}

static void with_quick_exit_handlers(void)
{
    CHECK(at_quick_exit(work_at_exit) == 0);
    quick_exit(0);
}

static void with_two_streams(void)
{
    fprintf(fdopen(dup(STDOUT_FILENO), "w"), "the newer stream is flushed first\n");
    by_return();
}

static void in_the_last_flush(void)
{
    int ends[2];
    CHECK(pipe(ends) == 0 && close(ends[0]) == 0);
    fprintf(fdopen(ends[1], "w"), "nobody reads this");
}

static void *exit_at_barrier(void *barrier)
{
    pthread_barrier_wait(barrier);
    const char *way = arguments[2];
    (strcmp(way, "exit") == 0 ? exit : strcmp(way, "_exit") == 0 ? _exit : quick_exit)(3);
    return NULL;
}

static void all_at_once(void)
{
    static pthread_barrier_t barrier;
    CHECK(pthread_barrier_init(&barrier, NULL, 24) == 0);
    for (int i = 0; i < 24; i++)
        start_thread(exit_at_barrier, &barrier);
    sleep_for_good();
}

static void by_daemon(void)
{
    CHECK(daemon(1, 1) == 0);
    work("daemon:700");
}

static void by_exec(void)
{
    char *self = arguments[0];
    char *words[] = {self, (char *)"work_as_told", (char *)"next:900", NULL};
    const char *way = arguments[2];
    if (strcmp(way, "execve") == 0)
        execve(self, words, environ);
    else if (strcmp(way, "execv") == 0)
        execv(self, words);
    else if (strcmp(way, "execvp") == 0)
        execvp("endings", words);
    else if (strcmp(way, "execvpe") == 0)
        execvpe("endings", words, environ);
    else if (strcmp(way, "execl") == 0)
        execl(self, self, words[1], words[2], NULL);
    else if (strcmp(way, "execle") == 0)
        execle(self, self, words[1], words[2], NULL, environ);
    else if (strcmp(way, "execlp") == 0)
        execlp("endings", self, words[1], words[2], NULL);
    else if (strcmp(way, "fexecve") == 0)
        fexecve(open(self, O_RDONLY | O_CLOEXEC), words, environ);
    else if (strcmp(way, "execveat") == 0)
        syscall(SYS_execveat, AT_FDCWD, self, words, environ, 0);
    CHECK(!"the exec failed");
}

static void *exec_from_here(void *unused)
{
    by_exec();
    return unused;
}

static void by_exec_in_a_thread(void)
{
    join_thread(start_thread(exec_from_here, NULL));
}

static void write_bad_program(void)
{
    int fd = open("garbage", O_WRONLY | O_CREAT, 0700);
    CHECK(write(fd, "\1\2\3\4", 4) == 4 && close(fd) == 0);
}

static void fail_to_exec(void)
{
    CHECK(execl("./garbage", "garbage", NULL) == -1 && errno == ENOEXEC);
}

static void after_failed_execs(void)
{
    static char too_long[200000];
    memset(too_long, 'x', sizeof(too_long) - 1);
    write_bad_program();
    fail_to_exec();
    CHECK(execl(arguments[0], too_long, NULL) == -1 && errno == E2BIG);
    CHECK(execl("./absent", "absent", NULL) == -1 && errno == ENOENT);
    CHECK(execvpe("absent", arguments, (char *[]){NULL}) == -1 && errno == ENOENT);
    run_worker("later:300");
    touch_pages(500);
    name_thread("main:1500");
}

static void after_a_failed_exec_with_no_descriptors(void)
{
    write_bad_program();
    set_limit(RLIMIT_NOFILE, 32);
    while (dup(STDIN_FILENO) >= 0)
        ;
    fail_to_exec();
    for (int fd = 3; fd < 32; fd++)
        close(fd);
}

static void *keep_failing_to_exec(void *unused)
{
    for (;; sched_yield())
        fail_to_exec();
    return unused;
}

static void amid_failed_execs(void)
{
    write_bad_program();
    start_thread(keep_failing_to_exec, NULL);
    for (int i = 0; i < 100; i++) {
        pthread_t thread;
        /* The kernel itself refuses new threads for a moment during an exec. */
        while (pthread_create(&thread, NULL, work_as, (void *)"amid:10") != 0)
            ;
        join_thread(thread);
    }
}

static void by_signal(void)
{
    kill(getpid(), (int)number_argument(2));
}

static void by_bad_pointer(void)
{
    *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
}

static void by_abort(void)
{
    abort();
}

static void note_signal(int number)
{
    CHECK(number && write(STDOUT_FILENO, "handled\n", 8) == 8);
}

static void by_abort_with_a_handler(void)
{
    signal(SIGABRT, note_signal);
    raise(SIGABRT);
    abort();
}

static void by_abort_although_ignored(void)
{
    signal(SIGABRT, SIG_IGN);
    abort();
}

static void *overflow_stack(void *unused)
{
    for (;;)
        *(volatile char *)alloca(256) = 1;
    return unused;
}

static void by_stack_overflow(void)
{
    pthread_attr_t small;
    pthread_t thread;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 * 1024);
    CHECK(pthread_create(&thread, &small, overflow_stack, NULL) == 0);
    join_thread(thread);
}

static void by_main_stack_overflow(void)
{
    name_thread("main");
    set_limit(RLIMIT_STACK, 1 << 20);
    overflow_stack(NULL);
}

static void *kill_and_go_on(void *unused)
{
    kill(getpid(), SIGTERM);
    note_signal(SIGTERM);
    _exit(1);
    return unused;
}

static void by_kill_from_a_thread(void)
{
    join_thread(start_thread(kill_and_go_on, NULL));
}

static void set_alarm(void)
{
    ualarm((useconds_t)number_argument(2), 0);
}

static void by_alarm_in_malloc(void)
{
    set_alarm();
    for (size_t size = 1;; size = size * 7 % 30011) {
        void *volatile memory = malloc(size);
        free(memory);
    }
}

static void by_alarm_amid_threads(void)
{
    name_thread("main");
    start_thread(churn_threads, NULL);
    start_thread(churn_threads, NULL);
    set_alarm();
    mask_all_signals(SIG_BLOCK);
    sleep_for_good();
}

static void *exec_sleep(void *unused)
{
    execlp("sleep", "sleep", "5", NULL);
    return unused;
}

/* Their lines make the ending take a while. */
static void leave_idle_workers(void)
{
    for (int i = 0; i < 50; i++)
        leave_worker("idle:0");
}

static void by_alarm_during_exec(void)
{
    leave_idle_workers();
    set_alarm();
    join_thread(start_thread(exec_sleep, NULL));
}

static void *exec_after_alarm(void *unused)
{
    ualarm(1, 0);
    for (int64_t end_ns = thread_cpu_ns() + number_argument(2) * 1000; thread_cpu_ns() < end_ns;)
        ;
    return exec_sleep(unused);
}

/* The exec comes while the main thread is writing the ending. */
static void by_alarm_before_exec(void)
{
    leave_idle_workers();
    join_thread(start_thread(exec_after_alarm, NULL));
}

static void *outlive_main(void *main_thread)
{
    join_thread(*(pthread_t *)main_thread);
    return work_as((void *)"last:700");
}

static void by_pthread_exit(void)
{
    static pthread_t self;
    self = pthread_self();
    start_thread(outlive_main, &self);
    by_return();
    pthread_exit(NULL);
}

static void touch_in_a_handler(void)
{
    work("handler:3000");
}

static void by_pthread_exit_with_handlers(void)
{
    atexit(touch_in_a_handler);
    pthread_exit(NULL);
}

static void by_pthread_exit_in_a_race_with_handlers(void)
{
    start_thread(do_nothing, NULL);
    by_pthread_exit_with_handlers();
}

static void with_core_dump(void)
{
    pid_t child = fork();
    if (child == 0) {
        struct rlimit limit;
        CHECK(getrlimit(RLIMIT_CORE, &limit) == 0);
        set_limit(RLIMIT_CORE, limit.rlim_max);
        name_thread("child");
        by_bad_pointer();
    }
    printf("%s\n", WCOREDUMP(wait_for(child)) ? "core dumped" : "no core");
}

/* clang-format off */
static const struct scenario scenarios[] = {
    SCENARIO(by_return), SCENARIO(by_exit), SCENARIO(by__exit), SCENARIO(by__Exit),
    SCENARIO(by_quick_exit), SCENARIO(by_exit_group), SCENARIO(with_exit_handlers),
    SCENARIO(with_quick_exit_handlers), SCENARIO(with_two_streams), SCENARIO(in_the_last_flush),
    SCENARIO(all_at_once), SCENARIO(by_daemon), SCENARIO(by_exec), SCENARIO(by_exec_in_a_thread),
    SCENARIO(after_failed_execs), SCENARIO(after_a_failed_exec_with_no_descriptors),
    SCENARIO(amid_failed_execs), SCENARIO(by_signal), SCENARIO(by_bad_pointer), SCENARIO(by_abort),
    SCENARIO(by_abort_with_a_handler), SCENARIO(by_abort_although_ignored),
    SCENARIO(by_stack_overflow), SCENARIO(by_main_stack_overflow), SCENARIO(by_kill_from_a_thread),
    SCENARIO(by_alarm_in_malloc), SCENARIO(by_alarm_amid_threads), SCENARIO(by_alarm_during_exec),
    SCENARIO(by_alarm_before_exec),
    SCENARIO(by_pthread_exit), SCENARIO(by_pthread_exit_with_handlers), SCENARIO(with_core_dump),
    SCENARIO(by_pthread_exit_in_a_race_with_handlers), SCENARIO(work_as_told)};
/* clang-format on */

int main(int argc, char **argv)
{
    set_stage(argc, argv);
    if (strcmp(argv[1], "work_as_told") != 0) {
        run_worker("done:600");
        if (!strstr(argv[1], "by_pthread_exit"))
            leave_worker("live:800");
        if (!strstr(argv[1], "_handlers"))
            work("main:1000");
    }
    return run_scenario(scenarios, ARRAY_LENGTH(scenarios), argc, argv);
}
