#include "tools/model/state.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "record/fields.h"
#include "record/file.h"
#include "tools/util/cli.h"

struct model *model_new(void)
{
    struct model *model = must_allocate(1, sizeof(*model));
    model->state = must_allocate(1, sizeof(*model->state));
    columns_init(&model->columns);
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof(host) - 1);
    model->state->this_host = map_intern(&model->state->strings, host);
    return model;
}

static void forget_keys(struct file_state *file)
{
    map_clear(&file->images_by_key, NULL);
    map_clear(&file->processes_by_pid, NULL);
}

void model_free(struct model *model)
{
    if (!model)
        return;
    struct model_state *state = model->state;
    threads_release(model);
    parts_release(model);
    for (size_t i = 0; i < state->file_count; i++)
        forget_keys(&state->files[i]);
    for (size_t i = 0; i < model->image_count; i++)
        free(model->images[i]->process_counts.items);
    arena_release(&state->images);
    reader_release(&state->reader);
    for (size_t i = 0; i < ACCOUNT_COUNT; i++)
        sums_release(&model->accounts[i]);
    sums_release(&model->kernel_totals);
    symbols_release(&model->symbols);
    columns_release(&model->columns);
    map_clear(&state->strings, NULL);
    map_clear(&state->hosts, NULL);
    map_clear(&state->ranks, NULL);
    free(state->scratch.items);
    free(state->files);
    free(state->observers);
    free(state);
    free(model->images);
    free(model->processes);
    free(model);
}

void model_observe(struct model *model, struct observer observer)
{
    *APPEND(model->state->observers, model->state->observer_count) = observer;
    model->state->wants_readings = model->state->wants_readings || observer.on_reading;
}

const char *read_time(const struct json *line, const char *key, int64_t *ns)
{
    const struct json *field = json_member(line, key);
    if (!field || field->kind == JSON_KIND_NULL)
        return NULL;
    if (field->kind != JSON_KIND_INTEGER || llabs(field->integer) > INT64_C(1) << 59)
        return "a time in it is impossible";
    *ns = field->integer;
    return NULL;
}

static void read_estimates(struct model *model, const struct json *line, struct counts *counts)
{
    JSON_FOR_EACH (estimate, json_member(line, FIELD_ESTIMATED)) {
        const struct column *column =
            map_get(&model->columns.by_name, estimate->key, strlen(estimate->key));
        if (!column)
            continue;
        struct count *count = counts_at(counts, column->index);
        double enabled = (double)json_whole(estimate, FIELD_ENABLED_NS, 0);
        double running = (double)json_whole(estimate, FIELD_RUNNING_NS, 0);
        count->marks |= MARK_ESTIMATED;
        if (running >= 0 && running < enabled)
            count->uncovered = (uint16_t)(WHOLE_TIME - (int)(WHOLE_TIME * running / enabled));
    }
}

const char *read_counts(struct model *model, const struct json *line, const char *key,
                        struct counts *counts)
{
    struct columns *columns = &model->columns;
    const struct json *object = json_member(line, key);
    if (!object || object->kind != JSON_KIND_OBJECT)
        return "it has no counts";
    if (counts->size)
        memset(counts->items, 0, counts->size * sizeof(*counts->items));
    size_t expected = 0;
    JSON_FOR_EACH (field, object) {
        if (field->kind != JSON_KIND_INTEGER && field->kind != JSON_KIND_NULL)
            return "a count in it is not a whole number of 64 bits";
        /* Lines list their counts in the columns' order, which saves most look-ups. */
        bool in_order =
            expected < columns->count && strcmp(columns->items[expected]->name, field->key) == 0;
        const struct column *column =
            in_order ? columns->items[expected] : columns_add(columns, field->key);
        if (!column)
            return "the run has more than 1024 events and metrics";
        expected = column->index + 1;
        if (field->kind == JSON_KIND_INTEGER)
            *counts_at(counts, column->index) =
                (struct count){.value = field->integer, .present = true};
    }
    read_estimates(model, line, counts);
    JSON_FOR_EACH (reason, json_member(line, FIELD_MISSING)) {
        struct column *column = map_get(&columns->by_name, reason->key, strlen(reason->key));
        if (column && reason->kind == JSON_KIND_STRING)
            columns_add_reason(columns, column, reason->string);
    }
    return NULL;
}

