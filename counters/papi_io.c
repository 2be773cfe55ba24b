#include "counters/papi_io.h"

#include <errno.h>
#include <fcntl.h>

#include "base/array.h"
#include "base/system.h"
#include "counters/imports.h"
#include "counters/papi_functions.h"

/* Above the highest number that the kernel gives out. */
enum { STAND_IN = 0x7ffffff0 };
enum { MOST_LENT = 1024 };

static THREAD_LOCAL struct papi_call *current;

/* Touched only while the process starts or ends. */
static struct {
    int number;
    struct descriptor descriptor;
} * lent;
static size_t lent_count;

struct papi_call *papi_io_set_call(struct papi_call *call)
{
    struct papi_call *previous = current;
    current = call;
    return previous;
}

/* Returns the number that PAPI is to use in place of `fd`, or -1. */
static int lend(long fd)
{
    size_t entry = 0;
    while (entry < lent_count && lent[entry].number)
        entry++;
    if (entry == MOST_LENT && fd >= 0)
        SYSTEM_CALL(SYS_close, fd);
    if (entry == MOST_LENT || keeper.adopt(&lent[entry].descriptor, fd, DESCRIPTOR_LENT) < 0)
        return -1;
    lent_count += entry == lent_count;
    return lent[entry].number = lent[entry].descriptor.fd;
}

static void take_back(int fd)
{
    for (size_t entry = 0; entry < lent_count; entry++) {
        if (lent[entry].number == fd) {
            keeper.disown(&lent[entry].descriptor);
            lent[entry].number = 0;
        }
    }
}

bool papi_io_lost_descriptor(void)
{
    for (size_t entry = 0; entry < lent_count; entry++) {
        if (lent[entry].number && keeper.verify(&lent[entry].descriptor) < 0)
            return true;
    }
    return false;
}

static long redirected_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (number != SYS_perf_event_open)
        return papi.syscall(number, a, b, c, d, e, f);
    if (current && current->real_counters)
        return kernel_may_open() ? lend(papi.syscall(number, a, b, c, d, e)) : -1;
    struct papi_natives *natives = current ? current->natives : NULL;
    if (natives) {
        bool is_leader = (int)d == -1;
        natives->count = is_leader ? 0 : natives->count;
        if (natives->count == GROUP_MAX_COUNTERS)
            return -1;
        natives->specs[natives->count++] = counter_spec_from((const void *)a);
    }
    return STAND_IN;
}

static int redirected_ioctl(int fd, unsigned long request, void *argument)
{
    if (fd != STAND_IN)
        return papi.ioctl(fd, request, argument);
    struct papi_call *call = current;
    if (!call || !call->group)
        return 0;
    if (request == PERF_EVENT_IOC_ENABLE)
        call->error = kernel_group_open(call->group, call->target, call->descriptors);
    else if (request == PERF_EVENT_IOC_DISABLE)
        kernel_group_close(call->group, call->descriptors);
    return request == PERF_EVENT_IOC_ENABLE && call->error ? -1 : 0;
}

/* PAPI expects the number of natives and then their counts. The times stay in the reading. */
static ssize_t redirected_read(int fd, void *buffer, size_t size)
{
    if (fd != STAND_IN)
        return papi.read(fd, buffer, size);
    struct papi_call *call = current;
    size_t count = call ? call->native_count : 0;
    const uint64_t *counts = NULL;
    if (call && call->slots) {
        call->error =
            kernel_group_read_counts(call->group, call->descriptors, call->verify, call->slots);
        counts = call->slots + call->group->first_slot + GROUP_FIRST_COUNT;
    }
    uint64_t *answer = buffer;
    if (size < (1 + count) * sizeof(*answer))
        return -1;
    answer[0] = count;
    for (size_t i = 0; i < count; i++) {
        size_t counter = call->counter_of_native[i];
        answer[1 + i] = counts ? counts[counter] - call->zero[counter] : 0;
    }
    return (ssize_t)((1 + count) * sizeof(*answer));
}

static int redirected_close(int fd)
{
    if (fd == STAND_IN)
        return 0;
    take_back(fd);
    return papi.close(fd);
}

static int redirected_open(const char *path, int flags, mode_t mode)
{
    return lend(papi.syscall(SYS_openat, AT_FDCWD, path, flags, mode));
}

static FILE *redirected_fopen(const char *path, const char *mode)
{
    FILE *stream = papi.fopen(path, mode);
    if (stream && (stream->_fileno = lend(stream->_fileno)) < 0) {
        papi.fclose(stream);
        return NULL;
    }
    return stream;
}

static int redirected_fclose(FILE *stream)
{
    take_back(stream->_fileno);
    return papi.fclose(stream);
}

bool papi_io_install(void *library)
{
    static const struct redirection redirections[] = {
        {"syscall", redirected_syscall, true}, {"ioctl", redirected_ioctl, true},
        {"read", redirected_read, true},       {"close", redirected_close, true},
        {"open", redirected_open, false},      {"open64", redirected_open, false},
        {"fopen", redirected_fopen, false},    {"fopen64", redirected_fopen, false},
        {"fclose", redirected_fclose, false},
    };
    lent = pages_map(MOST_LENT * sizeof(*lent));
    return lent && imports_redirect(library, redirections, ARRAY_LENGTH(redirections));
}
