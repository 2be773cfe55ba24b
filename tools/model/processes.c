/* The process, exit and command lines. */
#include "tools/model/state.h"

#include <stdlib.h>

#include "base/hash.h"
#include "record/fields.h"
#include "tools/util/cli.h"

enum { KEY_SIZE = 128 };

static const char *intern(struct model *model, const char *string)
{
    return string ? map_intern(&model->state->strings, string) : NULL;
}

void add_message(struct model *model, struct messages *messages, const char *message)
{
    for (size_t i = 0; i < messages->count; i++) {
        if (strcmp(messages->items[i], message) == 0)
            return;
    }
    if (messages->count < MAX_MESSAGES)
        messages->items[messages->count++] = intern(model, message);
    else
        messages->more = true;
}

static const char *command_of_line(struct model *model, const struct json *line)
{
    char buffer[COMMAND_LINE_SIZE];
    command_line_quote(line, buffer);
    return intern(model, buffer);
}

static struct outcome outcome_of_line(const struct json *line)
{
    enum ending_kind how = ending_named(json_text(line, FIELD_HOW, ""));
    if (how == ENDING_UNKNOWN || how == ENDING_EXIT)
        return (struct outcome){ENDING_EXIT, json_whole(line, FIELD_STATUS, 0)};
    return (struct outcome){how, how == ENDING_SIGNAL ? json_whole(line, FIELD_SIGNAL, 0) : 0};
}

static const char *key_of_line(const struct json *line, char buffer[KEY_SIZE])
{
    const char *key = json_text(line, FIELD_KEY, NULL);
    int64_t pid = key ? 0 : json_whole(line, FIELD_PID, -1);
    if (key || pid < 0)
        return key;
    struct text text = text_in(buffer, KEY_SIZE);
    text_add_signed(&text, pid);
    return buffer;
}

/* Whether a process or command line is of our run, and if so, its origin in the run's time. */
static const char *enter_run(struct model *model, struct file_state *file, const struct json *line,
                             int64_t *origin_ns)
{
    const char *run = json_text(line, FIELD_RUN, "");
    if (!model->run)
        model->run = intern(model, run);
    file->in_other_run = strcmp(run, model->run) != 0;
    if (file->in_other_run)
        return NULL;
    if (json_whole(line, FIELD_FORMAT, READER_FORMAT) > READER_FORMAT) {
        file->in_other_run = true;
        return "it is in a newer record format";
    }
    int64_t origin_unix_ns = json_whole(line, FIELD_ORIGIN_UNIX_NS, model->start_unix_ns);
    if (!model->start_unix_ns && origin_unix_ns > 0)
        model->start_unix_ns = origin_unix_ns;
    if (origin_unix_ns < 0 || origin_unix_ns > INT64_C(1) << 62 ||
        llabs(origin_unix_ns - model->start_unix_ns) > INT64_C(1) << 61)
        return "a time in it is impossible";
    *origin_ns = origin_unix_ns - model->start_unix_ns;
    file->host = intern(model, json_text(line, FIELD_HOST, "?"));
    return NULL;
}

static size_t count_distinct(struct map *seen, const void *key, size_t size)
{
    void **slot = map_slot(seen, key, size);
    bool is_new = !*slot;
    *slot = seen;
    return is_new;
}

static struct process *add_process(struct model *model, struct file_state *file,
                                   const struct json *line)
{
    struct process *process = must_exist(arena_alloc(&model->state->images, sizeof(*process)));
    process->index = (uint32_t)model->process_count;
    process->pid = json_whole(line, FIELD_PID, 0);
    process->ppid = json_whole(line, FIELD_PPID, 0);
    process->rank = NO_RANK;
    process->is_first = json_flag(line, FIELD_FIRST);
    process->host = file->host ? file->host : "?";
    const struct process *parent =
        map_get(&file->processes_by_pid, &process->ppid, sizeof(process->ppid));
    /* The file may have been joined from those of several hosts. */
    process->parent = parent && parent->host == process->host ? parent : NULL;
    *map_slot(&file->processes_by_pid, &process->pid, sizeof(process->pid)) = process;
    model->host_count += count_distinct(&model->state->hosts, process->host, strlen(process->host));
    *APPEND(model->processes, model->process_count) = process;
    return process;
}

