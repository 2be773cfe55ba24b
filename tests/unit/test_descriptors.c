#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/system.h"
#include "preload/guard/descriptors.h"
#include "preload/guard/state_lock.h"

enum { LIMIT = 256 };

static int set_limit(rlim_t count)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = count;
    return setrlimit(RLIMIT_NOFILE, &limit);
}

static int set_usual_limit(void **state)
{
    (void)state;
    return set_limit(LIMIT);
}

/* Raw calls, as in the shim: TSan would take the reuse of a number for a race. */
static int open_raw(const char *path)
{
    return (int)SYSTEM_CALL(SYS_openat, AT_FDCWD, path, O_RDONLY);
}

static int keep_zeroes(struct descriptor *descriptor, enum descriptor_kind kind)
{
    struct lock_scope scope;
    state_lock_shared(&scope);
    descriptors_borrow_begin();
    int error = descriptor_adopt(descriptor, open_raw("/dev/zero"), kind);
    descriptors_borrow_end();
    state_unlock(&scope);
    return error;
}

static void ours_is_high_hidden_and_closed_on_exec(void **state)
{
    (void)state;
    struct descriptor ours = {0};
    assert_int_equal(keep_zeroes(&ours, DESCRIPTOR_FILE), 0);
    int fd = ours.fd;
    assert_int_equal(fd, LIMIT / 2);
    assert_int_equal(fcntl(fd, F_GETFD), FD_CLOEXEC);
    assert_true(descriptors_may_hide(fd) && descriptors_hide(fd));
    assert_false(descriptors_may_hide(STDOUT_FILENO));
    assert_int_equal(descriptors_next(0), fd);
    descriptor_close(&ours);
    assert_false(descriptors_may_hide(fd));
    assert_int_equal(fcntl(fd, F_GETFD), -1);
}

static void a_number_taken_unseen_is_left_alone(void **state)
{
    (void)state;
    struct descriptor ours = {0};
    assert_int_equal(keep_zeroes(&ours, DESCRIPTOR_FILE), 0);
    int fd = ours.fd;
    assert_int_equal(dup2(STDOUT_FILENO, fd), fd);
    assert_false(descriptors_hide(fd));
    assert_int_equal(descriptor_verify(&ours), -EBADF);
    descriptor_close(&ours);
    assert_int_equal(close(fd), 0);
}

static void vacating_moves_a_file_and_loses_a_lent_one(void **state)
{
    (void)state;
    struct descriptor file = {0};
    struct descriptor lent = {0};
    assert_int_equal(keep_zeroes(&file, DESCRIPTOR_FILE), 0);
    assert_int_equal(keep_zeroes(&lent, DESCRIPTOR_LENT), 0);
    int numbers[] = {file.fd, lent.fd};
    for (int i = 0; i < 2; i++) {
        numbers_release(CLAIM_CHOSEN, descriptors_vacate(numbers[i]));
        assert_int_equal(fcntl(numbers[i], F_GETFD), -1);
    }
    char byte = 1;
    assert_int_equal(descriptor_read(&file, &byte, 1), 1);
    assert_int_equal(descriptor_read(&lent, &byte, 1), -EBADF);
    descriptor_close(&file);
}

static void only_what_lies_below_the_limit_takes_room(void **state)
{
    (void)state;
    struct descriptor ours = {0};
    assert_int_equal(keep_zeroes(&ours, DESCRIPTOR_FILE), 0);
    assert_true(descriptors_take_room(DESCRIPTOR_FILE));
    assert_false(descriptors_take_room(DESCRIPTOR_COUNTER));
    set_limit(LIMIT / 4);
    assert_false(descriptors_take_room(DESCRIPTOR_FILE));
    set_limit(LIMIT);
    assert_true(descriptors_close_all(DESCRIPTOR_FILE));
    assert_int_equal(ours.fd, 0);
}

static void a_claim_that_is_never_released_holds_nobody_up_for_good(void **state)
{
    (void)state;
    uint32_t abandoned = numbers_claim(CLAIM_LOWEST);
    descriptors_borrow_begin();
    descriptors_borrow_end();
    uint32_t ticket = numbers_claim(CLAIM_LOWEST);
    assert_int_not_equal(ticket, abandoned);
    numbers_release(CLAIM_LOWEST, abandoned);
    numbers_release(CLAIM_LOWEST, ticket);
    descriptors_borrow_begin();
    descriptors_borrow_end();
    assert_int_equal(numbers_claim(CLAIM_LOWEST), ticket);
    numbers_release(CLAIM_LOWEST, ticket);
}

static atomic_bool stopping;
static atomic_int bad_reads;

static void *open_read_and_close(void *unused)
{
    while (!stopping) {
        struct descriptor ours = {0};
        struct lock_scope scope;
        char byte = 1;
        keep_zeroes(&ours, DESCRIPTOR_FILE);
        bad_reads += descriptor_read(&ours, &byte, 1) != 1 || byte != 0;
        state_lock_shared(&scope);
        descriptor_close(&ours);
        state_unlock(&scope);
    }
    return unused;
}

static void dup2_and_our_threads_never_meet(void **state)
{
    (void)state;
    int theirs = open_raw("/dev/null");
    int borrowed = open_raw("/dev/null");
    close(borrowed);
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, open_read_and_close, NULL), 0);
    int lost = 0;
    for (int round = 0; round < 3000; round++) {
        int target = round % 2 ? borrowed : LIMIT / 2 + round / 2 % 2;
        uint32_t ticket = descriptors_vacate(target);
        lost += SYSTEM_CALL(SYS_dup3, theirs, target, 0) != target;
        numbers_release(CLAIM_CHOSEN, ticket);
        sched_yield();
        lost += SYSTEM_CALL(SYS_close, target) != 0;
    }
    stopping = true;
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(lost, 0);
    assert_int_equal(bad_reads, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ours_is_high_hidden_and_closed_on_exec),
        cmocka_unit_test(a_number_taken_unseen_is_left_alone),
        cmocka_unit_test(vacating_moves_a_file_and_loses_a_lent_one),
        cmocka_unit_test(only_what_lies_below_the_limit_takes_room),
        cmocka_unit_test(a_claim_that_is_never_released_holds_nobody_up_for_good),
        cmocka_unit_test(dup2_and_our_threads_never_meet),
    };
    return cmocka_run_group_tests(tests, set_usual_limit, NULL);
}
