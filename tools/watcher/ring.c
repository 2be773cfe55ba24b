#include "tools/watcher/ring.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* With less room than this, a record of ours may not have fitted. */
enum { LEAST_ROOM = 128 };

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

int ring_map(struct ring *ring, int fd, size_t size)
{
    for (size = size > page_size() ? size : page_size();; size /= 2) {
        void *pages = mmap(NULL, page_size() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (pages != MAP_FAILED) {
            *ring = (struct ring){pages, size};
            return 0;
        }
        if (errno != EPERM || size == page_size())
            return -errno;
    }
}

void ring_unmap(struct ring *ring)
{
    if (ring->control)
        munmap(ring->control, page_size() + ring->size);
    ring->control = NULL;
}

bool ring_read(struct ring *ring, ring_visitor *visit, void *context)
{
    if (!ring->control)
        return true;
    const char *data = (const char *)ring->control + page_size();
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    uint64_t first = ring->control->data_tail;
    uint64_t tail = first;
    uint64_t joined[(UINT16_MAX + 1) / sizeof(uint64_t)];
    bool is_intact = true;
    while (tail < head) {
        size_t offset = tail & (ring->size - 1);
        const struct perf_event_header *record = (const void *)(data + offset);
        size_t size = record->size;
        is_intact = size >= sizeof(*record) && size <= head - tail && size <= ring->size;
        if (!is_intact) {
            tail = head;
            break;
        }
        if (offset + size > ring->size) {
            size_t before_end = ring->size - offset;
            memcpy(joined, record, before_end);
            memcpy((char *)joined + before_end, data, size - before_end);
            record = (const void *)joined;
        }
        if (!visit(context, record))
            break;
        tail += size;
    }
    /* The ring was at its fullest just now, before we give the room back. */
    head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    __atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
    return is_intact && head - first + LEAST_ROOM <= ring->size;
}
