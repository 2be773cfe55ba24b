#include "tools/watcher/features.h"

#include <stdlib.h>

#include "base/array.h"
#include "tools/util/cli.h"
#include "tools/watcher/profile.h"
#include "tools/watcher/waits.h"

static const struct watch_feature *const features[] = {&waits_feature, &profile_feature};

enum { FEATURE_COUNT = ARRAY_LENGTH(features) };

void watch_features_start(struct watch *watch)
{
    watch->feature_states = must_allocate(FEATURE_COUNT, sizeof(void *));
    for (size_t i = 0; i < FEATURE_COUNT; i++)
        watch->feature_states[i] = features[i]->start(watch);
}

void watch_features_cover(struct watch *watch, pid_t pid, pid_t tid)
{
    for (size_t i = 0; i < FEATURE_COUNT; i++) {
        if (watch->feature_states[i] && features[i]->cover)
            features[i]->cover(watch->feature_states[i], pid, tid);
    }
}

uint64_t watch_features_work(struct watch *watch, uint64_t now_ns)
{
    uint64_t due_ns = NEVER;
    for (size_t i = 0; i < FEATURE_COUNT; i++) {
        if (watch->feature_states[i] && features[i]->work)
            due_ns = earlier(due_ns, features[i]->work(watch->feature_states[i], now_ns));
    }
    return due_ns;
}

void watch_features_end_thread(struct watch *watch, struct watched_thread *thread)
{
    for (size_t i = 0; i < FEATURE_COUNT; i++) {
        if (watch->feature_states[i] && features[i]->end_thread)
            features[i]->end_thread(watch->feature_states[i], thread);
    }
}

void watch_features_finish(struct watch *watch)
{
    for (size_t i = 0; i < FEATURE_COUNT; i++) {
        if (watch->feature_states[i] && features[i]->finish)
            features[i]->finish(watch->feature_states[i]);
    }
    free(watch->feature_states);
}
