/* Rows of regions, MPI functions, sampled functions and libraries. */
#include "tools/view/view_state.h"

#include <stdlib.h>

#include "tools/util/cli.h"
#include "tools/util/ranking.h"

/* The threads of one process in one OpenMP region. */
struct team {
    struct part_totals *region;
    struct sums cpu; /* in its only column */
    struct leader *leader;
};

/* The real time that one thread spent in a region, at some point of its life. */
struct stay {
    int64_t born_ns, died_ns, length_ns;
    int64_t longest_chain_ns; /* of this stay and those before it in the order of `died_ns` */
};

void view_choose_parts(struct view *view, struct thread *thread, enum breakdown breakdown)
{
    struct view_state *state = view->state;
    const struct filter *filter = view->options.filter;
    size_t offered = breakdown && filter_fits(filter, breakdown) ? thread->part_count : 0;
    if (offered > state->chosen_capacity) {
        state->chosen_parts =
            must_extend(state->chosen_parts, state->chosen_capacity, offered, sizeof(struct part));
        state->chosen_capacity = offered;
    }
    size_t count = 0;
    for (size_t i = 0; i < offered; i++) {
        const struct part *part = &thread->parts[i];
        if (part->breakdown == breakdown && filter_accepts(filter, thread, part))
            state->chosen_parts[count++] = *part;
    }
    thread->parts = state->chosen_parts;
    thread->part_count = count;
}

/* The label of a nested region is a path, which starts with the labels of those around it. */
static bool is_nested(const struct map *labels, const char *label)
{
    for (const char *slash = label; (slash = strchr(slash, '/')); slash++) {
        if (map_get(labels, label, (size_t)(slash - label)))
            return true;
    }
    return false;
}

struct counts parts_sum(const struct thread *thread)
{
    const struct part *parts = thread->parts;
    struct map labels = {0};
    for (size_t i = 0; i < thread->part_count && parts->breakdown == BREAKDOWN_REGION; i++)
        *map_slot(&labels, parts[i].label, strlen(parts[i].label)) = &labels;
    struct counts sum = {0};
    bool may_overlap = false;
    for (size_t i = 0; i < thread->part_count; i++) {
        if (is_nested(&labels, parts[i].label))
            continue;
        if (sum.items)
            counts_add(&sum, &parts[i].counts);
        else
            sum = counts_copy(&parts[i].counts);
        may_overlap = may_overlap || parts[i].kind != parts->kind;
    }
    map_clear(&labels, NULL);
    /* The record does not say whether an OpenMP region lies within a marked one. */
    for (size_t i = 0; may_overlap && i < sum.size; i++) {
        struct count whole = counts_get(&thread->counts, i);
        sum.items[i].marks |= MARK_ESTIMATED;
        if (whole.present && sum.items[i].value > whole.value)
            sum.items[i].value = whole.value;
    }
    return sum;
}

static struct row *row_of_part(struct view *view, const struct part *part)
{
    bool by_library = view->options.by == BY_LIBRARY;
    const char *label = by_library ? part->library : part->label;
    const char *identity[] = {label, part->library, part->kind};
    void **slot = map_slot(&view->state->rows_by_key, identity, sizeof(identity));
    if (!*slot) {
        struct row *row = *slot = view_new_row(view, label);
        row->part = must_allocate(1, sizeof(*row->part));
        *row->part = (struct part_totals){.kind = part->kind,
                                          .library = part->library,
                                          .function = part->function,
                                          .line = part->line,
                                          .is_openmp = part->is_openmp};
    }
    return *slot;
}

static void join_team(struct view *view, struct part_totals *region, const struct thread *share)
{
    const struct image *image = share->image;
    void **teams = map_slot(&view->state->teams_by_image, &image->index, sizeof(image->index));
    if (!*teams)
        *teams = must_allocate(1, sizeof(struct map));
    void **slot = map_slot(*teams, &region, sizeof(void *));
    if (!*slot)
        *slot = must_allocate(1, sizeof(struct team));
    struct team *team = *slot;
    team->region = region;
    struct count cpu = counts_get(&share->counts, OS_CPU_NS);
    sums_add(&team->cpu, &(struct counts){&cpu, 1});
    leader_offer(&team->leader, share);
}

static void note_stay(struct part_totals *region, const struct thread *share)
{
    struct count work = counts_get(&share->counts, OS_WALL_NS);
    struct count wait = counts_get(&share->parts->wait, OS_WALL_NS);
    if (work.present && work.value >= 0 && wait.value >= 0)
        *APPEND(region->stays, region->stay_count) = (struct stay){
            share->start_ns, share->end_ns, add_saturating(work.value, wait.value), 0};
}

