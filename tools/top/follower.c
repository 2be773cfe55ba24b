#include "tools/top/follower.h"

#include <stdlib.h>

#include "base/system.h"
#include "record/fields.h"
#include "tools/util/cli.h"

/* How late a sample may be written. */
static const int64_t GRACE_NS = 250 * (int64_t)NS_PER_MS;

/* After a failed exec, the shim changes in place the lines that had ended the program. */
static void take_line(void *context, const struct image *image, const struct json *line)
{
    struct follower *follower = context;
    enum line_type type = line_type_named(json_text(line, FIELD_TYPE, ""));
    if (image && image->outcome.how == ENDING_EXEC && (type == LINE_THREAD || type == LINE_SAMPLE))
        follower->is_outdated = true;
    if (strcmp(json_text(line, FIELD_TYPE, ""), "undo") == 0)
        follower->is_outdated = true;
    recent_take_line(&follower->activity.recent, line);
}

void follower_start(struct follower *follower, const struct request *request, const char *run,
                    const char *directory)
{
    struct model *model = follower->model = request_new_model(request);
    model->run = run;
    follower->activity.model = model;
    model_observe(model, (struct observer){.context = &follower->activity,
                                           .on_reading = activity_take_reading});
    model_observe(model, (struct observer){.context = follower, .on_line = take_line});
    follower->request = request;
    follower->reader = (struct reader){
        .on_line = model_add_line, .context = model, .quiet = true, .following = true};
    follower->directory = directory;
    follower->prefix = must_format("%s.", run);
}

int follower_adopt(struct follower *follower, const struct run_entry *run)
{
    follower->run = run;
    model_adopt(follower->model, run);
    for (size_t i = 0; i < run->path_count; i++) {
        if (reader_add(&follower->reader, run->paths[i], "") != 0)
            return -1;
    }
    return 0;
}

static bool has_ended(const struct model *model)
{
    /* A server that has detached itself writes on after its command's end. */
    struct figure command_ns = sums_value(&model->kernel_totals, OS_WALL_NS);
    if (command_ns.present && !model->rank_count && model->end_ns - GRACE_NS <= command_ns.integer)
        return true;
    for (size_t i = model->process_count; i-- > 0;) {
        const struct image *image = model->processes[i]->image;
        enum ending_kind how = image->outcome.how;
        if (how == ENDING_UNKNOWN ||
            (how == ENDING_EXEC && !image->process->parent && !image->goes_on_as_other))
            return false;
    }
    return model->process_count > 0;
}

/*
 * The writers' clocks need not agree with ours, so the newest line sets the time. Only the lines
 * that were there before we came are dated by the calendar.
 */
static void set_clock(struct follower *follower, bool is_first, int64_t previous_end_ns)
{
    const struct model *model = follower->model;
    int64_t clock = (int64_t)clock_ns(CLOCK_MONOTONIC);
    int64_t by_calendar_ns = (int64_t)clock_ns(CLOCK_REALTIME) - model->start_unix_ns;
    if (is_first && model->start_unix_ns && by_calendar_ns > model->end_ns)
        follower->clock_offset_ns = by_calendar_ns - clock;
    else if (is_first || model->end_ns > previous_end_ns)
        follower->clock_offset_ns = model->end_ns - clock;
    follower->now_ns = follower->has_ended ? model->end_ns : clock + follower->clock_offset_ns;
}

static int read_more(struct follower *follower)
{
    struct model *model = follower->model;
    bool is_first = !follower->reader.bytes_read;
    int64_t previous_end_ns = model->end_ns;
    if ((follower->directory &&
         reader_add(&follower->reader, follower->directory, follower->prefix) != 0) ||
        reader_read(&follower->reader) != 0)
        return -1;
    model->damaged_lines = follower->reader.damaged_lines;
    follower->has_ended = has_ended(model);
    set_clock(follower, is_first, previous_end_ns);
    return 0;
}

int follower_read(struct follower *follower)
{
    bool is_first = !follower->reader.bytes_read;
    int status = read_more(follower);
    if (status == 0 && follower->is_outdated && !is_first) {
        struct follower old = *follower;
        const char *run_id = follower->model->run;
        follower_release(follower);
        *follower = (struct follower){0};
        follower_start(follower, old.request, run_id, old.directory);
        status = old.run && follower_adopt(follower, old.run) != 0 ? -1 : read_more(follower);
    }
    follower->is_outdated = false;
    return status;
}

int64_t follower_first_span_ns(const struct follower *follower)
{
    const struct model *model = follower->model;
    /* Ranks take their samples at different times, and a very short span says little. */
    if (model->rank_count || model->end_ns < GRACE_NS / 2 || !follower->activity.period_ns ||
        model->images[0]->interval_ns <= 0)
        return 0;
    return model->end_ns < follower->activity.period_ns ? model->end_ns
                                                        : follower->activity.period_ns;
}

int64_t follower_period(const struct follower *follower)
{
    const struct model *model = follower->model;
    int64_t period_ns = follower->activity.period_ns;
    if (!period_ns)
        return -1;
    if (follower->has_ended)
        return follower->now_ns / period_ns;
    /* Each rank takes its samples at times of its own. */
    int64_t lag_ns = GRACE_NS + (model->rank_count ? model->images[0]->interval_ns : 0);
    return follower->now_ns < lag_ns ? -1 : (follower->now_ns - lag_ns) / period_ns - 1;
}

void follower_release(struct follower *follower)
{
    activity_release(&follower->activity);
    reader_release(&follower->reader);
    model_free(follower->model);
    free(follower->prefix);
}
