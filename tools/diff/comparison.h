/* Two measurements side by side, for the formats to print. */
#ifndef THREADSTAT_COMPARISON_H
#define THREADSTAT_COMPARISON_H

#include "tools/output/parts.h"
#include "tools/report/request.h"
#include "tools/util/ranking.h"

enum { OLD, NEW, SIDES };
extern const char *const side_names[SIDES];

struct side {
    int64_t delay_ns;
    struct catalog catalog;
    struct repeats repeats;
    char *command, *domain; /* or NULL */
};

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

/* One --fail-if. */
struct gate {
    const char *text;
    char *quantity_name;
    char *row_name; /* NULL for the total */
    bool on_fall;
    double limit; /* a fraction, negative for a fall */
    /* After gate_judge. */
    const struct pair *pair;
    const struct quantity *quantity;
    struct change change;
    bool failed;
    char *verdict;
};

/* Set `request` and the gates, and zero the rest. */
struct comparison {
    const struct request *request;
    struct gate *gates;
    size_t gate_count;

    struct side sides[SIDES];
    struct pair *pairs; /* the total first */
    size_t pair_count;
    struct quantity *quantities; /* of either side; only those of --columns, if it was given */
    size_t quantity_count;
    struct findings findings;
};

/* `runs` choose as for catalog_choose. Returns 0, or -1 after a message. Release it either way. */
int comparison_build(struct comparison *comparison, const char *const paths[SIDES],
                     const char *const runs[SIDES]);
void comparison_release(struct comparison *comparison);
/* By name or heading as a user types it. Returns NULL after a message that starts with `place`. */
const struct quantity *comparison_require(const struct comparison *comparison, const char *typed,
                                          const char *place);
struct change comparison_change(const struct comparison *comparison, const struct pair *pair,
                                const struct quantity *quantity);
double comparison_unrecorded_share(const struct comparison *comparison);
bool comparison_domains_differ(const struct comparison *comparison);
/* Whether both sides have a metric of this name, but define it differently. */
bool comparison_formulas_differ(const struct comparison *comparison, const char *name);
/* "total", "command", "region", or the grouping's name. */
const char *pair_kind_name(const struct comparison *comparison, const struct pair *pair);

/* What the formats for people show, and how. */
bool comparison_shows_totals_of(const struct comparison *comparison, const struct pair *pair);
bool comparison_shows_total(const struct comparison *comparison, const struct quantity *quantity,
                            const struct change *change);
/* "higher", "lower", "only in old", "only in new" or "" */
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

/* Fills `pairs`. */
void comparison_match(struct comparison *comparison);

/* Each returns false after a message. */
bool gate_parse(struct gate *gate, const char *text);
bool gate_judge(struct gate *gate, const struct comparison *comparison);
void gate_release(struct gate *gate);

void diff_print_table(const struct comparison *comparison, FILE *stream);
void diff_print_json(const struct comparison *comparison, FILE *stream);
void diff_print_html(const struct comparison *comparison, FILE *page);
void diff_print_csv(const struct comparison *comparison, FILE *stream);

#endif
