#include "preload/calls/feature.h"

struct feature calls_feature;
