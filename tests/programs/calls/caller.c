/* usage: caller SCENARIO. Calls into library.c, and checks that nothing differs. */
#include <complex.h>
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "preload/include/threadstat.h"
#include "tests/programs/calls/library.h"
#include "tests/programs/scenario.h"

/* Enough for calls that read the counters, and for calls that do not. */
enum { ROUNDS = 3000 };

static void check_vectors(double seed)
{
    vector v;
    for (int lane = 0; lane < LANES; lane++)
        v[lane] = seed + lane;
    vector sum = lib_vectors(v, v + 1, v + 2, v + 3, v + 4, v + 5, v + 6, v + 7, v + 8);
    for (int lane = 0; lane < LANES; lane++)
        CHECK(sum[lane] == 45 * (seed + lane) + 240);
}

static void arguments(void)
{
    static struct large large;
    for (int round = 0; round < ROUNDS; round++) {
        CHECK(lib_integers(round, 2, 3, 4, 5, 6, 7, 8, 9, 10) == round + 384);
        CHECK(lib_variadic(24, 1., 2, 3., 4, 5., 6, 7., 8, 9., 10, 11., 12, 13., 14, 15., 16, 17.,
                           18, 19., 20, 21., 22, 23., round) == 4324 + 24 * round);
        check_vectors(round);
        large = lib_large(large, 2);
        CHECK(large.words[0] == 2L * round + 2 && large.words[999] == 2L * round + 2);
        struct pair pair = lib_pair(round, -1);
        CHECK(pair.first == -1 && pair.second == round);
        CHECK(lib_complex(round, 0.5L) == round + 0.5L * I);
        errno = round;
        CHECK(lib_swap_errno(EDOM) == round && errno == EDOM);
    }
    static void (*volatile pointer)(size_t, uint64_t) = lib_work;
    CHECK(pointer == lib_work && lib_is_work(pointer) && lib_variable == 7);
    pointer(0, 2);
}

static void *call_often(void *barrier)
{
    pthread_barrier_wait(barrier);
    for (int round = 0; round < 100000; round++)
        lib_pair(1, 2);
    lib_work(300, 2);
    return NULL;
}

/* Their first calls come at once, while a lazy import is still unbound. */
static void threads(void)
{
    pthread_barrier_t barrier;
    pthread_t started[4];
    pthread_barrier_init(&barrier, NULL, ARRAY_LENGTH(started));
    for (size_t i = 0; i < ARRAY_LENGTH(started); i++)
        started[i] = start_thread(call_often, &barrier);
    for (size_t i = 0; i < ARRAY_LENGTH(started); i++)
        join_thread(started[i]);
}

static void marked(void)
{
    CHECK(threadstat_region_begin("inside") == 0);
    lib_work(50, 2);
    CHECK(threadstat_region_end("inside") == 0);
}

static void nested(void)
{
    CHECK(threadstat_region_begin("around") == 0);
    lib_recurse(4);
    lib_jump(200, 2);
    lib_call(marked);
    CHECK(threadstat_region_end("around") == 0);
    CHECK(threadstat_pause() == 0);
    lib_work(1000, 2);
    CHECK(threadstat_resume() == 0);
}

static void mixed(void)
{
    for (int round = 0; round < 5; round++) {
        for (int i = 0; i < 100000; i++)
            lib_burn(0, 0);
        touch_pages(3000);
        lib_burn(40, 1000);
    }
}

/* The calls that fault are too rare to be sampled, and too short to count as long. */
static void rare_faults(void)
{
    for (int call = 1; call <= 3000000; call++)
        lib_work(call % 5000 ? 0 : 10, 200);
}

/* Each of four sizes has a quarter of the instructions, and as much again lies between the calls.
 */
static void every_size(void)
{
    for (int call = 1; call <= 10000; call++) {
        lib_work(0, 4000 + (call % 10 ? 0 : 40000) + (call % 100 ? 0 : 400000) +
                        (call % 1000 ? 0 : 4000000));
        run_instructions(16000);
    }
}

static sigjmp_buf escape;

static void jump_out(void)
{
    lib_work(10, 2);
    siglongjmp(escape, 1);
}

static void jump_within(void)
{
    if (!sigsetjmp(escape, 0))
        jump_out();
    lib_work(100, 2);
}

static void jumps(void)
{
    for (volatile int round = 0; round < 100; round++) {
        if (!sigsetjmp(escape, 0))
            lib_call(jump_out);
        touch_pages(20);
    }
    lib_call(jump_within);
}

