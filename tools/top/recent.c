#include "tools/top/recent.h"

#include <stdlib.h>

#include "record/fields.h"
#include "record/file.h"
#include "record/profile.h"
#include "record/waits.h"
#include "tools/util/cli.h"

struct key {
    int64_t pid, tid;
    char host[HOST_NAME_SIZE + 7]; /* which leaves no padding */
};

static struct key key_of(const char *host, int64_t pid, int64_t tid)
{
    struct key key = {.pid = pid, .tid = tid};
    memcpy(key.host, host, strnlen(host, sizeof(key.host)));
    return key;
}

static void take_waits(struct recent_work *work, const struct json *line)
{
    double all = 0;
    for (size_t i = 0; i < OS_WAIT_COUNT; i++) {
        int64_t polls =
            json_whole(json_member(line, FIELD_WAITS_POLLS), os_columns[OS_FIRST_WAIT + i].name, 0);
        all += work->wait_shares[i] = polls > 0 ? (double)polls : 0;
    }
    work->has_waits = all > 0;
    for (size_t i = 0; work->has_waits && i < OS_WAIT_COUNT; i++)
        work->wait_shares[i] /= all;
}

static void take_profile(struct recent *recent, struct recent_work *work, const struct json *line)
{
    int64_t most = 0;
    const char *name = NULL;
    JSON_FOR_EACH (entry, json_member(line, FIELD_PROFILE_FUNCTIONS)) {
        int64_t samples = json_whole(entry, FIELD_PROFILE_SAMPLES, 0);
        if (samples > most)
            name = json_text(entry, FIELD_NAME, json_text(entry, FIELD_PROFILE_LIBRARY, NULL));
        most = samples > most ? samples : most;
    }
    work->function = name ? map_intern(&recent->strings, name) : NULL;
}

void recent_take_line(struct recent *recent, const struct json *line)
{
    enum line_type type = line_type_named(json_text(line, FIELD_TYPE, ""));
    if (type != LINE_WAITS && type != LINE_PROFILE)
        return;
    struct key key = key_of(json_text(line, FIELD_HOST, ""), json_whole(line, FIELD_PID, 0),
                            json_whole(line, FIELD_TID, 0));
    void **slot = map_slot(&recent->by_thread, &key, sizeof(key));
    if (!*slot)
        *slot = must_allocate(1, sizeof(struct recent_work));
    if (type == LINE_WAITS)
        take_waits(*slot, line);
    else
        take_profile(recent, *slot, line);
}

const struct recent_work *recent_find(const struct recent *recent, const struct process *process,
                                      int64_t tid)
{
    struct key key = key_of(process->host, process->pid, tid);
    return map_get(&recent->by_thread, &key, sizeof(key));
}

void recent_forget(struct recent *recent, const struct process *process, int64_t tid)
{
    struct key key = key_of(process->host, process->pid, tid);
    free(map_take(&recent->by_thread, &key, sizeof(key)));
}

void recent_release(struct recent *recent)
{
    map_clear(&recent->by_thread, free);
    map_clear(&recent->strings, NULL);
}
