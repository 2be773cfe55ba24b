#include "tools/report/identity.h"

#include "tools/view/mpi.h"

static void add_text(struct identity *identity, const char *name, const char *text)
{
    identity->fields[identity->count++] = (struct identity_field){.name = name, .text = text};
}

static void add_value(struct identity *identity, const char *name, struct figure value)
{
    identity->fields[identity->count++] = (struct identity_field){.name = name, .number = value};
}

static void add_number(struct identity *identity, const char *name, int64_t number, bool known)
{
    add_value(identity, name, known ? figure_whole(number, 0) : (struct figure){0});
}

static void add_rank(struct identity *identity, const struct process *process, int64_t rank)
{
    add_number(identity, "rank", rank, rank != NO_RANK);
    add_text(identity, "host", process->host);
}

static void add_cpus(struct identity *identity, const struct place *place)
{
    add_text(identity, "cpus", place->cpus);
    add_number(identity, "last_cpu", place->last_cpu, place->has_last_cpu);
    add_number(identity, "node", place->node, place->has_node);
}

static void add_rank_time(struct identity *identity, const struct row *rank)
{
    struct rank_time time = rank->group ? rank_time(rank) : (struct rank_time){0};
    add_value(identity, "compute_ns", time.compute_ns);
    add_value(identity, "mpi_share", time.mpi_share);
}

static void add_process(struct identity *identity, const struct model *model,
                        const struct image *image)
{
    const struct command_text *command = image_command(model, image);
    const struct process *process = image->process;
    add_number(identity, "pid", process->pid, true);
    add_number(identity, "ppid", process->ppid, process->ppid != 0);
    add_rank(identity, process, process->rank);
    add_text(identity, "program", image->program);
    add_text(identity, "collector", image->is_from_outside ? "outside" : "inside");
    add_text(identity, "command", command->words);
    add_text(identity, "file", command->file);
    add_text(identity, "how", ending_name(image->outcome.how));
    add_number(identity, "status", image->outcome.code, image->outcome.how == ENDING_EXIT);
    add_number(identity, "signal", image->outcome.code, image->outcome.how == ENDING_SIGNAL);
}

static void add_part(struct identity *identity, enum grouping by, const struct part_totals *part)
{
    if (by == BY_FUNCTION)
        add_text(identity, "library", part->library);
    if (by == BY_REGION)
        add_text(identity, "kind", part->kind);
    add_number(identity, grouping_breakdown(by) == BREAKDOWN_PROFILE ? "samples" : "calls",
               part->calls, true);
    if (by != BY_REGION)
        return;
    add_value(identity, "wait_ns", sums_value(&part->wait, OS_WALL_NS));
    add_value(identity, "saving_ns", part->saving_ns);
    add_value(identity, "elapsed_ns", part->elapsed_ns);
}

void identity_of_row(const struct model *model, enum grouping by, const struct row *row,
                     struct identity *identity)
{
    static struct process no_process;
    static struct part_totals no_part;
    static const struct image no_image = {.process = &no_process};
    static const struct row no_row = {.image = &no_image, .part = &no_part};
    row = row ? row : &no_row;
    identity->count = 0;
    add_text(identity, "name", row->label);
    if (by == BY_THREAD || by == BY_NAME)
        add_text(identity, "role", row->key);
    if (by == BY_THREAD) {
        add_number(identity, "tid", row->tid, true);
        add_number(identity, "pid", row->image->process->pid, true);
        add_text(identity, "program", row->image->program);
    }
    if (by == BY_THREAD || by == BY_RANK)
        add_rank(identity, row->image->process,
                 by == BY_RANK ? row->image->rank : row->image->process->rank);
    if (by == BY_PROCESS)
        add_process(identity, model, row->image);
    if (grouping_breakdown(by))
        add_part(identity, by, row->part);
    add_number(identity, "threads", (int64_t)row->threads, true);
    if (!grouping_breakdown(by)) {
        add_number(identity, "start_ns", row->start_ns, true);
        add_number(identity, "end_ns", row->end_ns, true);
    }
    if (by == BY_RANK)
        add_rank_time(identity, row);
    if (by == BY_THREAD || by == BY_RANK)
        add_cpus(identity, &row->place);
}
