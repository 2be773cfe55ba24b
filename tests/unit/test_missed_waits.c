#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/hash.h"
#include "tools/watcher/missed_waits.h"

enum { POLLS = 2000, PERIOD_US = 4000 };

struct life {
    unsigned blocked_pct; /* by the kernel's times */
    unsigned seen_pct;    /* of the polls find it blocked */
    unsigned turns;       /* between two polls */
};

/* In percent of its life. */
static uint64_t missed_of(struct life life, uint64_t seed)
{
    struct missed_waits missed = {0};
    struct proc_schedule schedule = {0};
    uint64_t weight = 0;
    for (uint64_t poll = 1; poll <= POLLS; poll++) {
        schedule.cpu_ns += (uint64_t)PERIOD_US * 5 * (100 - life.blocked_pct);
        schedule.run_queue_ns = schedule.cpu_ns;
        schedule.turns += life.turns;
        bool is_blocked = hash_word(seed * POLLS + poll) % 100 < life.seen_pct;
        if (missed_waits_count_poll(&missed, is_blocked, PERIOD_US))
            weight += missed_waits_check(&missed, &schedule, poll * PERIOD_US * 1000);
    }
    return weight * 100 / ((uint64_t)POLLS * PERIOD_US);
}

static void what_the_polls_missed_is_given_once(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 50; seed++) {
        assert_in_range(missed_of((struct life){80, 45, 40}, seed), 30, 39);
        assert_in_range(missed_of((struct life){50, 35, 40}, seed), 10, 19);
    }
}

static void chance_is_not_taken_for_missed_waits(void **state)
{
    (void)state;
    for (unsigned pct = 5; pct < 100; pct++)
        assert_in_range(missed_of((struct life){pct, pct, 40}, pct), 0, 2);
}

static void a_thread_that_is_still_queued_has_missed_nothing(void **state)
{
    (void)state;
    assert_int_equal(missed_of((struct life){100, 0, 0}, 0), 0);
}

static void an_idle_thread_is_never_checked(void **state)
{
    (void)state;
    struct missed_waits missed = {0};
    for (size_t poll = 0; poll < POLLS; poll++)
        assert_false(missed_waits_count_poll(&missed, true, PERIOD_US));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_the_polls_missed_is_given_once),
        cmocka_unit_test(chance_is_not_taken_for_missed_waits),
        cmocka_unit_test(a_thread_that_is_still_queued_has_missed_nothing),
        cmocka_unit_test(an_idle_thread_is_never_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
