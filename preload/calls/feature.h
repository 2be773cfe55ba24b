/* Calls into libraries, in the life of a process and a thread. */
#ifndef THREADSTAT_CALLS_FEATURE_H
#define THREADSTAT_CALLS_FEATURE_H

#include "preload/lifecycle/features.h"

extern struct feature calls_feature;

#endif
