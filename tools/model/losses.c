/* Checking the threads' lines against the kernel's totals, to learn what they lack. */
#include "tools/model/state.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/system.h"
#include "record/fields.h"
#include "tools/util/cli.h"

/* Places in the arrays of ACCOUNTED_COUNT. */
enum { CPU_TIME, PAGE_FAULTS };
static const enum os_column accounted[ACCOUNTED_COUNT] = {[CPU_TIME] = OS_CPU_NS,
                                                          [PAGE_FAULTS] = OS_MINOR_FAULTS,
                                                          OS_MAJOR_FAULTS,
                                                          OS_VOLUNTARY_SWITCHES,
                                                          OS_INVOLUNTARY_SWITCHES};

static const double NOTABLE_SHARE = 0.1;

/* The watcher notices a start or an end up to about this much later than the shim would. */
#define NOTICE_NS (100 * (int64_t)NS_PER_MS)

/* How a loss is judged in one column. */
struct limits {
    size_t place;
    double least; /* that is notable */
    /* What the loader, libc and the kernel normally use, which is not the program's own work. */
    double to_start_program, to_end_program, for_each_thread;
};

static const struct limits cpu_limits = {CPU_TIME, 20.0 * NS_PER_MS, 3.0 * NS_PER_MS, NS_PER_MS,
                                         0.1 * NS_PER_MS};
static const struct limits fault_limits = {PAGE_FAULTS, 2000, 2000, 50, 10};

void losses_note_usage(struct process *process, const struct counts *counts, bool of_children)
{
    double *sums = of_children ? process->children_used : process->used;
    for (size_t i = 0; i < ACCOUNTED_COUNT; i++)
        sums[i] += (double)counts_get(counts, accounted[i]).value;
}

void losses_note_thread(struct model *model, struct image *image, const struct thread *thread)
{
    struct count cpu = counts_get(&thread->counts, OS_CPU_NS);
    sums_add(&model->state->all_threads, &thread->counts);
    losses_note_usage(image->process, &thread->counts, false);
    if (!cpu.present || cpu.marks || thread->incomplete ||
        __builtin_sub_overflow(image->unexplained_ns, cpu.value, &image->unexplained_ns))
        image->has_inexact_threads = true;
}

const char *read_unmeasured(struct model *model, struct image *image, const struct json *line)
{
    struct model_state *state = model->state;
    int64_t time_ns = 0;
    const char *fault = read_time(line, FIELD_TIME_NS, &time_ns);
    if (fault)
        return fault;
    char *message = must_format("%s %s", json_text(line, FIELD_PROGRAM, "a program"),
                                json_text(line, FIELD_REASON, "lost the shim"));
    *APPEND(state->lost_starts, state->lost_start_count) = (struct lost_start){
        image, json_whole(line, FIELD_CHILD, 0), image->origin_ns + time_ns,
        map_intern(&state->strings, message), json_flag(line, FIELD_OUT_OF_REACH)};
    free(message);
    return NULL;
}

struct process_key {
    const char *host;
    int64_t pid;
};

/* A start is no loss if its exec failed, or if the watcher counted the program. */
static void name_lost_programs(struct model *model)
{
    const struct model_state *state = model->state;
    struct map watched = {0};
    for (size_t i = 0; state->lost_start_count && i < model->image_count; i++) {
        struct image *image = model->images[i];
        struct process_key key = {image->process->host, image->process->pid};
        if (image->is_from_outside)
            *map_slot(&watched, &key, sizeof(key)) = image;
    }
    for (size_t i = 0; i < state->lost_start_count; i++) {
        const struct lost_start *start = &state->lost_starts[i];
        const struct process *process = start->starter->process;
        struct process_key key = {process->host, start->pid};
        const struct image *cover = map_get(&watched, &key, sizeof(key));
        bool is_in_place = start->pid == process->pid;
        bool has_left =
            start->starter == process->image && process->image->outcome.how == ENDING_EXEC;
        if ((cover && cover->end_ns + NOTICE_NS >= start->time_ns) || (is_in_place && !has_left))
            continue;
        add_message(model, &model->lost_programs, start->message);
        model->named_execs += is_in_place;
        model->may_lack_daemons = model->may_lack_daemons || start->out_of_reach;
    }
    map_clear(&watched, NULL);
}

static void find_contradictions(struct model *model)
{
    for (size_t i = 0; i < model->image_count; i++) {
        struct image *image = model->images[i];
        if (image->total_cpu_ns <= 0 || image->has_inexact_threads || image->lost_lines ||
            model->damaged_lines || model->lost_unseen)
            continue;
        /* Threads that still run are read a moment before the total is. */
        double slack_ns = 5.0 * NS_PER_MS + (double)image->total_cpu_ns / 50;
        image->contradicts_itself = fabs((double)image->unexplained_ns) > slack_ns;
        model->contradicting_images += image->contradicts_itself;
    }
}

/*
 * What the kernel charged a process for its children, less what those children recorded. A process
 * with no recorded parent may be the child of a lost one, and so explains some of that.
 */
