/* Include tools/report/printing.h instead. */
#include "tools/report/printing.h"
