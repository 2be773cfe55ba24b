/* What the counts say, and what they lack, in plain sentences. */
#ifndef THREADSTAT_FINDINGS_H
#define THREADSTAT_FINDINGS_H

#include "tools/view/view.h"

/* How many rows of a view should be in order, so that findings name the largest first. */
enum { VIEW_TOP_FOR_FINDINGS = 10 };

enum finding_level {
    FINDING_INSIGHT, /* about the program */
    FINDING_WARNING, /* counts are absent, estimated or incomplete */
    FINDING_NOTE,    /* about what is shown */
};
extern const char *const finding_level_names[FINDING_NOTE + 1];

/* Starts the kind of a note that suggests what to measure next. */
#define HINT_PREFIX "try_"

struct finding {
    enum finding_level level;
    const char *kind; /* stable, such as "dominant_thread" */
    char *text;       /* holds users' text as it is */
};

/* Zero-initialise to start. */
struct findings {
    struct finding *items;
    size_t count;
    const struct column **cited; /* the columns that hold their evidence */
    size_t cited_count;
    bool cites_cpus;                  /* so does the list of CPUs that a thread may use */
    bool cites_range[GROUPING_COUNT]; /* so do the min and the max of these rows */
};

void findings_add(struct findings *findings, enum finding_level level, const char *kind,
                  const char *format, ...) __attribute__((format(printf, 4, 5)));
/* Makes the table show the column, however little room there is. */
void findings_cite(struct findings *findings, const struct column *column);
bool findings_cite_column(const struct findings *findings, const struct column *column);
bool findings_have(const struct findings *findings, const char *kind);
/* Only those about the counts, from a finished view of threads and one BY_REGION. */
void findings_add_warnings(struct findings *findings, const struct view *threads,
                           const struct view *regions);
void findings_release(struct findings *findings);

#endif
