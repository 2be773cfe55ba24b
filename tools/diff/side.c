#include "tools/diff/side.h"

#include <stdlib.h>

#include "tools/util/cli.h"

static void keep_first(char **kept, const char *text)
{
    if (!*kept && text)
        *kept = must_copy(text);
}

/* Repeats mostly say the same with other numbers, so the first of each kind speaks for them. */
static void add_warnings(struct side *side, const struct view *rows, const struct view *regions)
{
    struct findings warnings = {0};
    findings_add_warnings(&warnings, rows, regions);
    size_t told = side->warnings.count;
    for (size_t i = 0; i < warnings.count; i++) {
        const struct finding *warning = &warnings.items[i];
        bool is_new = true;
        for (size_t j = 0; j < told; j++)
            is_new = is_new && strcmp(side->warnings.items[j].kind, warning->kind) != 0;
        if (is_new)
            findings_add(&side->warnings, warning->level, warning->kind, "%s", warning->text);
    }
    findings_release(&warnings);
}

static void note_profile(struct side *side, const struct view *functions)
{
    const struct column *column = functions->model->profile_column;
    if (!column)
        return;
    keep_first(&side->profiled, column->name);
    double count = 0;
    double samples = 0;
    for (size_t i = 0; i < functions->row_count; i++) {
        const struct row *row = functions->rows[i];
        count += row->part->calls ? view_value(functions, row, column).number : 0;
        samples += (double)row->part->calls;
    }
    side->count_per_sample = samples > 0 ? count / samples : count;
}

/* Every row is compared, so `top` only saves ordering the rest. */
static struct view *attach_view(struct model *model, const struct request *request,
                                enum grouping by)
{
    struct view *view = view_new(
        model,
        (struct view_options){.by = by, .filter = &request->filter, .top = VIEW_TOP_FOR_FINDINGS});
    view_attach(view);
    return view;
}

static int add_run(struct side *side, const struct request *request, const struct run_entry *run)
{
    enum { THREADS, REGIONS, FUNCTIONS, OTHER_PARTS, MOST_VIEWS };
    enum grouping by = request->by;
    bool is_by_threads = grouping_breakdown(by) == BREAKDOWN_NONE;
    struct model *model = request_new_model(request);
    struct view *views[MOST_VIEWS] = {[THREADS] =
                                          attach_view(model, request, is_by_threads ? by : BY_HOST),
                                      [REGIONS] = attach_view(model, request, BY_REGION),
                                      [FUNCTIONS] = attach_view(model, request, BY_FUNCTION)};
    size_t view_count = OTHER_PARTS;
    if (!is_by_threads && by != BY_REGION && by != BY_FUNCTION)
        views[view_count++] = attach_view(model, request, by);

    bool loaded = model_load(model, run) == 0 && request_check_metrics(request, model);
    if (loaded) {
        for (size_t i = 0; i < view_count; i++)
            view_finish(views[i]);
        repeats_add(&side->repeats, views[THREADS], is_by_threads, views[REGIONS]);
        repeats_add_rows(&side->repeats, SUBJECT_FUNCTION, views[FUNCTIONS]);
        if (views[OTHER_PARTS])
            repeats_add_rows(&side->repeats, SUBJECT_ROW, views[OTHER_PARTS]);
        add_warnings(side, views[THREADS], views[REGIONS]);
        keep_first(&side->command, side->typed_command ? side->typed_command : model->command);
        keep_first(&side->domain, model->domain);
        note_profile(side, views[FUNCTIONS]);
        side->delay_ns = model->delay_ns;
        if (side->stores_symbols)
            model_save_symbols(model, run);
    }
    for (size_t i = 0; i < view_count; i++)
        view_free(views[i]);
    model_free(model);
    return loaded ? 0 : -1;
}

int side_load(struct side *side, const struct request *request)
{
    struct catalog *catalog = &side->catalog;
    if (catalog_scan(catalog, &side->path, 1, side->run_ids, side->run_id_count) != 0 ||
        catalog_choose(catalog, side->wanted_run) != 0)
        return -1;
    for (size_t i = 0; i < catalog->chosen_count; i++) {
        if (add_run(side, request, catalog->chosen[i]) != 0)
            return -1;
    }
    if (side->repeats.failed_runs)
        findings_add(&side->warnings, FINDING_WARNING, "failed_runs",
                     "The command failed in %zu of %s.", side->repeats.failed_runs,
                     words_count(catalog->chosen_count, "run").text);
    if (!side->wanted_run && catalog->run_count > catalog->chosen_count)
        findings_add(&side->warnings, FINDING_NOTE, "other_runs",
                     "The record holds %zu runs, and the newest %s used; --%s-run chooses.",
                     catalog->run_count, catalog->chosen_count > 1 ? "series is" : "is",
                     side->name);
    return 0;
}

void side_release(struct side *side)
{
    catalog_release(&side->catalog);
    repeats_release(&side->repeats);
    findings_release(&side->warnings);
    free(side->command);
    free(side->domain);
    free(side->profiled);
}

struct summary side_elapsed(const struct side *side)
{
    const struct repeats *repeats = &side->repeats;
    return repeats_summary(repeats, repeats_subject(repeats, SUBJECT_TOTAL, ""),
                           repeats_quantity(repeats, QUANTITY_ELAPSED));
}

static bool comes_before(const struct catalog *a, const struct catalog *b)
{
    return a->chosen[a->chosen_count - 1]->start_unix_ns <= b->chosen[0]->start_unix_ns;
}

bool sides_were_taken_apart(const struct side *a, const struct side *b)
{
    return comes_before(&a->catalog, &b->catalog) || comes_before(&b->catalog, &a->catalog);
}

static bool all_say(const struct side *const *sides, size_t count, const char *text)
{
    for (size_t i = 0; i < count; i++) {
        const struct findings *warnings = &sides[i]->warnings;
        bool says = false;
        for (size_t j = 0; j < warnings->count; j++)
            says = says || strcmp(warnings->items[j].text, text) == 0;
        if (!says)
            return false;
    }
    return true;
}

void sides_add_warnings(const struct side *const *sides, size_t count, struct findings *findings)
{
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < sides[i]->warnings.count; j++) {
            const struct finding *warning = &sides[i]->warnings.items[j];
            if (!all_say(sides, count, warning->text))
                findings_add(findings, warning->level, warning->kind, "%s: %s", sides[i]->name,
                             warning->text);
            else if (i == 0)
                findings_add(findings, warning->level, warning->kind, "%s", warning->text);
        }
    }
}
