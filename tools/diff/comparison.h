/* Two sides, with their rows and regions matched. */
#ifndef THREADSTAT_COMPARISON_H
#define THREADSTAT_COMPARISON_H

#include "tools/diff/noise.h"
#include "tools/diff/side.h"
#include "tools/report/printing.h"
#include "tools/util/ranking.h"

enum { OLD, NEW, SIDES };
extern const char *const side_names[SIDES];

/* A total, a row or a region, as each side has it. One of the two may be NULL. */
struct pair {
    enum subject_kind kind;
    const char *label;
    const struct subject *subjects[SIDES];
};

struct change {
    struct summary sides[SIDES];
    struct figure difference; /* new less old; a row that one side lacks counts as zero there */
    struct figure relative;   /* missing if old is zero and new is not */
    struct figure noise;      /* half the 95% confidence interval of `difference`, given repeats */
    struct figure relative_noise;
    bool beyond_noise; /* also if there is a difference, and no repeats to judge it by */
};

struct comparison {
    const struct request *request;
    const struct side *sides[SIDES];
    struct pair *pairs; /* the total first */
    size_t pair_count;
    struct map labels;           /* those of the pairs that neither side has as they are */
    struct quantity *quantities; /* of either side; only those of --columns, if it was given */
    size_t quantity_count;
    struct findings findings; /* about how the sides fit together; each has its own warnings */
    struct speedup speedup;   /* of the elapsed time */
    char *headline;           /* or NULL: only sides whose runs took turns get a verdict */
};

/* Returns 0, or -1 after a message. Release it either way. */
int comparison_build(struct comparison *comparison, const struct request *request,
                     const struct side *old, const struct side *new);
void comparison_release(struct comparison *comparison);
/* Fills `pairs`. */
void comparison_match(struct comparison *comparison);

/* By name or heading as a user types it. Returns NULL after a message that starts with `place`. */
const struct quantity *comparison_require(const struct comparison *comparison, const char *typed,
                                          const char *place);
struct change comparison_change(const struct comparison *comparison, const struct pair *pair,
                                const struct quantity *quantity);
double comparison_unrecorded_share(const struct comparison *comparison);
bool comparison_has_repeats(const struct comparison *comparison);
bool comparison_domains_differ(const struct comparison *comparison);
/* Whether both sides have a metric of this name, but define it differently. */
bool comparison_formulas_differ(const struct comparison *comparison, const char *name);
/* "total", "command", "region", or the grouping's name. */
const char *pair_kind_name(const struct comparison *comparison, const struct pair *pair);
/* What stays the same from run to run: `worker-*` rather than `worker-0..7`. */
const char *pair_key(const struct pair *pair);

/* Of a sampled function, or else NULL. */
const char *pair_library(const struct pair *pair);

/* What the formats for people show, and how. */
bool comparison_shows_totals_of(const struct comparison *comparison, const struct pair *pair);
bool comparison_shows_total(const struct comparison *comparison, const struct quantity *quantity,
                            const struct change *change);
enum unit unit_of_quantity(const struct quantity *quantity);
/* A region's wall_ns is a sum over its threads, which grows when more threads make it faster. */
bool quantity_misleads(const struct quantity *quantity, enum subject_kind kind);
/* "higher", "lower", which side lacks the row, or "" */
const char *change_remark(const struct change *change, const struct pair *pair);
enum style change_style(const struct change *change, const struct quantity *quantity);

/* The pairs of a kind that have a quantity, largest difference first. Free `items`. */
struct ranked_pairs {
    struct ranked *items;
    size_t count;
    size_t shown_count; /* only these are in order */
    bool all_zero;      /* on both sides */
};

/* `default_top` applies without --top. */
struct ranked_pairs comparison_rank(const struct comparison *comparison, enum subject_kind kind,
                                    const struct quantity *quantity, size_t default_top);

typedef void change_visitor(void *context, const struct comparison *comparison,
                            const struct quantity *quantity, const struct pair *pair,
                            const struct change *change);
/* Every change, by kind and quantity, and then the largest first. --top applies. */
void comparison_visit(const struct comparison *comparison, change_visitor *visit, void *context);

#endif
