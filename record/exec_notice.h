/*
 * How the shim tells the watcher of a program that it cannot count. Each notice has a connection of
 * its own, to the abstract socket that `settings.watcher` names.
 *
 * Before an exec, the watcher answers with one byte once its counters are ready. The exec then
 * closes the connection. If the exec fails, the shim sends a byte, and waits for the watcher to
 * close its end. A notice of a spawned child gets no answer.
 */
#ifndef THREADSTAT_RECORD_EXEC_NOTICE_H
#define THREADSTAT_RECORD_EXEC_NOTICE_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "record/format.h"

struct exec_notice {
    pid_t tid;     /* the thread that will call exec, or 0 */
    pid_t spawned; /* or else the child that posix_spawn has started */
    /* For a process that has lines in the record already. Otherwise these are zero. */
    struct line_owner owner;
    unsigned next_image;
    bool first;
};

static inline socklen_t exec_notice_address(const char *name, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    size_t length = strlen(name);
    length = length < sizeof(address->sun_path) ? length : sizeof(address->sun_path) - 1;
    memcpy(address->sun_path + 1, name, length);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

#endif
