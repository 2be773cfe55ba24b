/* OpenMP's regions in the life of a thread. */
#ifndef THREADSTAT_OPENMP_FEATURE_H
#define THREADSTAT_OPENMP_FEATURE_H

#include "preload/lifecycle/features.h"

extern struct feature openmp_feature;

#endif
