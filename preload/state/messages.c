#include "preload/state/messages.h"

#include <unistd.h>

#include "preload/guard/descriptors.h"
#include "preload/guard/output.h"

static struct descriptor standard_error;

void messages_open(void)
{
    descriptor_copy(&standard_error, STDERR_FILENO, DESCRIPTOR_FILE);
}

void messages_let_go(void)
{
    descriptor_close(&standard_error);
}

void messages_write(const struct text *text)
{
    int fd = text->length ? descriptor_verify(&standard_error) : -1;
    if (fd < 0 && text->length && descriptor_matches(&standard_error, STDERR_FILENO))
        fd = STDERR_FILENO;
    if (fd >= 0)
        output_stream(fd, text->data, text->length);
}

void messages_say(const char *printable)
{
    char line[4096];
    struct text text = text_in(line, sizeof(line) - 1);
    TEXT_ADD(&text, MESSAGE_PREFIX, printable);
    text.capacity++;
    text_add(&text, "\n");
    messages_write(&text);
}
