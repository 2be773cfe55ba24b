/* A list of all threads. They are kept as they came, which takes half the memory of their rows. */
#include "tools/view/view_state.h"

#include "tools/util/cli.h"

struct listed_thread {
    const struct image *image;
    const char *label, *role;
    struct place place;
    int64_t tid, start_ns, end_ns;
    uint32_t summed_threads;
    uint16_t column_count;
    bool incomplete;
    struct count counts[];
};

void view_list_thread(struct view *view, const struct thread *thread)
{
    struct view_state *state = view->state;
    size_t counts_size = thread->counts.size * sizeof(struct count);
    size_t label_size = strlen(thread_label(thread)) + 1;
    struct listed_thread *listed =
        must_exist(arena_alloc(&state->list_memory, sizeof(*listed) + counts_size + label_size));
    *listed = (struct listed_thread){.image = thread->image,
                                     .role = map_intern(&state->rows_by_key, thread->role),
                                     .place = thread->place,
                                     .tid = thread->tid,
                                     .start_ns = thread->start_ns,
                                     .end_ns = thread->end_ns,
                                     .summed_threads = thread->summed_threads,
                                     .column_count = (uint16_t)thread->counts.size,
                                     .incomplete = thread->incomplete};
    for (size_t i = 0; i < thread->counts.size; i++)
        listed->counts[i] = thread->counts.items[i];
    listed->label = memcpy((char *)listed->counts + counts_size, thread_label(thread), label_size);
    APPEND(state->list, state->list_count)->item = listed;
}

struct row listed_identity(const void *item)
{
    const struct listed_thread *listed = item;
    return (struct row){
        .key = listed->role, .label = listed->label, .image = listed->image, .tid = listed->tid};
}

const struct row *view_row(const struct view *view, size_t index)
{
    struct view_state *state = view->state;
    if (!state->list_count)
        return view->rows[index];
    struct listed_thread *listed = (struct listed_thread *)state->list[index].item;
    struct row *row = &state->listed_row;
    row_release(row);
    *row = listed_identity(listed);
    row->sums.marks = listed->incomplete ? MARK_INCOMPLETE : 0;
    row_add(row, &(struct thread){.image = listed->image,
                                  .tid = listed->tid,
                                  .summed_threads = listed->summed_threads,
                                  .place = listed->place,
                                  .start_ns = listed->start_ns,
                                  .end_ns = listed->end_ns,
                                  .counts = {listed->counts, listed->column_count}});
    view_settle_thread_row(view, row);
    return row;
}
