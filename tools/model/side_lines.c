/*
 * The `waits` and `profile` lines. The watcher writes them about threads that it may not count
 * itself, so they are kept by host, pid and tid until that thread's own line comes.
 */
#include "tools/model/state.h"

#include <stdlib.h>

#include "record/fields.h"
#include "record/profile.h"
#include "record/waits.h"
#include "tools/util/cli.h"

struct side_key {
    const char *host;
    int64_t pid, tid;
};

struct function_samples {
    const char *name, *library;
    int64_t samples, count;
};

struct side_line {
    int64_t unix_ns; /* of its first poll or sample */
    enum line_type type;
    double polls[OS_WAIT_COUNT];
    struct function_samples *functions;
    size_t function_count;
    bool user_only, lacks_samples;
};

/* Those of one tid, which may have belonged to several threads in turn. */
struct side_lines {
    struct side_key key;
    struct side_line *lines;
    size_t count;
    size_t first; /* those before it have gone to earlier threads */
    /* The sum of the polls of the lines from `first` to `polled`, so that a sample costs little. */
    size_t polled;
    double polls[OS_WAIT_COUNT];
};

static void free_side_lines(void *value)
{
    struct side_lines *kept = value;
    for (size_t i = 0; i < kept->count; i++)
        free(kept->lines[i].functions);
    free(kept->lines);
    free(kept);
}

static const char *intern(struct model *model, const char *string)
{
    return map_intern(&model->state->strings, string);
}

static void read_polls(const struct json *line, struct side_line *side)
{
    JSON_FOR_EACH (polls, json_member(line, FIELD_WAITS_POLLS)) {
        int column = os_column_find_optional(polls->key);
        if (polls->kind == JSON_KIND_INTEGER && polls->integer > 0)
            side->polls[(os_column_is_wait(column) ? column : OS_WAIT_OTHER_NS) - OS_FIRST_WAIT] +=
                (double)polls->integer;
    }
}

static void read_functions(struct model *model, const struct json *line, struct side_line *side)
{
    if (!model->profile_event)
        model->profile_event =
            intern(model, json_text(line, FIELD_PROFILE_EVENT, os_columns[OS_CPU_NS].name));
    int64_t lost = json_whole(line, FIELD_PROFILE_LOST, 0);
    side->lacks_samples = lost > 0;
    side->user_only = json_flag(line, FIELD_PROFILE_USER_ONLY);
    model->lost_samples += lost > 0 ? (uint64_t)lost : 0;
    JSON_FOR_EACH (entry, json_member(line, FIELD_PROFILE_FUNCTIONS)) {
        const char *library = json_text(entry, FIELD_PROFILE_LIBRARY, "[unknown]");
        struct function_samples function = {
            intern(model, json_text(entry, FIELD_NAME, library)), intern(model, library),
            json_whole(entry, FIELD_PROFILE_SAMPLES, 0), json_whole(entry, FIELD_PROFILE_COUNT, 0)};
        if (function.samples >= 0 && function.count >= 0)
            *APPEND(side->functions, side->function_count) = function;
    }
}

const char *read_side_line(struct model *model, enum line_type type, const struct json *line)
{
    if (!model->run || strcmp(json_text(line, FIELD_RUN, ""), model->run) != 0)
        return NULL;
    struct side_key key = {intern(model, json_text(line, FIELD_HOST, "?")),
                           json_whole(line, FIELD_PID, -1), json_whole(line, FIELD_TID, -1)};
    struct side_line side = {.unix_ns = json_whole(line, FIELD_WAITS_UNIX_NS, 0), .type = type};
    if (key.pid < 0 || key.tid < 0 || side.unix_ns < 0)
        return "it has no pid, tid or time";
    if (type == LINE_WAITS)
        read_polls(line, &side);
    else
        read_functions(model, line, &side);
    void **slot = map_slot(&model->state->side_lines, &key, sizeof(key));
    if (!*slot)
        *slot = must_allocate(1, sizeof(struct side_lines));
    struct side_lines *kept = *slot;
    kept->key = key;
    *APPEND(kept->lines, kept->count) = side;
    /* Lines of the two types are each written in order, but not among each other. */
    for (size_t i = kept->count - 1; i > kept->polled && kept->lines[i - 1].unix_ns > side.unix_ns;
         i--) {
        kept->lines[i] = kept->lines[i - 1];
        kept->lines[i - 1] = side;
    }
    return NULL;
}

