/*
 * One run, built line by line. It keeps processes and unfinished threads; finished threads and
 * their parts only pass through, to the observers. All times are nanoseconds since the run's
 * start.
 */
#ifndef THREADSTAT_MODEL_H
#define THREADSTAT_MODEL_H

#include "record/format.h"
#include "tools/model/columns.h"
#include "tools/model/command_line.h"
#include "tools/reader/catalog.h"
#include "tools/symbols/symbols.h"

enum { NO_RANK = -1 };

struct outcome {
    enum ending_kind how;
    int64_t code; /* the exit status or the signal */
};

/* The OS columns that the accounts and the kernel's totals have. */
enum { ACCOUNTED_COUNT = 5 };

struct process {
    uint32_t index; /* a parent's is lower than its children's */
    bool has_called_exec;
    bool is_first; /* the user or the launcher started it */
    int64_t pid, ppid, rank;
    const char *host;
    const struct process *parent; /* or NULL */
    struct image *image;          /* the latest */
    int64_t start_ns;
    /* What its own lines say that it used, and what the kernel says of the children it waited for.
     */
    double used[ACCOUNTED_COUNT], children_used[ACCOUNTED_COUNT];
};

/* One program that a process ran. */
struct image {
    uint32_t index;
    int32_t lost_lines;
    int64_t rank; /* a launcher's child has none until its exec */
    struct process *process;
    const char *program;
    const char *main_name;  /* which threads inherit */
    struct line_place line; /* for image_command: commands would be most of the memory */
    uint64_t command_hash;
    int64_t start_ns, end_ns;
    int64_t origin_ns; /* what its lines' times are measured from */
    int64_t loaded_unix_ns;
    int64_t interval_ns;
    struct outcome outcome;
    uint32_t file_hash; /* of the file that the command works on; 0 if there is none */
    bool main_thread_seen;
    bool is_from_outside;    /* the watcher counted it, not the shim */
    bool goes_on_as_other;   /* the watcher counted what it went on to, under another pid */
    bool contradicts_itself; /* its threads do not add up to the total in its exit line */
    const char *title;       /* that the process gave itself, or NULL */
    struct count peak_rss;
    int64_t total_cpu_ns;         /* as its exit line has it, or 0 */
    int64_t unexplained_ns;       /* that total, less its accounts and its threads */
    bool has_inexact_threads;     /* so `unexplained_ns` means nothing */
    struct counts process_counts; /* of the COLUMN_PROCESS_EVENT columns */
};

struct command_text {
    char words[COMMAND_LINE_SIZE]; /* quoted as for a shell, and cut to fit */
    const char *file;              /* that it works on, or NULL */
};

/* The ways in which a thread's work is broken down into labelled parts. */
enum breakdown {
    BREAKDOWN_NONE,
    BREAKDOWN_REGION,  /* marked regions, OpenMP regions and named functions, which may nest */
    BREAKDOWN_MPI,     /* calls of MPI functions */
    BREAKDOWN_PROFILE, /* sampled functions, each with its library */
};

/* One piece of one thread's work. Its texts live as long as the model; equal ones share an address.
 */
struct part {
    enum breakdown breakdown;
    const char *kind; /* as the record has it, such as "user" or "openmp" */
    const char *label;
    const char *library;  /* of a sampled function, or NULL */
    const char *function; /* that holds an OpenMP region, or NULL */
    int line;
    bool is_openmp;
    bool unclosed;
    int64_t calls; /* for a sampled function, its samples */
    struct counts counts;
    struct counts wait; /* at an OpenMP region's barriers */
};

/* Where a thread could run, and where it last did. Zeroed if nothing is known. */
struct place {
    const char *cpus; /* such as "0-3,8"; equal lists share an address */
    int16_t last_cpu, node;
    bool has_last_cpu, has_node;
};

/* Valid only during the call that passes it, but for `image`. */
struct thread {
    const struct image *image;
    int64_t tid;
    int64_t creator; /* or 0 */
    uint64_t serial; /* from 1; the same in a thread's samples and at its end */
    const char *name;
    const char *role;    /* `GC Thread#*`, else its start routine, else its program */
    const char *routine; /* or NULL */
    bool has_own_name;
    bool incomplete; /* it has not ended, as far as the record knows */
    /* If not 0, this is no single thread but the sum of so many of one role. */
    uint32_t summed_threads;
    struct place place;
    int64_t mpi_setup_ns; /* in MPI_Init and MPI_Finalize */
    int64_t start_ns, end_ns;
    int64_t interval_ns; /* between rounds of samples at that time, or 0 */
    struct counts counts;
    /* In order of breakdown and library. A reading has none, and neither has a window. */
    const struct part *parts;
    size_t part_count;
};

/* Any of the functions may be NULL. */
struct observer {
    void *context;
    /* Each line of the run. `image` is NULL for the lines that name their run themselves. */
    void (*on_line)(void *context, const struct image *image, const struct json *line);
    /* Each sample and last line as written, whatever the window. Unread columns are missing. */
    void (*on_reading)(void *context, const struct thread *thread);
    /* Each thread once: at its end or in model_finish. Counts are those inside the window. */
    void (*on_thread)(void *context, const struct thread *thread);
    /* In model_finish, a thread that left parts but no line of its own, and so has no counts. */
    void (*on_lost_thread)(void *context, const struct thread *thread);
    void (*on_exit)(void *context, const struct image *image);
};