/* A share is a thread with only the parts of one row, and with their sum as its counts. */
static void add_share(struct view *view, const struct thread *share)
{
    struct row *row = row_of_part(view, share->parts);
    struct part_totals *totals = row->part;
    view_fill_row(view, row, share);
    for (size_t i = 0; i < share->part_count; i++) {
        totals->calls = add_saturating(totals->calls, share->parts[i].calls);
        totals->unclosed = totals->unclosed || share->parts[i].unclosed;
    }
    if (share->parts->breakdown == BREAKDOWN_REGION)
        note_stay(totals, share);
    if (totals->is_openmp) {
        sums_add(&totals->wait, &share->parts->wait);
        join_team(view, totals, share);
    }
}

void view_add_parts(struct view *view, const struct thread *thread)
{
    const struct part *end = thread->parts + thread->part_count;
    struct thread share = *thread;
    for (; share.parts < end; share.parts += share.part_count) {
        share.part_count = 1;
        while (view->options.by == BY_LIBRARY && share.parts + share.part_count < end &&
               share.parts[share.part_count].library == share.parts->library)
            share.part_count++;
        share.counts = share.part_count > 1 ? parts_sum(&share) : share.parts->counts;
        add_share(view, &share);
        if (share.part_count > 1)
            free(share.counts.items);
    }
    if (grouping_adds_up(view->options.by)) {
        struct thread all = *thread;
        all.counts = parts_sum(thread);
        row_add(&view->total, &all);
        free(all.counts.items);
    }
}

static void settle_team(void *value)
{
    struct team *team = value;
    struct part_totals *region = team->region;
    struct spread spread = sums_spread(&team->cpu, 0);
    struct figure saving = figure_real(spread.max.number - spread.mean.number, spread.max.marks);
    bool is_largest = !region->saving_ns.present || saving.number > region->saving_ns.number;
    if (spread.max.present && is_largest) {
        free(region->late);
        region->late = team->leader;
        region->saving_ns = saving;
    } else {
        free(team->leader);
    }
    sums_release(&team->cpu);
    free(team);
}

static void settle_teams(void *teams)
{
    map_clear(teams, settle_team);
    free(teams);
}

void view_end_teams(void *context, const struct image *image)
{
    struct view *view = context;
    void *teams = map_take(&view->state->teams_by_image, &image->index, sizeof(image->index));
    if (teams)
        settle_teams(teams);
}

static int compare_deaths(const void *left, const void *right)
{
    return COMPARE(((const struct stay *)left)->died_ns, ((const struct stay *)right)->died_ns);
}

/* How many of the first `count` stays are of threads that had died by then. */
static size_t count_dead(const struct stay *stays, size_t count, int64_t time_ns)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (stays[middle].died_ns <= time_ns)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/*
 * The record has no times for a region's calls. Threads that live side by side are taken to be in
 * it together, and those that live one after another cannot be. So its elapsed time is the largest
 * sum over threads whose lives do not overlap.
 */
static struct figure elapsed_in_region(const struct row *row)
{
    struct stay *stays = row->part->stays;
    size_t count = row->part->stay_count;
    qsort(stays, count, sizeof(*stays), compare_deaths);
    int64_t longest_ns = 0;
    for (size_t i = 0; i < count; i++) {
        size_t dead = count_dead(stays, i, stays[i].born_ns);
        int64_t chain_ns =
            add_saturating(dead ? stays[dead - 1].longest_chain_ns : 0, stays[i].length_ns);
        longest_ns = chain_ns > longest_ns ? chain_ns : longest_ns;
        stays[i].longest_chain_ns = longest_ns;
    }
    /* Only an OpenMP team is known to enter a region together. */
    struct figure wall = sums_value(&row->sums, OS_WALL_NS);
    bool is_guess = !row->part->is_openmp && longest_ns != wall.integer;
    return figure_whole(longest_ns, wall.marks | (is_guess ? MARK_ESTIMATED : 0));
}

void view_finish_parts(struct view *view)
{
    map_clear(&view->state->teams_by_image, settle_teams);
    for (size_t i = 0; i < view->row_count; i++) {
        const struct row *row = view->rows[i];
        struct part_totals *totals = row->part;
        if (!totals)
            continue;
        if (totals->stay_count)
            totals->elapsed_ns = elapsed_in_region(row);
        free(totals->stays);
        totals->stays = NULL;
        totals->stay_count = 0;
        totals->wait.marks |= row->sums.marks;
        totals->saving_ns.marks |= row->sums.marks;
    }
}

void part_totals_free(struct part_totals *totals)
{
    if (!totals)
        return;
    sums_release(&totals->wait);
    free(totals->late);
    free(totals);
}
