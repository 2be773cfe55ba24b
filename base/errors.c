#include "base/errors.h"

#include <errno.h>

#include "base/array.h"

const char *error_meaning(int negative_errno)
{
    static const char *const meanings[] = {
        [EPERM] = "not permitted",
        [ENOENT] = "no such file or directory",
        [EIO] = "input/output error",
        [ENOMEM] = "out of memory",
        [EACCES] = "permission denied",
        [EEXIST] = "something that is not ours is in its place",
        [ENOTDIR] = "not a directory",
        [EISDIR] = "it is a directory",
        [ENFILE] = "the system has too many open files",
        [EMFILE] = "the program has used up its descriptors (ulimit -n)",
        [EFBIG] = "the file size limit is reached (ulimit -f)",
        [ENOSPC] = "the disk is full",
        [EROFS] = "read-only file system",
        [ENAMETOOLONG] = "the name is too long",
        [ELOOP] = "it is a symbolic link that loops, or that we cannot trust",
        [EDQUOT] = "the disk quota is used up",
    };
    size_t number = (size_t)-negative_errno;
    return number < ARRAY_LENGTH(meanings) ? meanings[number] : NULL;
}

void text_add_error(struct text *text, int negative_errno)
{
    const char *meaning = error_meaning(negative_errno);
    if (meaning) {
        text_add(text, meaning);
        return;
    }
    text_add(text, "errno ");
    text_add_signed(text, -negative_errno);
}
