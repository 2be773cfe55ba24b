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

#include "preload/guard/state_lock.h"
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
    struct lock_scope scope;
    signal(SIGUSR1, count_signal);
    errno = EDOM;
    state_lock_shared(&scope);
    raise(SIGUSR1);
    errno = EIO;
    int taken_inside = signals_taken;
    state_unlock(&scope);
    assert_int_equal(errno, EDOM);
    usleep(1); /* TSan hands a signal on only at a call that it knows */
    assert_int_equal(taken_inside, 0);
    assert_int_equal(signals_taken, 1);
}

static void an_inner_scope_changes_nothing(void **state)
{
    (void)state;
    struct lock_scope outer;
    struct lock_scope inner;
    state_lock_alone(&outer);
    state_lock_shared(&inner);
    state_unlock(&inner);
    assert_int_equal(state_lock_held(), LOCK_ALONE);
    state_unlock(&outer);
    assert_int_equal(state_lock_held(), LOCK_NOT_HELD);
}

/* Plain variables, so that TSan checks the state lock's ordering too. */
static long shares[THREADS];
static long collected;

static void *share_and_collect(void *own_share)
{
    for (int round = 1; round <= ROUNDS; round++) {
        struct lock_scope scope;
        state_lock_shared(&scope);
        ++*(long *)own_share;
        state_unlock(&scope);
        if (round % 10)
            continue;
        state_lock_alone(&scope);
        for (int i = 0; i < THREADS; i++) {
            collected += shares[i];
            shares[i] = 0;
        }
        state_unlock(&scope);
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
    struct lock_scope scope;
    state_lock_shared(&scope);
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    state_unlock(&scope);
    return unused;
}

static void a_stuck_holder_is_given_up_on(void **state)
{
    (void)state;
    pthread_t stuck;
    struct lock_scope scope;
    pthread_barrier_init(&meeting, NULL, 2);
    assert_int_equal(pthread_create(&stuck, NULL, stay_inside, NULL), 0);
    pthread_barrier_wait(&meeting);
    state_lock_alone(&scope);
    assert_int_equal(state_lock_held(), LOCK_ALONE);
    state_unlock(&scope);
    pthread_barrier_wait(&meeting);
    pthread_join(stuck, NULL);
    state_lock_shared(&scope);
    assert_int_equal(state_lock_held(), LOCK_SHARED);
    state_unlock(&scope);
}

static void *stay_inside_alone(void *unused)
{
    struct lock_scope scope;
    state_lock_alone(&scope);
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    state_unlock(&scope);
    return unused;
}

/* A wait for each of these would outlast the test's time limit. */
static void sharers_give_up_too_and_wait_only_once(void **state)
{
    (void)state;
    pthread_t stuck;
    struct lock_scope scope;
    pthread_barrier_init(&meeting, NULL, 2);
    assert_int_equal(pthread_create(&stuck, NULL, stay_inside_alone, NULL), 0);
    pthread_barrier_wait(&meeting);
    for (int round = 0; round < ROUNDS; round++) {
        state_lock_shared(&scope);
        assert_int_equal(state_lock_held(), LOCK_NOT_HELD);
        state_unlock(&scope);
    }
    pthread_barrier_wait(&meeting);
    pthread_join(stuck, NULL);
    collected = 0;
    alone_excludes_everyone(state);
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
        cmocka_unit_test(an_inner_scope_changes_nothing),
        cmocka_unit_test(alone_excludes_everyone),
        cmocka_unit_test(a_stuck_holder_is_given_up_on),
        cmocka_unit_test(sharers_give_up_too_and_wait_only_once),
        cmocka_unit_test(a_workspace_has_one_user_at_a_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
