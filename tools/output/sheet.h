/* Tables on the command's pages. */
#ifndef THREADSTAT_OUTPUT_SHEET_H
#define THREADSTAT_OUTPUT_SHEET_H

#include "record/table.h"
#include "tools/output/words.h"

#endif
