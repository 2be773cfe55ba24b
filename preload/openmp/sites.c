#include "preload/openmp/sites.h"

#include <pthread.h>

#include "base/arena.h"
#include "preload/lifecycle/start.h"
#include "preload/regions/counter_view.h"
#include "preload/regions/symbols.h"
#include "preload/state/process.h"

/* Common, so that it lies behind the variables that every process uses, and not between them. */
__attribute__((common)) struct sites sites;
atomic_uint sites_unloads;

/* Taken only under the state lock, so fork finds it free. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct arena arena;
static unsigned numbered[SITE_KIND_COUNT];

static bool is_same_place(struct code_place a, struct code_place b)
{
    return a.offset == b.offset &&
           (a.module && b.module ? strcmp(a.module, b.module) == 0 : a.module == b.module);
}

static struct site *find_or_add(const struct site *model)
{
    _Atomic(struct site *) *bucket = site_bucket(model->address);
    for (struct site *site = *bucket; site; site = site->next_in_bucket) {
        if (site->address != model->address || site->kind != model->kind)
            continue;
        if (!is_same_place(site->place, model->place)) {
            site->address = NULL;
            continue;
        }
        if (site->checked_at != model->checked_at)
            site->runtime = NULL;
        site->checked_at = model->checked_at;
        return site;
    }
    struct site *site = arena_alloc(&arena, sizeof(*site));
    if (!site)
        return NULL;
    memcpy(site, model, sizeof(*site));
    site->number = numbered[site->kind]++;
    if (site->kind == SITE_TASK && site->number < SITES_MOST_TASKS)
        sites.tasks[site->number] = site;
    site->next_in_bucket = *bucket;
    *bucket = site;
    return site;
}

struct site *site_find_slowly(const void *address, enum site_kind kind)
{
    process_start();
    if (process.sandboxed)
        return NULL;
    struct site model = {.address = address,
                         .checked_at = sites_unloads,
                         .function = (void (*)(void *))address,
                         .kind = kind};
    bool own_work = own_work_begin_unlocked();
    if (kind == SITE_REGION)
        model.place = modules_locate(address);
    struct lock_scope scope;
    state_lock_shared(&scope);
    pthread_mutex_lock(&lock);
    struct site *site = find_or_add(&model);
    pthread_mutex_unlock(&lock);
    state_unlock(&scope);
    own_work_end_unlocked(own_work);
    return site;
}

void site_add_name(struct text *text, struct site *site)
{
    if (site->name) {
        text_add(text, site->name);
        return;
    }
    size_t start = text->length;
    if (!symbols_add_name(text, site->place)) {
        const char *slash = site->place.module ? strrchr(site->place.module, '/') : NULL;
        TEXT_ADD(text, slash ? slash + 1 : "?", "+0x");
        text_add_hex(text, site->place.module ? site->place.offset : (uintptr_t)site->function);
    }
    pthread_mutex_lock(&lock);
    site->name = arena_strdup(&arena, text->data + start);
    pthread_mutex_unlock(&lock);
}