static double in_lost_children(const struct model *model, size_t place)
{
    double *unexplained = must_allocate(model->process_count, sizeof(double));
    double lost = 0;
    for (size_t i = model->process_count; i-- > 0;) {
        const struct process *process = model->processes[i];
        const struct process *parent = process->parent;
        /* A process that was killed or counted from outside has no figure for its children. */
        double with_children =
            process->used[place] + fmax(process->children_used[place], -unexplained[i]);
        lost += fmax(unexplained[i] + process->children_used[place], 0);
        if (!parent && !process->is_first)
            lost -= with_children;
        else if (parent && process->image->end_ns <= parent->image->end_ns + NOTICE_NS)
            unexplained[parent->index] -= with_children;
    }
    free(unexplained);
    return fmax(lost, 0);
}

static double amount(const struct sums *sums, size_t place)
{
    return sums_value(sums, accounted[place]).number;
}

static double recorded(const struct model *model, size_t place)
{
    double sum = amount(&model->state->all_threads, place);
    for (size_t i = 0; i < ACCOUNT_COUNT; i++)
        sum += amount(&model->accounts[i], place);
    return sum;
}

/* What processes used that left no lines, as far as those who waited for them can tell. */
static double in_lost_processes(const struct model *model, size_t place)
{
    return fmax(amount(&model->kernel_totals, place) - recorded(model, place),
                in_lost_children(model, place));
}

static void add_up_whole(struct model *model)
{
    if (model->kernel_totals.members) {
        sums_merge(&model->whole, &model->kernel_totals);
        model->whole.marks |= model->may_lack_daemons ? MARK_INCOMPLETE : 0;
        return;
    }
    if (!model->accounts[ACCOUNT_STARTUP].members)
        return;
    struct counts counts = {0};
    for (size_t i = 0; i < ACCOUNTED_COUNT; i++) {
        struct figure threads = sums_value(&model->state->all_threads, accounted[i]);
        double sum = threads.number + amount(&model->accounts[ACCOUNT_STARTUP], i) +
                     amount(&model->accounts[ACCOUNT_UNATTRIBUTED], i) +
                     in_lost_processes(model, i);
        if (threads.present && fabs(sum) < 0x1p62)
            *counts_at(&counts, accounted[i]) = (struct count){
                .value = (int64_t)sum, .marks = (uint8_t)threads.marks, .present = true};
    }
    sums_add(&model->whole, &counts);
    model->whole.marks = model_has_gaps(model) || model->lacks_first_program ? MARK_INCOMPLETE : 0;
    free(counts.items);
}

struct loss {
    bool is_notable;
    double amount, share;
    enum loss_cause main_cause;
};

static struct loss measure_loss(const struct model *model, const struct limits *limits)
{
    size_t place = limits->place;
    double programs = (double)model->image_count;
    double threads = (double)(model->state->all_threads.members + model->summed_threads);
    const double in_no_row[] = {
        [LOST_IN_PROCESSES] = in_lost_processes(model, place),
        [LOST_IN_THREADS] = amount(&model->accounts[ACCOUNT_UNATTRIBUTED], place),
        [LOST_AT_STARTUP] = amount(&model->accounts[ACCOUNT_STARTUP], place)};
    const double normal[] = {[LOST_IN_PROCESSES] = programs * limits->to_end_program,
                             [LOST_IN_THREADS] = threads * limits->for_each_thread,
                             [LOST_AT_STARTUP] = programs * limits->to_start_program};
    struct loss loss = {0};
    double beyond_normal = 0;
    for (enum loss_cause cause = 0; cause < ARRAY_LENGTH(normal); cause++) {
        double excess = in_no_row[cause] - normal[cause];
        beyond_normal += fmax(excess, 0);
        loss.amount += excess > 0 ? in_no_row[cause] : 0;
        if (excess > in_no_row[loss.main_cause] - normal[loss.main_cause])
            loss.main_cause = cause;
    }
    double whole = recorded(model, place) + in_no_row[LOST_IN_PROCESSES];
    loss.is_notable = beyond_normal > limits->least && beyond_normal > NOTABLE_SHARE * whole;
    loss.share = loss.amount / whole;
    return loss;
}

void losses_find(struct model *model)
{
    name_lost_programs(model);
    find_contradictions(model);
    add_up_whole(model);
    struct loss cpu = measure_loss(model, &cpu_limits);
    struct loss faults = measure_loss(model, &fault_limits);
    /* If a thread has no count of its faults, those that seem lost may be its own. */
    struct figure known_faults = sums_value(&model->state->all_threads, OS_MINOR_FAULTS);
    if (cpu.is_notable)
        model->losses = (struct losses){true, cpu.share, 0, cpu.amount, cpu.main_cause};
    else if (faults.is_notable && known_faults.present && !known_faults.marks)
        model->losses =
            (struct losses){true, faults.share, faults.amount, cpu.amount, faults.main_cause};
}
