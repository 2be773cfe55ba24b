#include "tools/list/list.h"
#include "tools/list/functions.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "config/columns.h"
#include "config/keys.h"
#include "counters/event_names.h"
#include "counters/machine.h"
#include "counters/resolve.h"
#include "tools/output/words.h"
#include "tools/util/cli.h"

enum { NAME_WIDTH = 28, SOURCE_WIDTH = 7 };

static const char help[] =
    "Usage: threadstat list [OPTION...] [PATTERN]\n"
    "\n"
    "List the groups and events that this user can count on this machine. Each is tried.\n"
    "PATTERN is a part of a name or description, or a whole name with * ? and [...].\n"
    "\n"
    "Options:\n"
    "  -a, --all                Also list what cannot be counted, with the reason\n"
    "  -n, --names              Print only the names, one to a line\n"
    "  -f, --functions PROGRAM  List the library functions that `run --functions` can name\n"
    "  -h, --help               Show this help\n"
    "\n"
    "Examples:\n"
    "  threadstat list cache\n"
    "  threadstat list --all 'PAPI_L2_*'\n"
    "  threadstat list --functions lmp 'MPI_*'\n";

struct candidate {
    char *name;
    char *description;
};

struct listing {
    const char *pattern; /* or NULL */
    bool all, only_names;
    struct page page;
    const char *heading; /* waits for the section's first row */
    struct candidate *candidates;
    size_t candidate_count;
    size_t shown, uncountable;
    char *first_reason;
};

static bool matches(const struct listing *listing, const char *name, const char *description)
{
    const char *pattern = listing->pattern;
    if (!pattern)
        return true;
    if (strpbrk(pattern, "*?["))
        return fnmatch(pattern, name, FNM_CASEFOLD) == 0;
    return strcasestr(name, pattern) || strcasestr(description, pattern);
}

static void print_row(struct listing *listing, const char *name, const char *source,
                      const char *description, enum style style)
{
    listing->shown++;
    char *printable = printable_copy(name);
    if (listing->only_names) {
        puts(printable);
        free(printable);
        return;
    }
    if (listing->heading) {
        putchar('\n');
        page_print_line(&listing->page, STYLE_BOLD, listing->heading);
        listing->heading = NULL;
    }
    /* A name is never cut, since it is there to be copied. */
    bool is_long = strlen(printable) > NAME_WIDTH;
    if (is_long)
        printf("  %s\n", printable);
    char *lead =
        must_format("  %-*s %-*s ", NAME_WIDTH, is_long ? "" : printable, SOURCE_WIDTH, source);
    page_print_paragraph(&listing->page, style, lead, description[0] ? description : "-");
    free(lead);
    free(printable);
}

static void print_uncountable(struct listing *listing, const char *name, const char *reason)
{
    listing->uncountable++;
    if (!listing->first_reason)
        listing->first_reason = must_format("%s: %s", name, reason);
    if (listing->all)
        print_row(listing, name, "no", reason, STYLE_DIM);
}

/* Adds the kinds of core that count the event, after `lead`, unless all do. Returns whether it did.
 */
static bool add_limit_to_kinds(struct text *text, const char *lead, const struct plan *plan,
                               const struct plan_event *event)
{
    if (event->source != SOURCE_KERNEL && event->source != SOURCE_PAPI)
        return false;
    unsigned kinds = 0;
    for (const struct plan_event *part = event; part; part = part->other_core)
        kinds |= 1U << plan->groups[part->group].core_kind;
    if (kinds & 1 || (size_t)__builtin_popcount(kinds) == plan->core_kind_count)
        return false;
    TEXT_ADD(text, lead, "only on");
    for (size_t kind = 1; kind <= plan->core_kind_count; kind++) {
        if (kinds & 1U << kind)
            TEXT_ADD(text, " ", machine_pmu()->core_names[kind - 1]);
    }
    return true;
}

static void list_group(struct listing *listing, const struct group_info *group)
{
    const char *flags[KEY_COUNT] = {[KEY_GROUPS] = group->name};
    struct arena arena = {0};
    struct settings settings;
    struct plan plan;
    if (settings_load(&settings, &arena, &(struct settings_sources){.flags = flags}) < 0 ||
        plan_resolve(&plan, &arena, &settings, PLAN_TO_INSPECT) != 0)
        exit(cli_error("out of memory"));

    char buffer[1024];
    struct text text = TEXT_IN(buffer);
    text_add(&text, group->description);
    const char *reason = NULL;
    size_t lacking = 0;
    for (size_t i = 0; i < plan.event_count; i++) {
        if (plan.events[i].source == SOURCE_NONE) {
            TEXT_ADD(&text, lacking++ ? ", " : ". Lacks ", plan.events[i].name);
            reason = plan.events[i].missing;
        }
    }
    bool is_limited = false;
    for (size_t i = 0; i < plan.event_count; i++) {
        const char *lead = must_exist(arena_printf(&arena, ". Has %s ", plan.events[i].name));
        is_limited |= add_limit_to_kinds(&text, lead, &plan, &plan.events[i]);
    }
    /* Times alone do not make a group of counters useful. */
    unsigned times = 1U << OS_WALL_NS | 1U << OS_CPU_NS;
    if (reason && lacking == plan.event_count && !(settings.os_columns_named & ~times))
        print_uncountable(listing, group->name, reason);
    else
        print_row(listing, group->name, lacking || is_limited ? "part" : "whole", buffer,
                  STYLE_PLAIN);
    arena_release(&arena);
}

