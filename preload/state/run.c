#include "preload/state/run.h"

struct run run;
struct arena run_memory;