/* Those of the thread's tid, or NULL. It moves `polled` behind the lines from before `end_ns`. */
static struct side_lines *lines_until(struct model *model, const struct thread *thread,
                                      int64_t end_ns)
{
    const struct process *process = thread->image->process;
    struct side_key key = {process->host, process->pid, thread->tid};
    struct side_lines *kept = map_get(&model->state->side_lines, &key, sizeof(key));
    for (; kept && kept->polled < kept->count; kept->polled++) {
        const struct side_line *side = &kept->lines[kept->polled];
        if (side->unix_ns - model->start_unix_ns > end_ns)
            break;
        for (size_t i = 0; i < OS_WAIT_COUNT; i++)
            kept->polls[i] += side->polls[i];
    }
    return kept;
}

/* Whether the run asked for the split, and the watcher could supply it. */
static bool has_wait_columns(const struct columns *columns)
{
    for (size_t i = 0; i < OS_WAIT_COUNT; i++) {
        const struct column *column = columns->optional[OS_FIRST_WAIT + i];
        if (column && column->source)
            return true;
    }
    return false;
}

static struct count blocked_time(const struct columns *columns, const struct counts *counts)
{
    const struct column *column = columns->optional[OS_BLOCKED_NS];
    if (column)
        return counts_get(counts, column->index);
    struct count wall = counts_get(counts, OS_WALL_NS);
    struct count cpu = counts_get(counts, OS_CPU_NS);
    struct count queued = counts_get(counts, OS_RUN_QUEUE_NS);
    double rest_ns = (double)wall.value - (double)cpu.value - (double)queued.value;
    return (struct count){.value =
                              rest_ns > 0 && rest_ns <= (double)wall.value ? (int64_t)rest_ns : 0,
                          .present = wall.present && cpu.present && queued.present};
}

static void split_blocked_time(const struct columns *columns, struct count blocked,
                               const double polls[OS_WAIT_COUNT], double all_polls,
                               struct counts *counts)
{
    /* Each column is the difference of two running sums, so that they add up to the last digit. */
    double polls_so_far = 0;
    int64_t given_ns = 0;
    for (size_t i = 0; i < OS_WAIT_COUNT; i++) {
        polls_so_far += polls[i];
        int64_t due_ns = (int64_t)((long double)blocked.value * (polls_so_far / all_polls));
        const struct column *column = columns->optional[OS_FIRST_WAIT + i];
        if (column)
            *counts_at(counts, column->index) =
                (struct count){.value = due_ns - given_ns,
                               .marks = blocked.marks | MARK_ESTIMATED,
                               .present = true};
        given_ns = due_ns;
    }
}

void side_lines_add_waits(struct model *model, struct thread *thread)
{
    static const double only_other[OS_WAIT_COUNT] = {[OS_WAIT_OTHER_NS - OS_FIRST_WAIT] = 1};
    struct columns *columns = &model->columns;
    struct counts *counts = &model->state->scratch;
    if (!has_wait_columns(columns))
        return;
    const struct side_lines *kept = lines_until(model, thread, thread->end_ns);
    struct count blocked = blocked_time(columns, counts);
    double all_polls = 0;
    for (size_t i = 0; kept && i < OS_WAIT_COUNT; i++)
        all_polls += kept->polls[i];
    if (blocked.present && kept && all_polls > 0) {
        split_blocked_time(columns, blocked, kept->polls, all_polls, counts);
    } else if (blocked.present && blocked.value <= counts_get(counts, OS_WALL_NS).value / 50) {
        /* No poll is likely to meet a thread that hardly blocks, and none is needed. */
        split_blocked_time(columns, blocked, only_other, 1, counts);
    } else if (!thread->incomplete) {
        const char *reason = "too few polls found them blocked";
        for (size_t i = 0; i < OS_WAIT_COUNT; i++) {
            if (columns->optional[OS_FIRST_WAIT + i])
                columns_add_reason(columns, columns->optional[OS_FIRST_WAIT + i], reason);
        }
    }
    thread->counts = *counts;
}