static void list_event(struct listing *listing, const struct candidate *candidate)
{
    struct event_request request = {.name = candidate->name};
    struct settings settings = {.events = &request, .event_count = 1};
    struct arena arena = {0};
    struct plan plan;
    if (plan_resolve(&plan, &arena, &settings, PLAN_TO_INSPECT) != 0)
        exit(cli_error("out of memory"));
    const struct plan_event *event = &plan.events[0];
    char description[2048];
    struct text text = TEXT_IN(description);
    add_limit_to_kinds(&text, "(", &plan, event);
    TEXT_ADD(&text, text.length ? ") " : "", candidate->description);
    if (event->source == SOURCE_NONE)
        print_uncountable(listing, candidate->name, event->missing);
    else
        print_row(listing, candidate->name,
                  event->source == SOURCE_COMPONENT ? "process" : source_name(event->source),
                  description, STYLE_PLAIN);
    arena_release(&arena);
}

/* They are tried later, since that may enumerate the names again. */
static void keep_candidate(void *context, const char *name, const char *description)
{
    struct listing *listing = context;
    if (matches(listing, name, description))
        *APPEND(listing->candidates, listing->candidate_count) =
            (struct candidate){must_copy(name), must_copy(description)};
}

static void list_os_columns(struct listing *listing, const char *heading, size_t first,
                            size_t limit)
{
    listing->heading = heading;
    for (size_t i = first; i < limit; i++) {
        if (matches(listing, os_columns[i].name, os_columns[i].description))
            print_row(listing, os_columns[i].name, "os", os_columns[i].description, STYLE_PLAIN);
    }
}

static void list_everything(struct listing *listing)
{
    /* First, so that PAPI starts with all of its components. */
    event_names_visit(keep_candidate, listing);

    listing->heading = "Groups (--groups)";
    for (size_t i = 0; i < settings_group_count() && !listing->only_names; i++) {
        if (matches(listing, settings_group(i)->name, settings_group(i)->description))
            list_group(listing, settings_group(i));
    }
    list_os_columns(listing, "OS columns (always recorded)", 0, OS_COLUMN_COUNT);
    list_os_columns(listing, "OS columns on request (--events)", OS_COLUMN_COUNT, OS_COLUMN_LIMIT);
    listing->heading = "Events (--events)";
    for (size_t i = 0; i < listing->candidate_count; i++) {
        list_event(listing, &listing->candidates[i]);
        free(listing->candidates[i].name);
        free(listing->candidates[i].description);
    }
    free(listing->candidates);
}

static void print_counters(void)
{
    char counters[256];
    struct text text = TEXT_IN(counters);
    machine_add_counters(&text);
    printf("Hardware counters for each thread: %s; %s\n", counters,
           machine_pmu()->error ? "`threadstat doctor` tells why" : "more events take turns");
}

static void print_footer(const struct listing *listing)
{
    if (!listing->uncountable || listing->all || listing->only_names)
        return;
    char *text = must_format("%s cannot be counted here; --all lists them. For example, %s.",
                             words_count(listing->uncountable, "name").text, listing->first_reason);
    putchar('\n');
    page_print_paragraph(&listing->page, STYLE_PLAIN, "", text);
    free(text);
}

int command_list(int argc, char **argv)
{
    static const struct option options[] = {{"all", no_argument, NULL, 'a'},
                                            {"names", no_argument, NULL, 'n'},
                                            {"functions", required_argument, NULL, 'f'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    struct listing listing = {.page = page_on(stdout)};
    const char *program = NULL;
    for (int option; (option = cli_next_option(argc, argv, ":anf:h", options)) != -1;) {
        if (option == '?')
            return EXIT_ERROR;
        if (option == 'h') {
            fputs(help, stdout);
            return 0;
        }
        if (option == 'f')
            program = optarg;
        listing.all |= option == 'a';
        listing.only_names |= option == 'n';
    }
    if (argc - optind > 1)
        return cli_usage_error("list takes one pattern; quote it if it holds * or ?");
    listing.pattern = argv[optind];
    if (program)
        return list_functions(
            &(struct function_request){program, listing.pattern, listing.all, listing.only_names});

    machine_heed_seccomp();
    if (!listing.only_names)
        print_counters();
    list_everything(&listing);
    print_footer(&listing);
    free(listing.first_reason);
    fflush(stdout);
    if (!listing.shown && !listing.uncountable)
        cli_warn("no group or event matches '%s'", listing.pattern);
    return listing.shown ? 0 : EXIT_FAILURE;
}
