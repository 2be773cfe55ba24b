/* The parts of the output that `report` and `diff` share. */
#ifndef THREADSTAT_PRINTING_H
#define THREADSTAT_PRINTING_H

#include "tools/findings/findings.h"
#include "tools/output/json_writer.h"
#include "tools/output/words.h"
#include "tools/view/repeats.h"

void findings_print(const struct findings *findings, const struct page *page);
/* To stderr, all but the insights and the hints: for a format that has no place for them. */
void findings_warn(const struct findings *findings);
void write_findings(struct json_writer *out, const struct findings *findings);

/* As members of the open object. */
void write_summary(struct json_writer *out, const struct summary *summary);
/* Whether a table shows the quantity unasked: it is not always zero, and is no sum of lifetimes. */
bool quantity_is_usual(const struct quantity *quantity, const struct summary *summary);

#endif
