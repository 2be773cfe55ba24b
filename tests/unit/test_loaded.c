#include <dlfcn.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/loaded.h"

static void *libc;
static struct loaded module;

static int open_libc(void **state)
{
    (void)state;
    struct link_map *map = NULL;
    if (!(libc = dlopen("libc.so.6", RTLD_NOW)) || dlinfo(libc, RTLD_DI_LINKMAP, &map) != 0)
        return -1;
    module = loaded_from_map(map);
    return 0;
}

static void functions_are_where_dlsym_finds_them(void **state)
{
    (void)state;
    /* Plain, weak, in two versions at two addresses, and chosen for the CPU. */
    static const char *const names[] = {"_exit", "open", "quick_exit", "posix_spawn", "strlen"};
    for (size_t i = 0; i < sizeof(names) / sizeof(names[0]); i++) {
        assert_non_null(loaded_function(&module, names[i]));
        assert_ptr_equal(loaded_function(&module, names[i]), dlsym(libc, names[i]));
    }
}

static void what_a_module_only_imports_is_not_found(void **state)
{
    (void)state;
    assert_null(loaded_function(&module, "__tls_get_addr"));
    assert_null(loaded_function(&module, "no_such_function"));
    assert_null(loaded_function(&(struct loaded){0}, "open"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_are_where_dlsym_finds_them),
        cmocka_unit_test(what_a_module_only_imports_is_not_found),
    };
    return cmocka_run_group_tests(tests, open_libc, NULL);
}
