#include "tools/list/functions.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/executable.h"
#include "config/function_names.h"
#include "config/scan.h"
#include "record/page.h"
#include "tools/list/imports.h"
#include "tools/output/words.h"
#include "tools/symbols/demangle.h"
#include "tools/util/cli.h"
#include "tools/util/map.h"

struct listing {
    const struct function_request *request;
    struct page page;
    struct map printed; /* with `only_names` */
    size_t shown, left_out;
};

static bool matches(const char *pattern, const char *name, const char *readable)
{
    if (!pattern)
        return true;
    if (strpbrk(pattern, "*?["))
        return pattern_matches(pattern, name);
    return strcasestr(name, pattern) || strcasestr(readable, pattern);
}

static void print_heading(const struct listing *listing, const char *path)
{
    char *name = printable_copy(path);
    printf("%sImported by ", listing->shown ? "\n" : "");
    page_print_styled(&listing->page, STYLE_BOLD, name);
    putchar('\n');
    free(name);
}

/* A name is never cut, since it is there to be copied. */
static void print_row(const struct imported_function *function, const char *readable)
{
    const char *refusal = function_refusal(function->name);
    char *row = refusal ? must_format("  %s  (cannot be counted: %s)", function->name, refusal)
                : strcmp(readable, function->name) != 0
                    ? must_format("  %s  %s", function->name, readable)
                    : must_format("  %s", function->name);
    char *printable = printable_copy(row);
    printf("%s%s\n", printable, function->is_own ? "  (its own)" : "");
    free(printable);
    free(row);
}

static void print_name_once(struct listing *listing, const char *name)
{
    void **slot = map_slot(&listing->printed, name, strlen(name));
    if (!*slot)
        puts(*slot = printable_copy(name));
}

static void list_file(struct listing *listing, const char *path)
{
    const struct function_request *request = listing->request;
    struct imported_functions functions = imports_of_file(path);
    size_t shown_before = listing->shown;
    for (size_t i = 0; i < functions.count; i++) {
        const struct imported_function *function = &functions.items[i];
        char *readable = demangle(function->name, true);
        bool is_wanted = matches(request->pattern, function->name, readable);
        if (is_wanted && !request->all && (function->is_own || function_refusal(function->name))) {
            listing->left_out++;
        } else if (is_wanted && request->only_names) {
            print_name_once(listing, function->name);
            listing->shown++;
        } else if (is_wanted) {
            if (listing->shown == shown_before)
                print_heading(listing, path);
            print_row(function, readable);
            listing->shown++;
        }
        free(readable);
    }
    imports_release(&functions);
}

static void print_footer(const struct listing *listing)
{
    if (listing->shown)
        putchar('\n');
    if (listing->left_out)
        printf("--all lists %zu more: a library's calls to itself, and what cannot be counted.\n",
               listing->left_out);
    puts("For a library that is loaded later, such as a Python module, name its file instead.");
}

/* A library names no loader, as a static program does, but it has imports. */
static bool is_library(const struct executable *executable, const char *path)
{
    struct imported_functions functions = imports_of_file(path);
    bool has_imports = functions.count;
    imports_release(&functions);
    return executable->kind == EXECUTABLE_STATIC && has_imports;
}

int list_functions(const struct function_request *request)
{
    char found[PATH_MAX];
    const char *path = request->program;
    if (!strchr(path, '/') && executable_search(found, sizeof(found), path, getenv("PATH")) == 0)
        path = found;
    if (access(path, R_OK) != 0)
        return cli_error("cannot read %s: %m", path);
    struct executable executable = {0};
    executable_inspect(&executable, path);
    if (executable.interpreter[0])
        return cli_error("%s is a script; name the program that it runs", path);
    if (!executable_loads_shim(executable.kind) && !is_library(&executable, path))
        return cli_error("%s %s, so its calls cannot be counted", path,
                         executable_describe(executable.kind));
    size_t count = 0;
    char **files = imports_find_files(path, &count);
    if (!files)
        return EXIT_ERROR;

    struct listing listing = {.request = request, .page = page_on(stdout)};
    for (size_t i = 0; i < count; i++) {
        list_file(&listing, files[i]);
        free(files[i]);
    }
    free(files);
    map_clear(&listing.printed, free);
    if (!request->only_names)
        print_footer(&listing);
    fflush(stdout);
    if (!listing.shown)
        cli_warn("no import matches '%s'", request->pattern ? request->pattern : "*");
    return listing.shown ? 0 : EXIT_FAILURE;
}
