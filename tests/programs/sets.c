/* usage: sets SCENARIO [EVENT]. Checks counter sets and rates against work of a known size. */
#include <string.h>
#include <sys/wait.h>

#include "preload/include/threadstat.h"
#include "tests/programs/scenario.h"

#define OK(call) CHECK((call) == THREADSTAT_OK)

static const char *event;
static struct threadstat_reading reading;

static threadstat_set started(const char *events)
{
    threadstat_set set = 0;
    OK(threadstat_set_create(&set, events));
    OK(threadstat_set_start(set));
    return set;
}

static int64_t count(threadstat_set set)
{
    int64_t value = -1;
    OK(threadstat_set_read(set, &value));
    return value;
}

static void absent(void)
{
    threadstat_set set = 5;
    int64_t value = 42;
    struct threadstat_rate rate = {.rate = 1};
    reading.length = 1;
    CHECK(!threadstat_active());
    const int results[] = {threadstat_region_begin("a"),
                           threadstat_region_end("a"),
                           threadstat_pause(),
                           threadstat_resume(),
                           threadstat_hardware_counters(),
                           threadstat_set_create(&set, "cpu_ns"),
                           threadstat_set_start(set),
                           threadstat_set_read(set, &value),
                           threadstat_set_reading(set, &reading),
                           threadstat_ipc(&rate)};
    for (size_t i = 0; i < ARRAY_LENGTH(results); i++)
        CHECK(results[i] == THREADSTAT_ERROR_INACTIVE);
    CHECK(set == 0 && value == 42 && rate.rate == 0);
    CHECK(!threadstat_value_by_name(&reading, "cpu_ns"));
    CHECK(strstr(threadstat_last_error(), "LD_PRELOAD"));
}

static void arithmetic(void)
{
    int64_t value = 0;
    threadstat_set whole = started(event);
    threadstat_set set = started(event);
    touch_pages(10);
    CHECK(count(set) == 10 && threadstat_set_state(set) == THREADSTAT_RUNNING);
    CHECK(threadstat_set_read_reset(set, &value) == 0 && value == 10 && count(set) == 0);
    touch_pages(20);
    CHECK(threadstat_set_accumulate(set, &value) == 0 && value == 30 && count(set) == 0);
    OK(threadstat_set_write(set, &(int64_t){-1000}));
    touch_pages(30);
    threadstat_set copy = 0;
    OK(threadstat_set_clone(set, &copy));
    OK(threadstat_set_reset(set));
    touch_pages(40);
    CHECK(count(set) == 40 && count(copy) == -930);
    CHECK(threadstat_set_stop(set, &value) == 0 && value == 40);
    touch_pages(50);
    CHECK(count(set) == 40 && threadstat_set_state(set) == THREADSTAT_STOPPED);
    OK(threadstat_set_start(set));
    CHECK(count(set) == 0 && threadstat_set_stop(set, NULL) == 0);
    CHECK(threadstat_set_write(set, &(int64_t){7}) == 0 && threadstat_set_start(set) == 0);
    OK(threadstat_pause());
    touch_pages(1000);
    CHECK(threadstat_set_state(set) == (THREADSTAT_RUNNING | THREADSTAT_PAUSED));
    OK(threadstat_resume());
    touch_pages(60);
    CHECK(count(set) == 67 && count(whole) == 210);
}

static void many(void)
{
    static threadstat_set sets[THREADSTAT_MAX_SETS];
    memset(sets, 0, sizeof(sets));
    for (size_t i = 0; i < 1000; i++) {
        sets[i] = started(event);
        touch_pages(1);
    }
    for (size_t i = 0; i < 1000; i++)
        CHECK(count(sets[i]) == 1000 - (int64_t)i);
    for (size_t i = 1000; i < ARRAY_LENGTH(sets); i++)
        OK(threadstat_set_clone(sets[0], &sets[i]));
    threadstat_set more = 0;
    CHECK(threadstat_set_create(&more, event) == THREADSTAT_ERROR_LIMIT);
    OK(threadstat_set_destroy(sets[3]));
    OK(threadstat_set_create(&more, event));
    CHECK(threadstat_set_length(sets[3]) == THREADSTAT_ERROR_ARGUMENT);
}

