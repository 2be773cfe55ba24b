/* To be deleted once regions call `tally_add_region`. */
#ifndef THREADSTAT_REGION_TABLE_H
#define THREADSTAT_REGION_TABLE_H

#include "record/tally.h"

#define tally_regions(tally) (tally)
#define region_table_add(tally, plan, share) tally_add_region(tally, share)

#endif