static struct image *add_image(struct model *model, struct process *process)
{
    struct image *image = must_exist(arena_alloc(&model->state->images, sizeof(*image)));
    image->index = (uint32_t)model->image_count;
    image->process = process;
    image->rank = process->rank;
    image->program = image->main_name = "?";
    image->loaded_unix_ns = model->start_unix_ns;
    process->image = image;
    *APPEND(model->images, model->image_count) = image;
    return image;
}

struct image *image_of_line(struct model *model, struct file_state *file, const struct json *line)
{
    char buffer[KEY_SIZE];
    const char *key = key_of_line(line, buffer);
    if (!key)
        return NULL;
    void **slot = map_slot(&file->images_by_key, key, strlen(key));
    if (!*slot)
        *slot = file->in_other_run ? &model->state->other_run
                                   : add_image(model, add_process(model, file, line));
    return *slot;
}

static void read_columns(struct model *model, const struct json *line)
{
    struct columns *columns = &model->columns;
    JSON_FOR_EACH (event, json_member(line, FIELD_EVENTS)) {
        const char *name = json_text(event, FIELD_NAME, NULL);
        struct column *column = name ? columns_add(columns, name) : NULL;
        if (!column || (column->kind != COLUMN_EVENT && column->kind != COLUMN_PROCESS_EVENT))
            continue;
        if (strcmp(json_text(event, FIELD_SCOPE, ""), "process") == 0)
            column->kind = COLUMN_PROCESS_EVENT;
        if (!column->source)
            column->source = intern(model, json_text(event, FIELD_SOURCE, NULL));
        column->is_default = strcmp(json_text(event, FIELD_GROUP, ""), "default") == 0;
        if (json_text(event, FIELD_MISSING, NULL))
            columns_add_reason(columns, column, json_text(event, FIELD_MISSING, ""));
    }
    JSON_FOR_EACH (name, json_member(line, FIELD_OS_COLUMNS)) {
        int index = name->kind == JSON_KIND_STRING ? os_column_find(name->string) : -1;
        if (index >= 0)
            columns->items[index]->named = true;
    }
    JSON_FOR_EACH (metric, json_member(line, FIELD_METRICS)) {
        struct formula_error error;
        if (metric->kind != JSON_KIND_STRING ||
            columns_add_metric(columns, metric->key, metric->string, &error))
            continue;
        char *message = must_format("metric %s is left out: %s", metric->key, error.message);
        add_message(model, &model->warnings, message);
        free(message);
    }
}

static bool is_from_outside(const struct json *line)
{
    return strcmp(json_text(line, FIELD_COLLECTOR, ""), "outside") == 0;
}

static void read_names(struct model *model, struct image *image, const struct json *line)
{
    enum { THREAD_NAME_SIZE = 16 };
    const struct json *word = json_first(json_member(line, FIELD_COMMAND));
    const char *program = word && word->kind == JSON_KIND_STRING ? basename(word->string) : "?";
    image->program = intern(model, json_text(line, FIELD_PROGRAM, program));
    char buffer[THREAD_NAME_SIZE];
    struct text kernel_name = TEXT_IN(buffer);
    text_add(&kernel_name, image->program);
    image->main_name = intern(model, json_text(line, FIELD_NAME, buffer));
    image->line = model->state->line;
    image->command_hash = command_line_hash(line);
    const char *file = command_line_file(line);
    image->file_hash = file ? (uint32_t)hash_string(0, file) | 1 : 0;
}

const struct command_text *image_command(const struct model *model, const struct image *image)
{
    struct model_state *state = model->state;
    if (state->command_owner == image)
        return &state->command;
    state->command_owner = image;
    const struct json *line = reader_revisit(&state->reader, image->line);
    if (line && command_line_hash(line) == image->command_hash) {
        command_line_quote(line, state->command.words);
        state->command.file = command_line_file(line);
    } else {
        state->command = (struct command_text){.words = "?"};
    }
    return &state->command;
}

