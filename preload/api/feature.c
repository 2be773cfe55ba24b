#include "preload/api/feature.h"

struct feature api_feature;
