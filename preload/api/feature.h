/* The API in the life of a thread. */
#ifndef THREADSTAT_API_FEATURE_H
#define THREADSTAT_API_FEATURE_H

#include "preload/lifecycle/features.h"

extern struct feature api_feature;

#endif