static void readings(void)
{
    char events[100];
    CHECK(snprintf(events, sizeof(events), " CPU_NS,\n%s run_queue_ns", event) > 0);
    memset(&reading, 0, sizeof(reading));
    burn_cpu_ms(1);
    threadstat_set set = started(events);
    touch_pages(25);
    burn_cpu_ms(5);
    OK(threadstat_set_reading(set, &reading));
    const struct threadstat_value *value = threadstat_value_at(&reading, 1);
    CHECK(threadstat_set_length(set) == 3 && !threadstat_value_at(&reading, 3));
    CHECK(value->raw == 25 && value->scaled == 25 && strcmp(value->name, event) == 0);
    CHECK(value == threadstat_value_by_name(&reading, event));
    CHECK(value == threadstat_value_by_id(&reading, threadstat_event_id(event)));
    CHECK(!threadstat_value_by_name(&reading, "wall_ns"));
    CHECK(reading.enabled_ns >= 4900000 && reading.running_ns == reading.enabled_ns);
    int64_t values[3];
    uint64_t time_ns = 0;
    OK(threadstat_set_read_timed(set, values, &time_ns));
    CHECK(time_ns > reading.time_ns && values[0] > reading.values[0].raw);
}

static void *borrow(void *sets)
{
    const threadstat_set *set = sets;
    CHECK(threadstat_set_read(set[0], &(int64_t){0}) == THREADSTAT_ERROR_THREAD);
    OK(threadstat_set_start(set[1]));
    touch_pages(15);
    OK(threadstat_set_stop(set[1], NULL));
    return NULL;
}

static void owners(void)
{
    threadstat_set sets[2] = {started(event)};
    OK(threadstat_set_create(&sets[1], event));
    join_thread(start_thread(borrow, sets));
    CHECK(count(sets[1]) == 15);
    touch_pages(1000);
    int status = -1;
    pid_t child = fork();
    touch_pages(200);
    CHECK(count(sets[0]) >= (child ? 1200 : 200) && count(sets[0]) < (child ? 1300 : 300));
    CHECK(!child || (waitpid(child, &status, 0) == child && status == 0));
}

static void errors(void)
{
    threadstat_set set = started("cpu_ns");
    threadstat_set none = 0;
    CHECK(threadstat_set_start(set) == THREADSTAT_ERROR_STATE);
    CHECK(threadstat_set_read(set, NULL) == THREADSTAT_ERROR_ARGUMENT);
    OK(threadstat_set_stop(set, NULL));
    CHECK(threadstat_set_stop(set, NULL) == THREADSTAT_ERROR_STATE);
    OK(threadstat_set_destroy(set));
    CHECK(threadstat_set_destroy(set) == THREADSTAT_ERROR_ARGUMENT);
    CHECK(threadstat_set_start(-3) == THREADSTAT_ERROR_ARGUMENT);
    CHECK(threadstat_set_create(&none, " , ") == THREADSTAT_ERROR_ARGUMENT);
    CHECK(threadstat_set_create(&none, "NO_SUCH_EVENT") == THREADSTAT_ERROR_MISSING);
    CHECK(threadstat_set_create(&none, "cpu_ns,branches") == THREADSTAT_ERROR_NOT_COUNTED && !none);
    puts(threadstat_last_error());
    CHECK(threadstat_ipc(&(struct threadstat_rate){0}) == THREADSTAT_ERROR_NOT_COUNTED);
    puts(threadstat_last_error());
}

static void rates(void)
{
    struct threadstat_rate rate;
    burn_cpu_ms(1);
    CHECK(threadstat_mflops(event, &rate) == 0 && rate.count == 0 && rate.real_ns == 0);
    touch_pages(100);
    OK(threadstat_mflips(event, &rate));
    touch_pages(400);
    CHECK(threadstat_mflips(event, &rate) == 0 && rate.count == 400);
    CHECK(threadstat_mflops(event, &rate) == 0 && rate.count == 500 && !rate.estimated);
    double error = rate.rate * (double)rate.cpu_ns / 1000 - 500;
    CHECK(rate.real_ns > 0 && error > -0.001 && error < 0.001);
    CHECK(threadstat_mflops(event, &rate) == 0 && rate.count == 0);
}

/* Prints what it finds, for the test to judge. */
static void hardware(void)
{
    struct threadstat_rate rate;
    int counters = threadstat_hardware_counters();
    threadstat_set set = started(event);
    OK(threadstat_ipc(&rate));
    OK(threadstat_set_reset(set));
    run_instructions(100000000);
    OK(threadstat_set_stop(set, NULL));
    OK(threadstat_ipc(&rate));
    OK(threadstat_set_reading(set, &reading));
    printf("%d %d %ld %ld %f %f\n", counters, threadstat_set_state(set), reading.values[0].raw,
           reading.values[0].scaled, (double)reading.running_ns / (double)reading.enabled_ns,
           rate.rate);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(absent), SCENARIO(arithmetic), SCENARIO(many),  SCENARIO(readings),
        SCENARIO(owners), SCENARIO(errors),     SCENARIO(rates), SCENARIO(hardware)};
    event = argv[argc - 1];
    touch_pages(1);
    return run_scenario(scenarios, ARRAY_LENGTH(scenarios), argc, argv);
}
