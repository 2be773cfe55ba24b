#include "preload/state/thread_pool.h"

#include <stdalign.h>
#include <stdatomic.h>

#include "base/arena.h"

enum { READINGS_PER_THREAD = 3, LARGEST_CHUNK = 64, CACHE_LINE = 64 };

struct slot {
    atomic_bool live;
    struct slot *next_free;
    /* The thread, and then the features' states, its readings and its counters. */
    alignas(max_align_t) char contents[];
};

struct thread_chunk {
    struct thread_chunk *next;
    size_t capacity;
    atomic_size_t used;
    alignas(CACHE_LINE) char slots[];
};

static struct {
    size_t feature_states, reading, slot;
} sizes;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(struct thread_chunk *) chunks;
static struct slot *free_slots;

void thread_pool_prepare(const struct plan *plan, size_t feature_states_size)
{
    sizes.feature_states = feature_states_size;
    sizes.reading = reading_size(plan);
    size_t needed = sizeof(struct slot) + sizeof(struct thread) + sizes.feature_states +
                    READINGS_PER_THREAD * sizes.reading + counter_set_size(plan);
    sizes.slot = (needed + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
}

static struct slot *slot_at(struct thread_chunk *chunk, size_t index)
{
    return (void *)(chunk->slots + index * sizes.slot);
}

static struct slot *slot_of(const struct thread *thread)
{
    return (void *)((char *)thread - offsetof(struct slot, contents));
}

static struct thread_chunk *add_chunk(void)
{
    size_t capacity = !chunks ? 2 : chunks->capacity * 2;
    capacity = capacity < LARGEST_CHUNK ? capacity : LARGEST_CHUNK;
    size_t size = sizeof(struct thread_chunk) + capacity * sizes.slot;
    struct thread_chunk *chunk = pages_map(size);
    if (!chunk)
        return NULL;
    chunk->next = chunks;
    chunk->capacity = capacity;
    chunks = chunk;
    return chunk;
}

static struct slot *new_slot(void)
{
    struct thread_chunk *chunk = chunks && chunks->used < chunks->capacity ? chunks : add_chunk();
    if (!chunk)
        return NULL;
    struct slot *slot = slot_at(chunk, chunk->used);
    chunk->used++;
    return slot;
}

static struct thread *make_thread_in(struct slot *slot)
{
    struct thread *thread = memset(slot->contents, 0, sizes.slot - sizeof(*slot));
    thread->feature_states = (char *)(thread + 1);
    char *readings = thread->feature_states + sizes.feature_states;
    thread->baseline = (void *)readings;
    thread->paused_at = (void *)(readings + sizes.reading);
    thread->latest = (void *)(readings + 2 * sizes.reading);
    thread->counters = (void *)(readings + READINGS_PER_THREAD * sizes.reading);
    return thread;
}

struct thread *thread_pool_take(void)
{
    pthread_mutex_lock(&lock);
    struct slot *slot = free_slots;
    if (slot)
        free_slots = slot->next_free;
    else
        slot = new_slot();
    pthread_mutex_unlock(&lock);
    return slot ? make_thread_in(slot) : NULL;
}

void thread_pool_give_back(struct thread *thread)
{
    struct slot *slot = slot_of(thread);
    pthread_mutex_lock(&lock);
    slot->next_free = free_slots;
    free_slots = slot;
    pthread_mutex_unlock(&lock);
}

void thread_set_live(struct thread *thread, bool live)
{
    slot_of(thread)->live = live;
}

struct thread *thread_pool_next(struct thread_cursor *cursor)
{
    if (!cursor->started)
        *cursor = (struct thread_cursor){chunks, 0, true};
    for (; cursor->chunk; cursor->chunk = cursor->chunk->next, cursor->index = 0) {
        while (cursor->index < cursor->chunk->used) {
            struct slot *slot = slot_at(cursor->chunk, cursor->index++);
            if (slot->live)
                return (void *)slot->contents;
        }
    }
    return NULL;
}

void thread_pool_start_afresh(struct thread *own)
{
    pthread_mutex_init(&lock, NULL);
    free_slots = NULL;
    if (own && chunks->used == 1 && !chunks->next) {
        thread_set_live(own, false);
        thread_pool_give_back(own);
    } else {
        chunks = NULL;
    }
}
