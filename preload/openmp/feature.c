#include "preload/openmp/feature.h"

struct feature openmp_feature;