static void note_cleanup(void *count)
{
    ++*(int *)count;
}

static void wait_for_good(void)
{
    for (;;)
        pause();
}

static void *be_cancelled(void *count)
{
    pthread_cleanup_push(note_cleanup, count);
    lib_call(wait_for_good);
    pthread_cleanup_pop(0);
    return NULL;
}

static void cancelled(void)
{
    int cleanups = 0;
    void *result = NULL;
    pthread_t thread = start_thread(be_cancelled, &cleanups);
    CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
    CHECK(result == PTHREAD_CANCELED && cleanups == 1);
}

static void *expected_caller;

static void look_for_caller(void)
{
    void *frames[32];
    int count = backtrace(frames, ARRAY_LENGTH(frames));
    /* The kernel's clock functions have no unwinding information on arm64. */
    Dl_info last = {0};
    if (count > 2 && dladdr(frames[count - 1], &last) &&
        (uintptr_t)last.dli_fbase == getauxval(AT_SYSINFO_EHDR))
        return;
    while (count && frames[count - 1] != expected_caller)
        count--;
    CHECK(count);
}

static void look_from_handler(int number)
{
    (void)number;
    look_for_caller();
}

/* The timer strikes at any instruction of the way in and out. */
__attribute__((noinline)) static void backtraces(void)
{
    expected_caller = __builtin_return_address(0);
    lib_call(look_for_caller);
    signal(SIGALRM, look_from_handler);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL) == 0);
    for (int round = 0; round < 500000; round++)
        lib_pair(1, 2);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL) == 0);
}

static ucontext_t coroutine;
static ucontext_t *resumer;

static void yield(void)
{
    CHECK(swapcontext(&coroutine, resumer) == 0);
}

static void run_coroutine(void)
{
    lib_call(yield);
    puts("resumed");
    yield();
}

static void *resume(void *unused)
{
    ucontext_t here;
    resumer = &here;
    CHECK(swapcontext(&here, &coroutine) == 0);
    lib_work(0, 2);
    return unused;
}

/* A call begins in a thread that then ends, and returns in another. */
static void moves_between_threads(void)
{
    static char stack[256 * 1024];
    CHECK(getcontext(&coroutine) == 0);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
    makecontext(&coroutine, run_coroutine, 0);
    join_thread(start_thread(resume, NULL));
    resume(NULL);
}

static pid_t child;

static void fork_and_work(void)
{
    lib_work(100, 2);
    child = fork();
    lib_work(child ? 200 : 400, 2);
}

static void forked(void)
{
    lib_call(fork_and_work);
    int status = -1;
    CHECK(!child || (waitpid(child, &status, 0) == child && status == 0));
}

static void warms_up(void)
{
    lib_work(1000, 2);
    lib_burn(1, 0);
    usleep(600000);
    lib_work(50, 2);
}

/* The plugin lies where only this program's RUNPATH leads. */
static void run_plugin(const char *name, int flags)
{
    void *plugin = dlopen(name, flags);
    CHECK(plugin && !dlsym(plugin, "absent") && dlerror());
    int (*run)(void) = dlsym(plugin, "plugin_run");
    CHECK(run && !dlerror());
    printf("%d\n", run());
    CHECK(dlclose(plugin) == 0);
}

static void plugins(void)
{
    run_plugin("libplugin.so", RTLD_NOW);
    run_plugin("libplugin.so", RTLD_LAZY);
    run_plugin("libown_work.so", RTLD_LAZY);
    run_plugin("libown_work.so", RTLD_LAZY | RTLD_DEEPBIND);
}

static void plugin_without_dlsym(void)
{
    CHECK(dlopen(getenv("PLUGIN"), RTLD_NOW) && lib_plugin() == 0);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(arguments),
                                                SCENARIO(threads),
                                                SCENARIO(nested),
                                                SCENARIO(mixed),
                                                SCENARIO(every_size),
                                                SCENARIO(jumps),
                                                SCENARIO(cancelled),
                                                SCENARIO(backtraces),
                                                SCENARIO(forked),
                                                SCENARIO(warms_up),
                                                SCENARIO(plugins),
                                                SCENARIO(rare_faults),
                                                SCENARIO(plugin_without_dlsym),
                                                SCENARIO(moves_between_threads)};
    return run_scenario(scenarios, ARRAY_LENGTH(scenarios), argc, argv);
}
