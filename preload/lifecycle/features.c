#include "preload/lifecycle/features.h"

#define CALL_EACH(function, ...)                                    \
    for (struct feature *const *row = feature_table; *row; row++) { \
        if ((*row)->function)                                       \
            (*row)->function(__VA_ARGS__);                          \
    }

size_t features_lay_out_states(void)
{
    enum { ALIGNMENT = sizeof(uint64_t) };
    size_t size = 0;
    for (struct feature *const *row = feature_table; *row; row++) {
        (*row)->thread_state_offset = size;
        size += ((*row)->thread_state_size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    }
    return size;
}

void features_start_process(uint64_t *signal_mask)
{
    CALL_EACH(start_process, signal_mask)
}

void features_become_child(void)
{
    CALL_EACH(become_child)
}

void features_prepare_exec(bool keeps_shim, uint64_t *signal_mask)
{
    CALL_EACH(prepare_exec, keeps_shim, signal_mask)
}

void features_end_process(void)
{
    CALL_EACH(end_process)
}

void features_resume_process(void)
{
    CALL_EACH(resume_process)
}

void features_create_thread(struct thread *thread)
{
    CALL_EACH(create_thread, thread)
}

void features_start_thread(struct thread *thread, uint64_t *signal_mask)
{
    CALL_EACH(start_thread, thread, signal_mask)
}

void features_restart_thread(struct thread *thread)
{
    CALL_EACH(restart_thread, thread)
}

void features_write_thread(const struct thread *thread, const struct thread_sink *sink)
{
    CALL_EACH(write_thread, thread, sink)
}

void features_describe_thread(const struct thread *thread, struct thread_line *line)
{
    CALL_EACH(describe_thread, thread, line)
}

void features_end_thread(struct thread *thread)
{
    CALL_EACH(end_thread, thread)
}

bool features_take_signal(int number)
{
    for (struct feature *const *row = feature_table; *row; row++) {
        if ((*row)->take_signal && (*row)->take_signal(number))
            return true;
    }
    return false;
}

void features_note_handler(int number)
{
    CALL_EACH(note_handler, number)
}

void features_checkpoint(void)
{
    CALL_EACH(checkpoint)
}
