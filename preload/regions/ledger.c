#include "preload/regions/ledger.h"

#include <link.h>
#include <sys/auxv.h>

#include "preload/include/threadstat.h"
#include "preload/lifecycle/start.h"
#include "preload/regions/openmp.h"
#include "preload/regions/regions.h"
#include "preload/state/process.h"
#include "preload/state/warnings.h"

extern const volatile char shim_start[] __asm__("__ehdr_start");

THREAD_LOCAL struct ledger *this_ledger;
THREAD_LOCAL struct openmp_thread *this_openmp;

static atomic_bool code_touched;

/* Or the first end of a region could take a page fault on our own code, and count it. */
static void touch_own_code(void)
{
    if (atomic_exchange(&code_touched, true))
        return;
    const ElfW(Ehdr) *header = (const void *)shim_start;
    const ElfW(Phdr) *segments = (const void *)(shim_start + header->e_phoff);
    size_t page_size = getauxval(AT_PAGESZ);
    for (const ElfW(Phdr) *segment = segments; segment < segments + header->e_phnum; segment++) {
        size_t end = segment->p_type == PT_LOAD ? segment->p_vaddr + segment->p_filesz : 0;
        for (size_t at = segment->p_vaddr / page_size * page_size; at < end; at += page_size)
            (void)shim_start[at];
    }
}

static void attach(struct ledger *ledger, struct thread *thread)
{
    touch_own_code();
    probe_open(&ledger->probe, thread);
    probe_resume(&ledger->probe);
    *thread_ledger(thread) = this_ledger = ledger;
    this_openmp = ledger->openmp;
}

static void detach(void)
{
    this_ledger = NULL;
    this_openmp = NULL;
}

static void create(struct thread *thread)
{
    static _Atomic uint64_t created;
    struct arena arena = {0};
    struct ledger *ledger = arena_alloc(&arena, sizeof(*ledger));
    if (!ledger)
        return;
    *ledger = (struct ledger){.id = ++created, .arena = arena};
    ledger->now = probe_new_reading(&ledger->arena);
    ledger->span = probe_new_reading(&ledger->arena);
    if (ledger->now && ledger->span && probe_create(&ledger->probe, &ledger->arena)) {
        attach(ledger, thread);
    } else {
        arena = ledger->arena;
        arena_release(&arena);
    }
}

/* The state lock also holds the thread back while the last lines are written, so that they agree.
 */
int ledger_prepare_to_enter(void)
{
    process_start();
    if (!this_thread || process.sandboxed)
        return THREADSTAT_ERROR_INACTIVE;
    struct lock_scope scope;
    state_lock_shared(&scope);
    if (!this_ledger)
        thread_do_as_overhead(create);
    state_unlock(&scope);
    return this_ledger ? THREADSTAT_OK : THREADSTAT_ERROR_MEMORY;
}

void ledger_note_error(struct ledger *ledger, int error, const char *const *strings)
{
    struct text message = TEXT_IN(ledger->error);
    if (!*strings)
        text_add(&message, threadstat_strerror(error));
    for (; *strings; strings++)
        text_add_printable(&message, *strings);
}

void ledger_aside_begin(struct ledger *ledger, struct aside *aside)
{
    state_lock_shared(&aside->scope);
    aside->paused_here = probe_pause(&ledger->probe);
}

/* Our later calls need about this much below their caller's frame. */
__attribute__((noinline)) static void touch_stack(void)
{
    volatile char stack[1536];
    stack[0] = stack[sizeof(stack) - 1] = 0;
}

void ledger_aside_end(struct ledger *ledger, const struct aside *aside)
{
    touch_stack();
    if (aside->paused_here)
        probe_resume(&ledger->probe);
    state_unlock(&aside->scope);
}

bool ledger_step_out(void)
{
    struct ledger *ledger = NULL;
    if (!this_ledger || ledger_enter(&ledger) != 0)
        return false;
    struct aside aside;
    ledger_aside_begin(ledger, &aside);
    state_unlock(&aside.scope);
    if (!aside.paused_here)
        ledger_leave(ledger, 0);
    return aside.paused_here;
}

void ledger_step_back(bool stepped_out)
{
    if (!stepped_out)
        return;
    struct aside aside = {.paused_here = true};
    state_lock_shared(&aside.scope);
    ledger_aside_end(this_ledger, &aside);
    ledger_leave(this_ledger, 0);
}

struct region *ledger_add(struct ledger *ledger, const struct region *model)
{
    struct region *region = arena_alloc(&ledger->arena, sizeof(*region));
    if (!region)
        return NULL;
    memcpy(region, model, sizeof(*region));
    region->totals[0] = arena_alloc(&ledger->arena, totals_size(region));
    region->totals[1] = arena_alloc(&ledger->arena, totals_size(region));
    if (!region->totals[0] || !region->totals[1] ||
        (model->name && !(region->name = arena_strdup(&ledger->arena, model->name))))
        return NULL;
    region_clear(region, PHASE_CLOSED);
    region->next_in_bucket = ledger_bucket(ledger, region->key);
    ledger->buckets[region->key % LEDGER_BUCKETS] = region;
    *(ledger->last ? &ledger->last->next : &ledger->first) = region;
    return ledger->last = region;
}

static void end_thread(struct thread *thread)
{
    struct ledger *ledger = *thread_ledger(thread);
    if (!ledger)
        return;
    *thread_ledger(thread) = NULL;
    detach();
    probe_close(&ledger->probe);
    struct arena arena = ledger->arena;
    arena_release(&arena);
}

static void restart_thread(struct thread *thread)
{
    if (*thread_ledger(thread))
        probe_convert(&(*thread_ledger(thread))->probe, (*thread_ledger(thread))->probe.warm,
                      thread->baseline);
}

/* What was open in the parent stays so, from zero. */
static void become_child(void)
{
    struct ledger *inherited = this_ledger;
    if (code_touched)
        code_touched = false;
    if (!inherited)
        return;
    detach();
    if (!this_thread)
        return;
    probe_close(&inherited->probe);
    for (struct region *region = inherited->first; region; region = region->next)
        region_clear(region, region_totals(region)->phase);
    for (size_t kind = 0; kind < RATE_KIND_COUNT; kind++) {
        if (inherited->rate_since[kind])
            probe_clear(inherited->rate_since[kind]);
    }
    inherited->forks++;
    openmp_become_child(inherited);
    attach(inherited, this_thread);
}

struct feature regions_feature = {
    .thread_state_size = sizeof(struct ledger *),
    .become_child = become_child,
    .restart_thread = restart_thread,
    .write_thread = regions_write,
    .end_thread = end_thread,
};
