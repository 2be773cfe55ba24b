#include "base/directory.h"

#include <dirent.h>
#include <fcntl.h>

#include "base/keeper.h"

int directory_visit(const char *path, void (*visit)(void *context, const char *name), void *context)
{
    keeper.borrow_begin();
    long fd = SYSTEM_CALL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    _Alignas(struct dirent64) char entries[2048] = "";
    long length = 0;
    while (fd >= 0 && (length = SYSTEM_CALL(SYS_getdents64, fd, entries, sizeof(entries))) > 0) {
        for (long at = 0; at < length;) {
            const struct dirent64 *entry = (const void *)(entries + at);
            if (entry->d_name[0] != '.')
                visit(context, entry->d_name);
            at += entry->d_reclen;
        }
    }
    if (fd >= 0)
        SYSTEM_CALL(SYS_close, fd);
    keeper.borrow_end();
    return fd < 0 ? (int)fd : 0;
}
