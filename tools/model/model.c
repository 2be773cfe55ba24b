#include "tools/model/model.h"

#include <string.h>

const char *thread_label(const struct thread *thread)
{
    return thread->has_own_name ? thread->name : thread->role;
}

bool outcome_is_failure(struct outcome outcome)
{
    return outcome.how == ENDING_SIGNAL || (outcome.how == ENDING_EXIT && outcome.code != 0);
}

bool image_may_lack_threads(const struct image *image)
{
    return image->lost_lines || image->contradicts_itself || image->outcome.how == ENDING_SANDBOX ||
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
           model->contradicting_images || model->may_lack_daemons || model_lacks_ranks(model);
}

bool model_lost_processes(const struct model *model)
{
    return model->lacks_first_program ||
           (model->losses.is_notable && model->losses.main_cause == LOST_IN_PROCESSES);
}

const struct sums *model_whole_command(const struct model *model)
{
    return model_lost_processes(model) ? &model->whole : &model->kernel_totals;
}

bool model_may_lack_any_amount(const struct model *model)
{
    return model_lacks_ranks(model) || model->lost_unseen || model->unmeasured_execs ||
           model->lost_programs.count || model->sandboxed_images ||
           (model->unsampled_images && !model->kernel_totals.members);
}

struct figure model_elapsed(const struct model *model)
{
    /* A daemon that the command left behind may write lines for as long as it likes. */
    if (model->command_end_ns > 0)
        return figure_whole(model->command_end_ns, 0);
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
    bool ended = image->outcome.how == ENDING_EXIT || image->outcome.how == ENDING_SIGNAL ||
                 image->outcome.how == ENDING_GONE;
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