void model_reach(struct model *model, struct image *image, int64_t time_ns)
{
    if (image && time_ns > image->end_ns)
        image->end_ns = time_ns;
    if (time_ns > model->end_ns)
        model->end_ns = time_ns;
}

static const char *read_line_of_program(struct model *model, struct file_state *file,
                                        enum line_type type, const struct json *line)
{
    static const char *(*const readers[LINE_TYPE_COUNT])(
        struct model *, struct image *, const struct json *) = {[LINE_THREAD] = read_thread,
                                                                [LINE_SAMPLE] = read_sample,
                                                                [LINE_REGION] = read_region,
                                                                [LINE_EXIT] = read_exit};
    struct image *image = image_of_line(model, file, line);
    if (!image)
        return "it has no pid";
    if (image == &model->state->other_run)
        return NULL;
    NOTIFY(model, on_line, image, line)
    return readers[type](model, image, line);
}

const char *model_add_line(void *context, const struct input_file *file, const struct json *line)
{
    struct model *model = context;
    struct model_state *state = model->state;
    while (state->file_count <= file->index)
        (void)APPEND(state->files, state->file_count);
    struct file_state *file_state = &state->files[file->index];
    state->line = file->place;

    const char *type_name = json_text(line, FIELD_TYPE, NULL);
    if (!type_name)
        return "it has no type";
    enum line_type type = line_type_named(type_name);
    if (type == LINE_THREAD || type == LINE_SAMPLE || type == LINE_REGION || type == LINE_EXIT)
        return read_line_of_program(model, file_state, type, line);
    const char *fault = NULL;
    if (type == LINE_PROCESS)
        fault = read_process(model, file_state, line);
    else if (type == LINE_COMMAND)
        fault = read_command(model, file_state, line);
    if (!fault && model->run && strcmp(json_text(line, FIELD_RUN, ""), model->run) == 0)
        NOTIFY(model, on_line, NULL, line)
    return fault;
}

bool outcome_is_failure(struct outcome outcome)
{
    return outcome.how == ENDING_SIGNAL || (outcome.how == ENDING_EXIT && outcome.code != 0);
}

void model_finish(struct model *model)
{
    threads_finish(model);
    parts_finish(model);
    for (size_t i = 0; i < model->image_count; i++) {
        const struct image *image = model->images[i];
        bool window_ended = model->window.set && model->window.to_ns <= image->end_ns;
        if (image->outcome.how == ENDING_UNKNOWN && !(window_ended && image->interval_ns))
            model->unfinished_images++;
        model->sandboxed_images += image->outcome.how == ENDING_SANDBOX;
        if (image != image->process->image)
            continue;
        model->unmeasured_execs += image->outcome.how == ENDING_EXEC;
        if (!model->kernel_totals.members && !image->process->parent &&
            (image->process->index == 0 ||
             (image->process->rank != NO_RANK && !outcome_is_failure(model->outcome) &&
              outcome_is_failure(image->outcome))))
            model->outcome = image->outcome;
    }
    for (size_t i = 0; i < ACCOUNT_COUNT; i++) {
        if (model->unfinished_images || model->damaged_lines || model_lacks_ranks(model))
            model->accounts[i].marks |= MARK_INCOMPLETE;
    }
    size_t ranks_with_totals = model->state->ranks_with_totals;
    if (ranks_with_totals && (int64_t)ranks_with_totals < model->launch_size)
        model->kernel_totals.marks |= MARK_INCOMPLETE;
}

