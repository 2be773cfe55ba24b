/* Making a model, and handing it its lines. */
#include "tools/model/state.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "record/fields.h"
#include "record/file.h"
#include "record/head.h"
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
    side_lines_release(model);
    for (size_t i = 0; i < state->file_count; i++)
        forget_keys(&state->files[i]);
    for (size_t i = 0; i < model->image_count; i++)
        free(model->images[i]->process_counts.items);
    arena_release(&state->images);
    reader_release(&state->reader);
    for (size_t i = 0; i < ACCOUNT_COUNT; i++)
        sums_release(&model->accounts[i]);
    sums_release(&model->kernel_totals);
    sums_release(&model->whole);
    sums_release(&state->all_threads);
    free(state->lost_starts);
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
    static const char *(*const readers[LINE_TYPE_COUNT])(struct model *, struct image *,
                                                         const struct json *) = {
        [LINE_THREAD] = read_thread,
        [LINE_SAMPLE] = read_sample,
        [LINE_REGION] = read_region,
        [LINE_EXIT] = read_exit,
        [LINE_UNMEASURED] = read_unmeasured};
    struct image *image = image_of_line(model, file, line);
    if (!image)
        return "it has no pid";
    if (image == &model->state->other_run)
        return NULL;
    NOTIFY(model, on_line, image, line)
    return readers[type](model, image, line);
}

/* A line of a program that the model has no use for, though an observer may. */
static void pass_other_line(struct model *model, const struct file_state *file,
                            const struct json *line)
{
    const char *key = json_text(line, FIELD_KEY, "");
    const struct image *image = map_get(&file->images_by_key, key, strlen(key));
    if (image && image != &model->state->other_run)
        NOTIFY(model, on_line, image, line)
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
    if (type == LINE_THREAD || type == LINE_SAMPLE || type == LINE_REGION || type == LINE_EXIT ||
        type == LINE_UNMEASURED)
        return read_line_of_program(model, file_state, type, line);
    if (type == LINE_UNKNOWN && json_member(line, FIELD_KEY)) {
        pass_other_line(model, file_state, line);
        return NULL;
    }
    const char *fault = NULL;
    if (type == LINE_PROCESS)
        fault = read_process(model, file_state, line);
    else if (type == LINE_COMMAND)
        fault = read_command(model, file_state, line);
    else if (line_type_is_side(type) && !state->has_read_side_lines)
        fault = read_side_line(model, type, line);
    if (!fault && model->run && strcmp(json_text(line, FIELD_RUN, ""), model->run) == 0)
        NOTIFY(model, on_line, NULL, line)
    return fault;
}

void model_finish(struct model *model)
{
    threads_finish(model);
    side_lines_finish(model);
    parts_finish(model);
    for (size_t i = 0; i < model->image_count; i++) {
        const struct image *image = model->images[i];
        bool window_ended = model->window.set && model->window.to_ns <= image->end_ns;
        if (image->outcome.how == ENDING_UNKNOWN && !(window_ended && image->interval_ns))
            model->unfinished_images++;
        model->unsampled_images += image->outcome.how == ENDING_UNKNOWN && !image->interval_ns;
        model->sandboxed_images += image->outcome.how == ENDING_SANDBOX;
        if (image != image->process->image || image->goes_on_as_other)
            continue;
        model->unmeasured_execs += image->outcome.how == ENDING_EXEC;
        if (image->outcome.how == ENDING_EXEC && !image->process->parent &&
            !model->kernel_totals.members)
            model->lacks_first_program = true;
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
    losses_find(model);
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
    model->was_rotated = run->was_rotated;
    model->lost_unseen = model->lost_unseen || run->was_rotated;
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

static int read_run(struct reader *reader, const struct run_entry *run)
{
    return reader_add_run(reader, run) == 0 ? reader_read(reader) : -1;
}

static bool skips_all_but_side_lines(void *model, const struct input_file *file, const char *text,
                                     size_t length)
{
    (void)model;
    (void)file;
    enum line_type type = head_type(text, length);
    return type != LINE_UNKNOWN && !line_type_is_side(type);
}

static const char *take_side_line(void *model, const struct input_file *file,
                                  const struct json *line)
{
    (void)file;
    enum line_type type = line_type_named(json_text(line, FIELD_TYPE, ""));
    if (line_type_is_side(type) && read_side_line(model, type, line))
        ((struct model *)model)->damaged_lines++;
    return NULL;
}

/* They may stand behind their thread's line, by when the thread has been passed on. */
static int read_side_lines_first(struct model *model, const struct run_entry *run)
{
    struct reader reader = {.on_line = take_side_line,
                            .skips = skips_all_but_side_lines,
                            .context = model,
                            .quiet = true};
    int result = read_run(&reader, run);
    reader_release(&reader);
    model->state->has_read_side_lines = true;
    return result;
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
    int result = run->has_side_lines ? read_side_lines_first(model, run) : 0;
    if (result == 0)
        result = read_run(reader, run);
    model->damaged_lines += reader->damaged_lines;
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
