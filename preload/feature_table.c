/* Every feature of the shim. The lifecycle knows them only through this table. */
#include "preload/api/feature.h"
#include "preload/calls/feature.h"
#include "preload/lifecycle/features.h"
#include "preload/openmp/feature.h"
#include "preload/regions/counter_view.h"
#include "preload/samples/sample_signal.h"
#include "preload/samples/sampler.h"
#include "preload/samples/samples.h"

struct feature *const feature_table[] = {
    &sample_signal_feature, &sampler_feature, &samples_feature, &regions_feature,
    &api_feature,           &openmp_feature,  &calls_feature,   NULL,
};