static char *symbols_path(const struct run_entry *run)
{
    const char *file = run->paths[0];
    return must_format("%.*s%s.symbols", (int)(basename(file) - file), file, basename(run->id));
}

static bool is_marked_as_lacking(const char *path)
{
    const char *extension = strrchr(basename(path), '.');
    char *marker = must_format("%.*s" RECORD_LOSS_EXTENSION,
                               (int)(extension ? (size_t)(extension - path) : strlen(path)), path);
    bool marked = access(marker, F_OK) == 0;
    free(marker);
    return marked;
}

void model_adopt(struct model *model, const struct run_entry *run)
{
    model->run = map_intern(&model->state->strings, run->id);
    model->start_unix_ns = run->start_unix_ns > 0 ? run->start_unix_ns : 0;
    for (size_t i = 0; i < run->path_count; i++)
        model->lost_unseen = model->lost_unseen || is_marked_as_lacking(run->paths[i]);
    if (run->path_count) {
        char *path = symbols_path(run);
        symbols_load(&model->symbols, path);
        free(path);
    }
}

static void end_file(void *context, const struct input_file *file)
{
    struct model_state *state = ((struct model *)context)->state;
    if (file->index < state->file_count)
        forget_keys(&state->files[file->index]);
}

int model_load(struct model *model, const struct run_entry *run)
{
    model_adopt(model, run);
    struct reader *reader = &model->state->reader;
    *reader = (struct reader){.on_line = model_add_line,
                              .on_end = end_file,
                              .context = model,
                              .quiet = model->quiet,
                              .show_progress = true};
    int result = 0;
    for (size_t i = 0; i < run->path_count && result == 0; i++)
        result = reader_add(reader, run->paths[i], "");
    if (result == 0)
        result = reader_read(reader);
    model->damaged_lines = reader->damaged_lines;
    model_finish(model);
    return result;
}

void model_save_symbols(const struct model *model, const struct run_entry *run)
{
    if (!run->path_count)
        return;
    char *path = symbols_path(run);
    symbols_save(&model->symbols, path);
    free(path);
}

bool image_may_lack_threads(const struct image *image)
{
    return image->lost_lines || image->outcome.how == ENDING_SANDBOX ||
           (image->outcome.how == ENDING_UNKNOWN && !image->interval_ns);
}

bool model_lacks_ranks(const struct model *model)
{
    return (int64_t)model->rank_count < model->launch_size;
}

bool model_has_gaps(const struct model *model)
{
    return model->unfinished_images || model->sandboxed_images || model->lost_lines ||
           model->damaged_lines || model->lost_unseen || model->unmeasured.count ||
           model_lacks_ranks(model);
}

struct figure model_elapsed(const struct model *model)
{
    bool open_ended = (model->unfinished_images || model->sandboxed_images ||
                       model->outcome.how == ENDING_UNKNOWN) &&
                      !model->kernel_totals.members;
    if (model->end_ns <= 0)
        return (struct figure){0};
    return figure_whole(model->end_ns, open_ended ? MARK_INCOMPLETE : 0);
}

struct figure process_elapsed(const struct process *process)
{
    const struct image *image = process->image;
    bool ended = image->outcome.how == ENDING_EXIT || image->outcome.how == ENDING_SIGNAL;
    if (image->end_ns <= process->start_ns)
        return (struct figure){0};
    return figure_whole(image->end_ns - process->start_ns, ended ? 0 : MARK_INCOMPLETE);
}

void outcome_describe(struct text *text, struct outcome outcome)
{
    text_add(text, ending_name(outcome.how));
    if (outcome.how == ENDING_EXIT || outcome.how == ENDING_SIGNAL) {
        text_add(text, " ");
        text_add_signed(text, outcome.code);
    }
    if (outcome.how == ENDING_SIGNAL && outcome.code > 0 && outcome.code < 32)
        TEXT_ADD(text, " (", strsignal((int)outcome.code), ")");
}
