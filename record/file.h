/* The record's file for one run on this host. The shim calls all of this under its state lock. */
#ifndef THREADSTAT_RECORD_FILE_H
#define THREADSTAT_RECORD_FILE_H

#include <limits.h>

#include "base/keeper.h"
#include "base/text.h"

enum { HOST_NAME_SIZE = 65 };
#define RECORD_EXTENSION ".jsonl"
#define RECORD_LOSS_EXTENSION ".lost"

void record_host_name(char name[HOST_NAME_SIZE]);

/* An errno that no write of ours gives. */
enum { RECORD_FULL = -EOVERFLOW };

enum record_fate { RECORD_INTACT, RECORD_DELETED, RECORD_ROTATED };

struct record_file {
    const char *directory; /* NULL keeps nothing */
    char name[NAME_MAX + 1];
    /* Only for appending, so that a process that gives up its privileges cannot read through it. */
    struct descriptor descriptor;
    atomic_uint_least64_t inode;
    atomic_uint_least64_t bytes_written;
    atomic_uint_least64_t lost_lines;
    atomic_int error; /* the last one, as a negative errno */
    atomic_bool torn;
    enum record_fate fate; /* as `record_file_check_fate` found */

    uint64_t max_size;                  /* or 0; the caller sets it after `record_file_init` */
    atomic_uint_least64_t known_size;   /* other processes may have added to it since */
    atomic_uint_least64_t size_read_at; /* the value of `bytes_written` */
    uint64_t sampled_ns, sample_gap_ns; /* for record/room.h */
};

/* Nothing is created until the first line. All below is async-signal-safe. */
void record_file_init(struct record_file *file, const char *directory, const char *run_id,
                      const char *host);
/*
 * Appends whole lines in one write. Returns 0, or -errno and counts them as lost; RECORD_FULL once
 * the file has reached `max_size`.
 */
int record_file_append(struct record_file *file, const struct text *lines);
/* For the last line of a thread or a program that the file already knows: ignores `max_size`. */
int record_file_append_closing(struct record_file *file, const struct text *lines);
/* For a child of vfork: it takes no lock, and changes nothing in memory. */
void record_file_append_from_child(const struct record_file *file, const struct text *lines);
/*
 * Says that the file lacks whole processes. The marker is an empty file beside it, which no size
 * limit forbids.
 */
void record_file_mark_lost(const struct record_file *file);
/* After a program's last line: leaves that marker if its lines are not where a reader looks. */
void record_file_check_fate(struct record_file *file);
void record_file_close(struct record_file *file);

static inline bool record_file_is_full(const struct record_file *file)
{
    return file->max_size && file->known_size >= file->max_size;
}

/* Whether a program that this process starts now could not open the file. */
bool record_file_is_out_of_reach(const struct record_file *file);

uint64_t record_file_size(struct record_file *file);

/* Gets the head of a line. It may change the first field, and says whether it did. */
typedef bool line_visitor(void *context, char *head);
/*
 * Visits each line from byte `*offset` on, and moves that to where to go on. Uses `scratch`.
 * Returns false if the file cannot be opened again, as after setuid or chroot.
 */
bool record_file_visit(struct record_file *file, uint64_t *offset, struct text *scratch,
                       line_visitor *visit, void *context);

#endif
