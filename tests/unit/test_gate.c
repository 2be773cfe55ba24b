#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

#include <cmocka.h>

#include "preload/guard/gate.h"
#include "preload/guard/workspace.h"

enum { THREADS = 4, ROUNDS = 2000 };

static atomic_int signals_taken;

static void count_signal(int number)
{
    signals_taken += number == SIGUSR1;
}

static void signals_wait_outside_and_errno_is_kept(void **state)
{
    (void)state;
    struct gate_pass pass;
    signal(SIGUSR1, count_signal);
    errno = EDOM;
    gate_enter_shared(&pass);
    raise(SIGUSR1);
    errno = EIO;
    int taken_inside = signals_taken;
    gate_leave(&pass);
    assert_int_equal(errno, EDOM);
    usleep(1); /* TSan hands a signal on only at a call that it knows */
    assert_int_equal(taken_inside, 0);
    assert_int_equal(signals_taken, 1);
}

static void an_inner_pass_changes_nothing(void **state)
{
    (void)state;
    struct gate_pass outer;
    struct gate_pass inner;
    gate_enter_alone(&outer);
    gate_enter_shared(&inner);
    gate_leave(&inner);
    assert_int_equal(gate_held(), GATE_ALONE);
    gate_leave(&outer);
    assert_int_equal(gate_held(), GATE_NOT_HELD);
}

/* Plain variables, so that TSan checks the gate's ordering too. */
static long shares[THREADS];
static long collected;

static void *share_and_collect(void *own_share)
{
    for (int round = 1; round <= ROUNDS; round++) {
        struct gate_pass pass;
        gate_enter_shared(&pass);
        ++*(long *)own_share;
        gate_leave(&pass);
        if (round % 10)
            continue;
        gate_enter_alone(&pass);
        for (int i = 0; i < THREADS; i++) {
            collected += shares[i];
            shares[i] = 0;
        }
        gate_leave(&pass);
    }
    return NULL;
}

static void run_threads(void *(*routine)(void *))
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, routine, &shares[i]), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void alone_excludes_everyone(void **state)
{
    (void)state;
    run_threads(share_and_collect);
    assert_int_equal(collected, THREADS * ROUNDS);
}

static pthread_barrier_t meeting;

static void *stay_inside(void *unused)
{
    struct gate_pass pass;
    gate_enter_shared(&pass);
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    gate_leave(&pass);
    return unused;
}

static void a_stuck_holder_is_given_up_on(void **state)
{
    (void)state;
    pthread_t stuck;
    struct gate_pass pass;
    pthread_barrier_init(&meeting, NULL, 2);
    assert_int_equal(pthread_create(&stuck, NULL, stay_inside, NULL), 0);
    pthread_barrier_wait(&meeting);
    gate_enter_alone(&pass);
    assert_int_equal(gate_held(), GATE_ALONE);
    gate_leave(&pass);
    pthread_barrier_wait(&meeting);
    pthread_join(stuck, NULL);
    gate_enter_shared(&pass);
    assert_int_equal(gate_held(), GATE_SHARED);
    gate_leave(&pass);
}

static atomic_int clean_workspaces;

static void write_own_mark(void *mark, struct text *scratch)
{
    bool was_empty = scratch->length == 0;
    text_add_hex(scratch, (uintptr_t)mark);
    char expected[32];
    struct text text = TEXT_IN(expected);
    text_add_hex(&text, (uintptr_t)mark);
    clean_workspaces += was_empty && strcmp(scratch->data, expected) == 0;
}

static void *use_workspaces(void *mark)
{
    for (int round = 0; round < ROUNDS; round++)
        workspace_run(write_own_mark, mark);
    return NULL;
}

static void a_workspace_has_one_user_at_a_time(void **state)
{
    (void)state;
    run_threads(use_workspaces);
    assert_int_equal(clean_workspaces, THREADS * ROUNDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(signals_wait_outside_and_errno_is_kept),
        cmocka_unit_test(an_inner_pass_changes_nothing),
        cmocka_unit_test(alone_excludes_everyone),
        cmocka_unit_test(a_stuck_holder_is_given_up_on),
        cmocka_unit_test(a_workspace_has_one_user_at_a_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