static void read_run_facts(struct model *model, struct image *image, const struct json *line)
{
    int64_t rank = json_whole(line, FIELD_RANK, NO_RANK);
    if (rank >= 0) {
        image->rank = image->process->rank = rank;
        model->rank_count += count_distinct(&model->state->ranks, &rank, sizeof(rank));
        if (json_whole(line, FIELD_SIZE, 0) > model->launch_size)
            model->launch_size = json_whole(line, FIELD_SIZE, 0);
    }
    if (!model->command)
        model->command = command_of_line(model, line);
    if (!model->domain)
        model->domain = intern(model, json_text(line, FIELD_DOMAIN, NULL));
    if (!model->delay_ns)
        model->delay_ns = json_whole(line, FIELD_DELAY_NS, 0);
}

/* The program that the same process ran before it called exec, or NULL. */
static struct image *image_before_exec(const struct file_state *file, struct image *same_key,
                                       const struct json *line)
{
    if (same_key && (same_key->outcome.how == ENDING_EXEC ||
                     (same_key->outcome.how == ENDING_UNKNOWN && json_member(line, FIELD_KEY))))
        return same_key;
    /* The shim and the watcher may each have a key of their own for one process. */
    int64_t pid = json_whole(line, FIELD_PID, 0);
    const struct process *same_pid = map_get(&file->processes_by_pid, &pid, sizeof(pid));
    bool changes_hands = same_pid && same_pid->host == file->host &&
                         same_pid->image->is_from_outside != is_from_outside(line);
    return changes_hands && same_pid->image->outcome.how == ENDING_EXEC ? same_pid->image : NULL;
}

/* In a pid namespace, the shim and the watcher know one process by different pids. */
static void note_other_pid(const struct file_state *file, const struct json *line)
{
    const char *key = json_text(line, FIELD_CONTINUES, NULL);
    struct image *earlier = key ? map_get(&file->images_by_key, key, strlen(key)) : NULL;
    if (earlier)
        earlier->goes_on_as_other = true;
}

const char *read_process(struct model *model, struct file_state *file, const struct json *line)
{
    char buffer[KEY_SIZE];
    const char *key = key_of_line(line, buffer);
    if (!key)
        return "it has no pid";
    int64_t origin_ns = 0;
    int64_t start_ns = 0;
    int64_t interval_ns = 0;
    const char *fault = enter_run(model, file, line, &origin_ns);
    void **slot = map_slot(&file->images_by_key, key, strlen(key));
    if (file->in_other_run) {
        *slot = &model->state->other_run;
        return fault;
    }
    if (fault || (fault = read_time(line, FIELD_START_NS, &start_ns)) ||
        (fault = read_time(line, FIELD_INTERVAL_NS, &interval_ns)))
        return fault;

    struct image *previous =
        image_before_exec(file, *slot == &model->state->other_run ? NULL : *slot, line);
    bool continues = previous != NULL;
    struct process *process = continues ? previous->process : add_process(model, file, line);
    struct image *image = *slot = add_image(model, process);
    read_names(model, image, line);
    image->origin_ns = origin_ns;
    image->start_ns = image->end_ns = origin_ns + start_ns;
    image->interval_ns = interval_ns;
    image->is_from_outside = is_from_outside(line);
    model->watched_images += image->is_from_outside;
    process->has_called_exec = continues;
    if (!continues)
        process->start_ns = image->start_ns;
    /* A forked child runs the files that its parent loaded. */
    const struct image *parent = process->parent ? process->parent->image : NULL;
    bool forked = !continues && parent && parent->command_hash == image->command_hash;
    image->loaded_unix_ns =
        forked ? parent->loaded_unix_ns : model->start_unix_ns + image->start_ns;
    model_reach(model, image, image->start_ns);
    note_other_pid(file, line);
    read_run_facts(model, image, line);
    read_columns(model, line);
    return NULL;
}

static const char *read_accounts(struct model *model, struct image *image, const struct json *line)
{
    struct counts *counts = &model->state->scratch;
    const char *fault =
        read_time(json_member(line, FIELD_TOTAL), os_columns[OS_CPU_NS].name, &image->total_cpu_ns);
    int64_t unexplained_ns = image->total_cpu_ns;
    for (size_t i = 0; i < ACCOUNT_COUNT && !fault; i++) {
        int64_t cpu_ns = 0;
        const struct json *account = json_member(line, account_name(i));
        if (!account || (fault = read_time(account, os_columns[OS_CPU_NS].name, &cpu_ns)) ||
            (fault = read_counts(model, line, account_name(i), counts)))
            continue;
        sums_add(&model->accounts[i], counts);
        losses_note_usage(image->process, counts, false);
        unexplained_ns -= cpu_ns;
    }
    if (!fault && json_member(line, FIELD_CHILDREN) &&
        !(fault = read_counts(model, line, FIELD_CHILDREN, counts)))
        losses_note_usage(image->process, counts, true);
    if (__builtin_add_overflow(image->unexplained_ns, unexplained_ns, &image->unexplained_ns))
        image->has_inexact_threads = true;
    return fault;
}

