#include "preload/state/thread_pool.h"

#include "base/arena.h"

enum { READINGS_PER_THREAD = 3, LARGEST_CHUNK = 64, CACHE_LINE = 64 };

/* One mapping: the signal stacks, which stay untouched, then this header, then the slots. */
struct thread_chunk {
    struct thread_chunk *next;
    size_t capacity;
    atomic_size_t used;
    size_t slot_size;
    _Alignas(CACHE_LINE) char slots[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(struct thread_chunk *) chunks;
static struct thread *free_threads;

static struct thread *slot_at(struct thread_chunk *chunk, size_t index)
{
    return (struct thread *)(void *)(chunk->slots + index * chunk->slot_size);
}

static struct thread_chunk *add_chunk(const struct plan *plan)
{
    size_t capacity = !chunks ? 2 : chunks->capacity * 2;
    capacity = capacity < LARGEST_CHUNK ? capacity : LARGEST_CHUNK;
    size_t slot_size =
        sizeof(struct thread) + READINGS_PER_THREAD * reading_size(plan) + counter_set_size(plan);
    slot_size = (slot_size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
    size_t stacks_size = capacity * SIGNAL_STACK_SIZE;
    size_t size = stacks_size + sizeof(struct thread_chunk) + capacity * slot_size;
    char *memory = pages_map_thinly(size);
    if (!memory)
        return NULL;
    struct thread_chunk *chunk = (struct thread_chunk *)(void *)(memory + stacks_size);
    chunk->next = chunks;
    chunk->capacity = capacity;
    chunk->slot_size = slot_size;
    chunks = chunk;
    return chunk;
}

static struct thread *new_slot(const struct plan *plan)
{
    struct thread_chunk *chunk =
        chunks && chunks->used < chunks->capacity ? chunks : add_chunk(plan);
    if (!chunk)
        return NULL;
    struct thread *thread = slot_at(chunk, chunk->used);
    char *memory = (char *)(thread + 1);
    struct reading **readings[] = {&thread->baseline, &thread->paused_at, &thread->latest};
    for (size_t i = 0; i < READINGS_PER_THREAD; i++, memory += reading_size(plan))
        *readings[i] = (struct reading *)(void *)memory;
    thread->counters = (struct counter_set *)(void *)memory;
    thread->signal_stack = (char *)chunk - (chunk->used + 1) * SIGNAL_STACK_SIZE;
    pthread_mutex_init(&thread->lock, NULL);
    chunk->used++;
    return thread;
}

struct thread *thread_pool_take(const struct plan *plan)
{
    pthread_mutex_lock(&lock);
    struct thread *thread = free_threads;
    if (thread)
        free_threads = thread->next_free;
    else
        thread = new_slot(plan);
    pthread_mutex_unlock(&lock);
    if (thread) {
        /* The lock is left alone: the sampler may hold it to see whether the slot is live. */
        memset(&thread->routine, 0,
               offsetof(struct thread, entered) - offsetof(struct thread, routine));
        memset(thread->counters, 0, counter_set_size(plan));
        thread->paused = false;
    }
    return thread;
}

void thread_pool_give_back(struct thread *thread)
{
    pthread_mutex_lock(&lock);
    thread->next_free = free_threads;
    free_threads = thread;
    pthread_mutex_unlock(&lock);
}

struct thread *thread_pool_next(struct thread_cursor *cursor)
{
    if (!cursor->started)
        *cursor = (struct thread_cursor){chunks, 0, true};
    for (; cursor->chunk; cursor->chunk = cursor->chunk->next, cursor->index = 0) {
        while (cursor->index < cursor->chunk->used) {
            struct thread *thread = slot_at(cursor->chunk, cursor->index++);
            if (thread->live)
                return thread;
        }
    }
    return NULL;
}

void thread_pool_start_afresh(struct thread *own)
{
    pthread_mutex_init(&lock, NULL);
    free_threads = NULL;
    if (own && chunks->used == 1 && !chunks->next) {
        own->live = false;
        thread_pool_give_back(own);
    } else {
        chunks = NULL;
    }
}
