/* Naming a code address by its file, so that the command can find the symbol after the run. */
#ifndef THREADSTAT_MODULES_H
#define THREADSTAT_MODULES_H

#include <stdint.h>

#include "base/text.h"
#include "record/format.h"

/* Call outside the state lock, while the code is still loaded. Leaves errno alone. The place's
 * strings live for good. */
struct code_place modules_locate(const void *address);

#endif