static void read_peak_memory(struct model *model, struct image *image, const struct json *line)
{
    int64_t bytes = json_whole(line, FIELD_PEAK_RSS_BYTES, 0);
    if (bytes <= 0 || !columns_add(&model->columns, os_columns[OS_PEAK_RSS_BYTES].name))
        return;
    image->peak_rss =
        (struct count){.value = bytes,
                       .marks = json_flag(line, FIELD_PEAK_RSS_INCOMPLETE) ? MARK_INCOMPLETE : 0,
                       .present = true};
}

static void read_throttling(struct model *model, const struct json *line)
{
    int64_t throttled_ns = json_whole(line, FIELD_THROTTLED_NS, 0);
    if (throttled_ns > model->throttled_ns)
        model->throttled_ns = throttled_ns;
}

const char *read_exit(struct model *model, struct image *image, const struct json *line)
{
    int64_t time_ns = 0;
    const char *fault = read_time(line, FIELD_TIME_NS, &time_ns);
    if (!fault && image->outcome.how != ENDING_UNKNOWN)
        fault = "its program has ended before";
    if (!fault && json_member(line, FIELD_COUNTS))
        fault = read_counts(model, line, FIELD_COUNTS, &image->process_counts);
    if (!fault)
        fault = read_accounts(model, image, line);
    if (fault)
        return fault;
    read_peak_memory(model, image, line);
    read_throttling(model, line);
    image->outcome = outcome_of_line(line);
    int64_t lost_lines = json_whole(line, FIELD_LOST_LINES, 0);
    image->lost_lines = lost_lines < 0 || lost_lines > INT32_MAX ? INT32_MAX : (int32_t)lost_lines;
    model->lost_lines += image->lost_lines;
    JSON_FOR_EACH (warning, json_member(line, FIELD_WARNINGS)) {
        if (warning->kind == JSON_KIND_STRING)
            add_message(model, &model->warnings, warning->string);
    }
    model_reach(model, image, image->origin_ns + time_ns);
    NOTIFY(model, on_exit, image)
    return NULL;
}

const char *read_command(struct model *model, struct file_state *file, const struct json *line)
{
    int64_t origin_ns = 0;
    int64_t wall_ns = 0;
    const char *fault = enter_run(model, file, line, &origin_ns);
    if (fault || file->in_other_run ||
        (fault = read_time(json_member(line, FIELD_COUNTS), "wall_ns", &wall_ns)) ||
        (fault = read_counts(model, line, FIELD_COUNTS, &model->state->scratch)))
        return fault;
    struct sums *totals = &model->kernel_totals;
    if (!totals->members)
        model->command = command_of_line(model, line);
    if (!outcome_is_failure(model->outcome))
        model->outcome = outcome_of_line(line);
    sums_add(totals, &model->state->scratch);
    /* The ranks of a launch each have a line, and run side by side. */
    sums_keep_largest(totals, OS_WALL_NS);
    model->state->ranks_with_totals += json_whole(line, FIELD_RANK, NO_RANK) >= 0;
    if (json_text(line, FIELD_UNMEASURED, NULL))
        add_message(model, &model->unmeasured, json_text(line, FIELD_UNMEASURED, ""));
    read_throttling(model, line);
    int64_t end_ns = origin_ns + wall_ns;
    if (wall_ns > 0 && end_ns > model->command_end_ns)
        model->command_end_ns = end_ns;
    /* The command's own process lived until then, whether or not it could say so. */
    int64_t pid = json_whole(line, FIELD_PID, 0);
    const struct process *process = map_get(&file->processes_by_pid, &pid, sizeof(pid));
    bool was_cut_off =
        process && process->host == file->host && process->image->outcome.how == ENDING_UNKNOWN;
    model_reach(model, was_cut_off ? process->image : NULL, end_ns);
    return NULL;
}