static void keep_function(struct model *model, const struct thread *thread,
                          struct function_samples function, unsigned marks)
{
    struct part part = {.breakdown = BREAKDOWN_PROFILE,
                        .kind = "profile",
                        .label = function.name,
                        .library = function.library,
                        .calls = function.samples};
    *counts_at(&part.counts, model->profile_column->index) =
        (struct count){.value = function.count, .marks = (uint8_t)marks, .present = true};
    parts_keep(model, thread->image, thread->tid, part);
}

/* The functions of a thread add up to its exact count, if it has one. */
static void keep_profile(struct model *model, const struct thread *thread,
                         const struct side_line *lines, size_t count)
{
    double sampled = 0;
    bool user_only = false;
    unsigned marks = MARK_ESTIMATED;
    for (size_t line = 0; line < count; line++) {
        const struct side_line *side = &lines[line];
        for (size_t i = 0; i < side->function_count; i++)
            sampled += (double)side->functions[i].count;
        user_only = user_only || side->user_only;
        marks |= side->lacks_samples ? MARK_INCOMPLETE : 0;
    }
    struct count whole = counts_get(&thread->counts, model->profile_column->index);
    bool is_exact = whole.present && whole.value >= 0 && !thread->incomplete;
    double scale = is_exact && sampled > (double)whole.value ? (double)whole.value / sampled : 1;
    int64_t given = 0;
    for (size_t line = 0; line < count; line++) {
        const struct side_line *side = &lines[line];
        for (size_t i = 0; i < side->function_count; i++) {
            struct function_samples function = side->functions[i];
            function.count = (int64_t)((long double)function.count * scale);
            given = add_saturating(given, function.count);
            keep_function(model, thread, function, marks);
        }
    }
    if (!is_exact || whole.value <= given)
        return;
    bool is_kernel = user_only && scale == 1 && !(marks & MARK_INCOMPLETE);
    const char *rest = intern(model, is_kernel ? "[kernel]" : "[not sampled]");
    keep_function(model, thread, (struct function_samples){rest, rest, 0, whole.value - given},
                  MARK_ESTIMATED);
}

void side_lines_end_thread(struct model *model, const struct thread *thread, bool is_last)
{
    if (model->profile_event && !model->profile_column)
        model->profile_column = columns_add(&model->columns, model->profile_event);
    struct side_lines *kept = lines_until(model, thread, is_last ? INT64_MAX : thread->end_ns);
    if (model->profile_column && !model->window.set)
        keep_profile(model, thread, kept ? kept->lines + kept->first : NULL,
                     kept ? kept->polled - kept->first : 0);
    if (kept && kept->polled == kept->count) {
        struct side_key key = kept->key;
        free_side_lines(map_take(&model->state->side_lines, &key, sizeof(key)));
    } else if (kept) {
        *kept = (struct side_lines){.key = kept->key,
                                    .lines = kept->lines,
                                    .count = kept->count,
                                    .first = kept->polled,
                                    .polled = kept->polled};
    }
}

/* The threads of a killed program have no lines of their own, but their samples are still good. */
void side_lines_finish(struct model *model)
{
    struct map unfinished = {0};
    for (size_t i = 0; i < model->process_count; i++) {
        const struct process *process = model->processes[i];
        struct side_key key = {process->host, process->pid, 0};
        if (process->image->outcome.how == ENDING_UNKNOWN)
            *map_slot(&unfinished, &key, sizeof(key)) = process->image;
    }
    for (struct map_entry *entry = model->state->side_lines.head, *next; entry; entry = next) {
        next = map_entry_next(entry);
        const struct side_lines *kept = map_entry_value(entry);
        struct side_key key = {kept->key.host, kept->key.pid, 0};
        struct thread lost = {.image = map_get(&unfinished, &key, sizeof(key)),
                              .tid = kept->key.tid};
        if (lost.image)
            side_lines_end_thread(model, &lost, true);
    }
    map_clear(&unfinished, NULL);
    side_lines_release(model);
}

void side_lines_release(struct model *model)
{
    map_clear(&model->state->side_lines, free_side_lines);
}
