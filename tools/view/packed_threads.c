#include "tools/view/packed_threads.h"

#include <stdlib.h>

#include "tools/util/cli.h"

/* Numbers take seven bits a byte. A count starts with one of these, or is a plain one. */
enum { COUNT_MISSING, COUNT_IN_FULL, COUNT_PLAIN_ZERO };
enum { MORE = 0x80, MOST_NUMBER_BYTES = 10, HEAD_NUMBERS = 6, MOST_COUNT_NUMBERS = 4 };

static unsigned char *put(unsigned char *at, uint64_t number)
{
    for (; number >= MORE; number >>= 7)
        *at++ = (unsigned char)(number | MORE);
    *at++ = (unsigned char)number;
    return at;
}

static uint64_t take(const unsigned char **at)
{
    uint64_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
        unsigned char byte = *(*at)++;
        number |= (uint64_t)(byte & (MORE - 1)) << shift;
        if (!(byte & MORE))
            return number;
    }
}

static const char *take_string(const unsigned char **at)
{
    const char *string = (const char *)*at;
    *at += strlen(string) + 1;
    return string;
}

static unsigned char *put_count(unsigned char *at, struct count count)
{
    if (!count.present)
        return put(at, COUNT_MISSING);
    if (!count.marks && !count.uncovered && count.value >= 0)
        return put(at, (uint64_t)count.value + COUNT_PLAIN_ZERO);
    at = put(put(at, COUNT_IN_FULL), (uint64_t)count.value);
    return put(put(at, count.marks), count.uncovered);
}

static struct count take_count(const unsigned char **at)
{
    uint64_t first = take(at);
    struct count count = {.present = first != COUNT_MISSING};
    if (first >= COUNT_PLAIN_ZERO)
        count.value = (int64_t)(first - COUNT_PLAIN_ZERO);
    if (first == COUNT_IN_FULL) {
        count.value = (int64_t)take(at);
        count.marks = (uint8_t)take(at);
        count.uncovered = (uint16_t)take(at);
    }
    return count;
}

void packed_threads_add(struct packed_threads *threads, const struct thread *thread)
{
    const char *label = thread_label(thread);
    size_t numbers = HEAD_NUMBERS + MOST_COUNT_NUMBERS * thread->counts.size;
    char *draft =
        must_exist(malloc(strlen(label) + strlen(thread->role) + 2 + MOST_NUMBER_BYTES * numbers));
    unsigned char *at = (unsigned char *)stpcpy(draft, label) + 1;
    at = put(put(at, thread->image->index), (uint64_t)thread->tid);
    at = (unsigned char *)stpcpy((char *)at, thread->role) + 1;
    at = put(put(at, (uint64_t)thread->start_ns), (uint64_t)thread->end_ns);
    at = put(put(at, thread->incomplete), thread->counts.size);
    for (size_t column = 0; column < thread->counts.size; column++)
        at = put_count(at, thread->counts.items[column]);
    size_t size = (size_t)((char *)at - draft);
    APPEND(threads->items, threads->count)->item =
        memcpy(must_exist(arena_alloc(&threads->arena, size)), draft, size);
    free(draft);
}

static struct thread take_identity(const unsigned char **at, const struct model *model)
{
    struct thread thread = {.name = take_string(at), .has_own_name = true};
    thread.image = model->images[take(at)];
    thread.tid = (int64_t)take(at);
    return thread;
}

struct thread packed_thread_identity(const void *item, const struct model *model)
{
    const unsigned char *at = item;
    return take_identity(&at, model);
}

struct thread packed_threads_get(struct packed_threads *threads, size_t index,
                                 const struct model *model)
{
    const unsigned char *at = threads->items[index].item;
    struct thread thread = take_identity(&at, model);
    thread.role = take_string(&at);
    thread.start_ns = (int64_t)take(&at);
    thread.end_ns = (int64_t)take(&at);
    thread.incomplete = take(&at);
    size_t size = take(&at);
    for (size_t column = 0; column < size; column++)
        *counts_at(&threads->unpacked, column) = take_count(&at);
    thread.counts = (struct counts){threads->unpacked.items, size};
    return thread;
}

void packed_threads_release(struct packed_threads *threads)
{
    arena_release(&threads->arena);
    free(threads->items);
    free(threads->unpacked.items);
}
