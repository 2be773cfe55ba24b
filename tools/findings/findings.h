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

struct finding {
    enum finding_level level;
    const char *kind; /* stable, such as "dominant_thread" */
    char *text;       /* holds users' text as it is */
};

/* Zero-initialise to start. */
struct findings {
    struct finding *items;
    size_t count;
};

void findings_add(struct findings *findings, enum finding_level level, const char *kind,
                  const char *format, ...) __attribute__((format(printf, 4, 5)));
/* From finished views BY_NAME, BY_RANK and BY_REGION. */
void findings_add_insights(struct findings *findings, const struct view *roles,
                           const struct view *ranks, const struct view *regions);
/* From a finished view of threads, however grouped, and one BY_REGION. */
void findings_add_warnings(struct findings *findings, const struct view *threads,
                           const struct view *regions);
void findings_release(struct findings *findings);

#endif
