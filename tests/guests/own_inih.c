/* Shows inih's options as it finds them, and parses with its own. Debian's inih has these. */
#include <ini.h>
#include <stdio.h>

static int show(void *user, const char *section, const char *name, const char *value)
{
    return !user && printf("%s.%s=%s\n", section, name, value ? value : "none") > 0;
}

int main(void)
{
    printf("%d %d %d %d %s %s\n", ini_max_line, ini_allow_multiline, ini_allow_no_value,
           ini_allow_inline_comments, ini_start_comment_prefixes, ini_inline_comment_prefixes);
    return ini_parse_string("[a]\nb = c ; d\n  e\nf\n", show, NULL);
}

/* As a library's constructor would, before the shim reads its settings. */
static void choose_options(void)
{
    ini_max_line = 20;
    ini_allow_no_value = true;
}
__attribute__((section(".preinit_array"), used)) static void (*early)(void) = choose_options;