struct window {
    bool set;
    int64_t from_ns, to_ns; /* `to_ns` may be INT64_MAX */
};

enum { MAX_MESSAGES = 8 };

/* The first few distinct ones. */
struct messages {
    const char *items[MAX_MESSAGES];
    size_t count;
    bool more;
};

/* The program's work that is in no row. */
struct losses {
    bool is_notable; /* if not, the rest is 0 */
    double share;    /* of all the CPU time, or else of all the page faults */
    double faults;   /* 0 unless only they are notable */
    double cpu_ns;
    enum loss_cause { LOST_IN_PROCESSES, LOST_IN_THREADS, LOST_AT_STARTUP } main_cause;
};

struct model {
    /* Set these before the first line. Without `run`, the first run that appears is taken. */
    const char *run;
    int64_t start_unix_ns;
    struct window window;
    bool quiet; /* about damaged lines */

    struct columns columns;
    struct process **processes;
    size_t process_count;
    struct image **images;
    size_t image_count;
    size_t watched_images; /* counted from outside */
    size_t host_count, rank_count;
    bool has_bound_threads;              /* not all threads may use the same CPUs */
    int64_t launch_size;                 /* the number of ranks that were started, or 0 */
    const char *command;                 /* NULL until a line gives it */
    const char *domain;                  /* or NULL */
    const char *profile_event;           /* what the run's profile sampled, or NULL */
    const struct column *profile_column; /* that event's, once a thread has ended */
    int64_t delay_ns;
    int64_t end_ns;
    struct outcome outcome; /* the command's, or that of the first process that failed or ended */
    struct sums accounts[ACCOUNT_COUNT];
    struct sums kernel_totals; /* of the command lines; wall_ns is the longest, not a sum */
    int64_t command_end_ns;    /* of the last of those, or 0 */
    int64_t throttled_ns;      /* the most that any command or program was held back by a quota */
    struct messages unmeasured, warnings, lost_programs;
    uint64_t summed_threads; /* that have no line of their own */
    uint64_t late_threads;   /* whose events were counted only from when they were noticed */
    uint64_t cut_threads;    /* whose counts are as of the watcher's last look */
    uint64_t lost_samples;   /* of the profile */
    uint64_t sample_count;
    uint64_t damaged_lines;
    /* Known after model_finish. */
    size_t unfinished_images, unfinished_threads;
    size_t named_execs;       /* those of the next that are among `lost_programs` */
    size_t unmeasured_execs;  /* processes that went on to a program that left no line */
    bool lacks_first_program; /* that was the first process, and nothing tells what it used */
    size_t unsampled_images;  /* unfinished, and without samples that would keep their counts */
    size_t sandboxed_images, contradicting_images;
    struct sums whole; /* all that the program is known to have used, whether in rows or not */
    struct losses losses;
    size_t threads_across_edge; /* of the window, with no sample near it */
    int64_t lost_lines;
    /* A program was lost with all that it starts, and no figure of the kernel's covers daemons. */
    bool may_lack_daemons;
    bool was_rotated; /* which also sets the next */
    bool lost_unseen; /* a marker beside a file says that it lacks whole processes */

    struct symbols symbols;
    struct model_state *state;
};

struct model *model_new(void);
void model_free(struct model *model);
void model_observe(struct model *model, struct observer observer);

/* A reader's `on_line`, with the model as its context. */
const char *model_add_line(void *model, const struct input_file *file, const struct json *line);
/* After the last line: passes the unfinished threads to the observers. */
void model_finish(struct model *model);
/* Takes the run's name, start and saved function names, for a caller that reads it itself. */
void model_adopt(struct model *model, const struct run_entry *run);
/* Reads a whole run, and finishes. Returns 0, or -1 after a message. */
int model_load(struct model *model, const struct run_entry *run);
/* Stores the names of functions beside the run's files, where model_load finds them. */
void model_save_symbols(const struct model *model, const struct run_entry *run);

/* Reads it from the record again, after model_load. Valid until the next call. */
const struct command_text *image_command(const struct model *model, const struct image *image);
/* Its own name, or else its role. */
const char *thread_label(const struct thread *thread);
/* Whether threads of this program may have left no line at all. */
bool image_may_lack_threads(const struct image *image);
bool model_lacks_ranks(const struct model *model);
/* Whether the sum of all threads may lack something that no thread's own marks tell of. */
bool model_has_gaps(const struct model *model);
/* Whether notable work was done by processes or programs that left no lines. */
bool model_lost_processes(const struct model *model);
/* The kernel's totals for the command, or what stands in for them if processes were lost. */
const struct sums *model_whole_command(const struct model *model);
/* Whether some work may be lost, and nothing tells how much. */
bool model_may_lack_any_amount(const struct model *model);
/* Real time from the start of the run to the command's end, or else to the last line. */
struct figure model_elapsed(const struct model *model);
struct figure process_elapsed(const struct process *process);
bool outcome_is_failure(struct outcome outcome);
/* "exit 0", "signal 9 (Killed)", "exec" or "unfinished" */
void outcome_describe(struct text *text, struct outcome outcome);

#endif
