/* To be deleted once the table of features includes counter_view.h. */
#include "preload/regions/counter_view.h"
