/* Checking the threads' lines against the kernel's totals, to learn what they lack. */
#include "tools/model/state.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/system.h"

/* The columns that the accounts and the kernel's totals have. */
static const enum os_column accounted[] = {OS_CPU_NS, OS_MINOR_FAULTS, OS_MAJOR_FAULTS,
                                           OS_VOLUNTARY_SWITCHES, OS_INVOLUNTARY_SWITCHES};

static const double NOTABLE_SHARE = 0.1;

/* How a loss is judged in one column. */
struct yardstick {
    enum os_column column;
    double least; /* that is notable */
    /* What the loader, libc and the kernel normally use, which is not the program's own work. */
    double to_start_program, to_end_program, for_each_thread;
};

static const struct yardstick by_cpu = {OS_CPU_NS, 20.0 * NS_PER_MS, 3.0 * NS_PER_MS, NS_PER_MS,
                                        0.1 * NS_PER_MS};
static const struct yardstick by_faults = {OS_MINOR_FAULTS, 2000, 2000, 50, 10};

void losses_note_thread(struct model *model, struct image *image, const struct thread *thread)
{
    struct count cpu = counts_get(&thread->counts, OS_CPU_NS);
    sums_add(&model->state->all_threads, &thread->counts);
    if (!cpu.present || thread->incomplete ||
        __builtin_sub_overflow(image->unexplained_ns, cpu.value, &image->unexplained_ns))
        image->has_inexact_threads = true;
}

static void find_contradictions(struct model *model)
{
    for (size_t i = 0; i < model->image_count; i++) {
        struct image *image = model->images[i];
        if (image->total_cpu_ns <= 0 || image->has_inexact_threads || image->lost_lines ||
            model->damaged_lines)
            continue;
        /* Threads that still run are read a moment before the total is. */
        double slack_ns = 5.0 * NS_PER_MS + (double)image->total_cpu_ns / 50;
        image->contradicts_itself = fabs((double)image->unexplained_ns) > slack_ns;
        model->contradicting_images += image->contradicts_itself;
    }
}

static double amount(const struct sums *sums, enum os_column column)
{
    return sums_value(sums, column).number;
}

static double recorded(const struct model *model, enum os_column column)
{
    double sum = amount(&model->state->all_threads, column);
    for (size_t i = 0; i < ACCOUNT_COUNT; i++)
        sum += amount(&model->accounts[i], column);
    return sum;
}

/* What processes used that left no lines, as far as those who waited for them can tell. */
static double in_lost_processes(const struct model *model, enum os_column column)
{
    return fmax(amount(&model->kernel_totals, column) - recorded(model, column),
                amount(&model->state->lost_children, column));
}

static void add_up_whole(struct model *model)
{
    if (model->kernel_totals.members) {
        sums_merge(&model->whole, &model->kernel_totals);
        return;
    }
    if (!model->accounts[ACCOUNT_STARTUP].members)
        return;
    struct counts counts = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(accounted); i++) {
        enum os_column column = accounted[i];
        struct figure threads = sums_value(&model->state->all_threads, column);
        double sum = threads.number + amount(&model->accounts[ACCOUNT_STARTUP], column) +
                     amount(&model->accounts[ACCOUNT_UNATTRIBUTED], column) +
                     in_lost_processes(model, column);
        if (threads.present && fabs(sum) < 0x1p62)
            *counts_at(&counts, column) = (struct count){
                .value = (int64_t)sum, .marks = (uint8_t)threads.marks, .present = true};
    }
    sums_add(&model->whole, &counts);
    model->whole.marks = model_has_gaps(model) ? MARK_INCOMPLETE : 0;
    free(counts.items);
}

static struct losses measure_losses(const struct model *model, const struct yardstick *yardstick,
                                    double *lost)
{
    enum os_column column = yardstick->column;
    double programs = (double)model->image_count;
    double threads = (double)(model->state->all_threads.members + model->summed_threads);
    const double causes[] = {[LOST_IN_PROCESSES] = in_lost_processes(model, column) -
                                                   programs * yardstick->to_end_program,
                             [LOST_IN_THREADS] =
                                 amount(&model->accounts[ACCOUNT_UNATTRIBUTED], column) -
                                 threads * yardstick->for_each_thread,
                             [LOST_AT_STARTUP] = amount(&model->accounts[ACCOUNT_STARTUP], column) -
                                                 programs * yardstick->to_start_program};
    const double in_full[] = {
        [LOST_IN_PROCESSES] = in_lost_processes(model, column),
        [LOST_IN_THREADS] = amount(&model->accounts[ACCOUNT_UNATTRIBUTED], column),
        [LOST_AT_STARTUP] = amount(&model->accounts[ACCOUNT_STARTUP], column)};
    double whole = recorded(model, column) + in_lost_processes(model, column);
    struct losses losses = {0};
    double beyond_normal = 0;
    *lost = 0;
    for (enum loss_cause cause = 0; cause < ARRAY_LENGTH(causes); cause++) {
        beyond_normal += fmax(causes[cause], 0);
        *lost += causes[cause] > 0 ? in_full[cause] : 0;
        if (causes[cause] > causes[losses.main_cause])
            losses.main_cause = cause;
    }
    losses.is_notable = beyond_normal > yardstick->least && beyond_normal > NOTABLE_SHARE * whole;
    losses.share = *lost / whole;
    return losses;
}

void losses_find(struct model *model)
{
    find_contradictions(model);
    add_up_whole(model);
    double cpu_ns = 0;
    double faults = 0;
    struct losses of_cpu = measure_losses(model, &by_cpu, &cpu_ns);
    struct losses of_faults = measure_losses(model, &by_faults, &faults);
    /* Without a thread's count, what seems lost may be in that thread. */
    bool knows_faults =
        !(sums_value(&model->state->all_threads, OS_MINOR_FAULTS).marks & MARK_PARTIAL) &&
        sums_value(&model->state->all_threads, OS_MINOR_FAULTS).present;
    if (of_cpu.is_notable) {
        model->losses = of_cpu;
    } else if (of_faults.is_notable && knows_faults) {
        model->losses = of_faults;
        model->losses.faults = faults;
    }
    model->losses.cpu_ns = model->losses.is_notable ? cpu_ns : 0;
}
