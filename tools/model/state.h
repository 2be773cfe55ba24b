/* What the model's own files share. */
#ifndef THREADSTAT_MODEL_STATE_H
#define THREADSTAT_MODEL_STATE_H

#include "tools/model/model.h"

struct file_state {
    struct map images_by_key;
    struct map processes_by_pid;
    const char *host;
    bool in_other_run; /* by its latest process line */
};

/* A program that was about to start without the shim. The exec may yet have failed. */
struct lost_start {
    const struct image *starter;
    int64_t pid, time_ns;
    const char *message;
    bool out_of_reach; /* all the programs that it starts are lost too */
};

struct model_state {
    struct observer *observers;
    size_t observer_count;
    bool wants_readings;
    struct file_state *files;
    size_t file_count;
    struct reader reader;   /* model_load's */
    struct line_place line; /* the one that is being read */
    struct command_text command;
    const struct image *command_owner;
    struct arena images; /* and processes */
    size_t ranks_with_totals;
    struct map strings, hosts, ranks;
    struct map live_threads;  /* those with samples and no last line yet */
    struct map waiting_parts; /* until their thread's line comes */
    struct map side_lines;    /* likewise */
    bool has_read_side_lines; /* in a pass of their own */
    struct lost_start *lost_starts;
    size_t lost_start_count;
    struct sums all_threads; /* whatever the window */
    struct counts scratch;
    struct image other_run; /* stands for every process that is not of this run */
    uint64_t last_serial;
    const char *this_host;
    const char *latest_cpus;
};

#define NOTIFY(model, event, ...)                                           \
    for (size_t each = 0; each < (model)->state->observer_count; each++) {  \
        const struct observer *observer = &(model)->state->observers[each]; \
        if (observer->event)                                                \
            observer->event(observer->context, __VA_ARGS__);                \
    }

/* Each reader of a line or field returns NULL, or what is wrong with it. */

/* Leaves `*ns` as it is if the field is absent. Sums of a few such times cannot overflow. */
const char *read_time(const struct json *line, const char *key, int64_t *ns);
/* Fills `counts` from the object under `key`, and the line's `estimated` and `missing`. */
const char *read_counts(struct model *model, const struct json *line, const char *key,
                        struct counts *counts);
/* Keeps a copy, unless it is one too many or is there already. */
void add_message(struct model *model, struct messages *messages, const char *message);
void model_reach(struct model *model, struct image *image, int64_t time_ns);

const char *read_process(struct model *model, struct file_state *file, const struct json *line);
const char *read_command(struct model *model, struct file_state *file, const struct json *line);
/* The program that a line belongs to. One is made up if its process line was lost. */
struct image *image_of_line(struct model *model, struct file_state *file, const struct json *line);
const char *read_exit(struct model *model, struct image *image, const struct json *line);

const char *read_thread(struct model *model, struct image *image, const struct json *line);
const char *read_sample(struct model *model, struct image *image, const struct json *line);
void threads_finish(struct model *model);
void threads_release(struct model *model);
struct symbol symbol_of_line(struct model *model, const struct image *image,
                             const struct json *line, bool is_region);

const char *read_region(struct model *model, struct image *image, const struct json *line);
/* Takes over the part's counts. */
void parts_keep(struct model *model, const struct image *image, int64_t tid, struct part part);
/* Hands the thread to the observers, with the parts that waited for it. */
void parts_pass_with(struct model *model, struct thread *thread);
void parts_finish(struct model *model);
void parts_release(struct model *model);

/* What the watcher learns about a thread from outside: its waits and its profile. */
const char *read_side_line(struct model *model, enum line_type type, const struct json *line);
/* Splits the thread's blocked time by the polls up to its end. It writes to `thread->counts`. */
void side_lines_add_waits(struct model *model, struct thread *thread);
/* At the thread's end: gives its sampled functions to parts_keep, and forgets its lines. */
void side_lines_end_thread(struct model *model, const struct thread *thread, bool is_last);
void side_lines_finish(struct model *model);
void side_lines_release(struct model *model);

/* Counts a thread towards the run's sums, before any window is applied. */
void losses_note_thread(struct model *model, struct image *image, const struct thread *thread);
/* The same for an account, or with `of_children` for the children that the program waited for. */
void losses_note_usage(struct process *process, const struct counts *counts, bool of_children);
const char *read_unmeasured(struct model *model, struct image *image, const struct json *line);
/* Fills `lost_programs`, `whole`, `losses` and `contradicting_images`. */
void losses_find(struct model *model);

#endif
