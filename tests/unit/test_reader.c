/* Following a record that grows, as `top` does. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <unistd.h>

#include "tools/util/cli.h"
#include "tools/view/view.h"

struct follower {
    char *directory;
    struct model *model;
    struct reader reader;
    int64_t unfinished_cpu_ns[3]; /* by serial */
};

static const char *const file_names[] = {"r.a.jsonl", "r.b.jsonl"};

static void note_reading(void *context, const struct thread *thread)
{
    struct follower *follower = context;
    assert_in_range(thread->serial, 1, 2);
    follower->unfinished_cpu_ns[thread->serial] =
        thread->incomplete ? counts_get(&thread->counts, OS_CPU_NS).value : 0;
}

static int set_up(void **state)
{
    struct follower *follower = *state = must_allocate(1, sizeof(*follower));
    follower->directory = must_copy("/tmp/threadstat-reader.XXXXXX");
    follower->model = model_new();
    model_observe(follower->model,
                  (struct observer){.context = follower, .on_reading = note_reading});
    follower->reader =
        (struct reader){.on_line = model_add_line, .context = follower->model, .following = true};
    return mkdtemp(follower->directory) ? 0 : -1;
}

static int tear_down(void **state)
{
    struct follower *follower = *state;
    for (size_t i = 0; i < follower->reader.file_count; i++)
        unlink(follower->reader.files[i].path);
    int result = rmdir(follower->directory);
    reader_release(&follower->reader);
    model_free(follower->model);
    free(follower->directory);
    free(follower);
    return result;
}

static void grow(struct follower *follower, size_t file, const char *text, size_t length)
{
    char *path = must_format("%s/%s", follower->directory, file_names[file]);
    FILE *stream = fopen(path, "ae");
    assert_non_null(stream);
    assert_int_equal(fwrite(text, 1, length, stream), length);
    assert_int_equal(fclose(stream), 0);
    free(path);
    assert_int_equal(reader_add(&follower->reader, follower->directory, ""), 0);
    assert_int_equal(reader_read(&follower->reader), 0);
    assert_int_equal(follower->reader.damaged_lines, 0);
}

static int64_t unfinished_cpu_ns(const struct follower *follower)
{
    return follower->unfinished_cpu_ns[1] + follower->unfinished_cpu_ns[2];
}

#define PROCESS "{\"type\":\"process\",\"format\":1,\"run\":\"r\",\"pid\":1}\n"
#define COUNTS(type, cpu_ns) \
    "{\"type\":\"" type "\",\"pid\":1,\"tid\":2,\"counts\":{\"cpu_ns\":" #cpu_ns "}}\n"

static void a_line_counts_once_it_is_whole(void **state)
{
    struct follower *follower = *state;
    static const char text[] = PROCESS COUNTS("sample", 123);
    for (size_t i = 0; i < strlen(text); i++) {
        assert_int_equal(unfinished_cpu_ns(follower), 0);
        grow(follower, 0, text + i, 1);
    }
    assert_int_equal(unfinished_cpu_ns(follower), 123);
    assert_int_equal(follower->model->sample_count, 1);
}

static void new_files_join_and_ended_threads_leave(void **state)
{
    struct follower *follower = *state;
    static const struct {
        size_t file;
        const char *text;
        int64_t cpu_ns;
    } steps[] = {{0, PROCESS COUNTS("sample", 1), 1},
                 {1, PROCESS COUNTS("sample", 20), 21},
                 {0, COUNTS("sample", 5), 25},
                 {1, COUNTS("thread", 30), 5}};
    for (size_t i = 0; i < sizeof(steps) / sizeof(*steps); i++) {
        grow(follower, steps[i].file, steps[i].text, strlen(steps[i].text));
        assert_int_equal(unfinished_cpu_ns(follower), steps[i].cpu_ns);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_line_counts_once_it_is_whole, set_up, tear_down),
        cmocka_unit_test_setup_teardown(new_files_join_and_ended_threads_leave, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
