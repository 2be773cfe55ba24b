/*
 * A meter sums intervals of one kind in one thread, such as the calls of a function, however short
 * and frequent they are. Every interval is timed, so their number and real time are exact. The
 * counters take a hundred times as long to read, so only some intervals read them:
 *
 * - An interval that turns out long reads them at its end. No interval begins without a recent read
 *   behind it, so little has to be estimated: only what came between that read and its start.
 * - So does one that is short, but far longer than is usual for its meter, unless such intervals
 *   come too often. Then those that are read stand for the rest.
 * - Of the others, as many read them at both ends as the overhead budget allows. These samples
 *   are picked by counting, since a clock would favour those that follow a long gap. They stand for
 *   the others of about their length.
 *
 * The caller has entered the view, and passes its time as `now`. Each function that may read
 * returns the time after that, so that the read lies in no interval that starts there.
 */
#ifndef THREADSTAT_METER_H
#define THREADSTAT_METER_H

#include "preload/regions/counter_view.h"
#include "preload/regions/totals.h"

/* What the meters of one thread share. */
struct sampling {
    struct counter_view *view;
    uint64_t long_ticks;         /* an interval of this length is long */
    uint64_t tiny_ticks;         /* and one below this is tiny */
    uint64_t read_due;           /* an interval that starts from then on needs a new read */
    uint64_t unusual_due;        /* an unusual interval that ends from then on is read */
    struct meter *started;       /* a list of those that have started since the latest read */
    struct reading *latest;      /* the view at the latest read */
    uint64_t latest_ticks;       /* and its time, just after it */
    struct reading *lead_in;     /* what was lately counted between a read and a start */
    uint64_t lead_in_ticks;      /* and in how much time */
    struct reading *cost;        /* what the two reads add to an interval's counts */
    bool *is_time;               /* for each slot, whether it counts nanoseconds on a core */
    uint64_t budget_spent_until; /* the time by which all samples so far will have been earned */
    uint64_t random;
    struct reading *zero;
    struct reading *now; /* these three are scratch */
    struct reading *span;
    struct reading *part;
};

enum length { LENGTH_TINY, LENGTH_SHORT, LENGTH_UNUSUAL, LENGTH_COUNT };

/* The intervals of one length that were not read, and the samples that stand for them. */
struct unread {
    _Atomic uint64_t intervals;
    _Atomic uint64_t ticks;
    struct total samples; /* each times the number of intervals since the one before */
};

struct meter {
    struct sampling *sampling;
    uint64_t unusual_ticks; /* an interval of this length is unusual; at most `long_ticks` */
    uint64_t skips_left;    /* intervals until the next sample */
    uint64_t sample_due;    /* its latest time, in case they have become rarer */
    bool is_sample;         /* the open interval is one */
    bool is_listed;         /* in `sampling->started` */
    struct meter *next_started;
    struct unread unread[LENGTH_COUNT];
    struct totals totals; /* of the intervals that were read; `start` is a time */
    uint64_t sampled_at;
    uint64_t unread_at_sample;
};

/* As own work. Gives a zeroed meter its memory, or returns false. */
bool meter_create(struct meter *meter, struct counter_view *view);
/* In a forked child: starts from zero. An open interval stays so. */
void meter_restart(struct meter *meter);

static inline uint64_t meter_unread_intervals(const struct meter *meter)
{
    return owned_get(&meter->unread[LENGTH_TINY].intervals) +
           owned_get(&meter->unread[LENGTH_SHORT].intervals) +
           owned_get(&meter->unread[LENGTH_UNUSUAL].intervals);
}

/* The `_quickly` functions use no vector register. They return false if the slow one is needed. */
static inline bool meter_start_quickly(struct meter *meter, uint64_t now)
{
    struct sampling *sampling = meter->sampling;
    if (now >= sampling->read_due || !meter->skips_left || now >= meter->sample_due)
        return false;
    if (!meter->is_listed) {
        meter->is_listed = true;
        meter->next_started = sampling->started;
        sampling->started = meter;
    }
    meter->skips_left--;
    meter->is_sample = false;
    owned_set(&meter->totals.start, now);
    return true;
}

static inline enum length meter_length_of(const struct meter *meter, uint64_t ticks)
{
    if (ticks < meter->sampling->tiny_ticks)
        return LENGTH_TINY;
    return ticks < meter->unusual_ticks ? LENGTH_SHORT : LENGTH_UNUSUAL;
}

static inline void meter_add_unread(struct meter *meter, uint64_t ticks)
{
    struct unread *unread = &meter->unread[meter_length_of(meter, ticks)];
    owned_add(&unread->intervals, 1);
    owned_add(&unread->ticks, ticks);
}

static inline bool meter_stops_unread(const struct meter *meter, uint64_t now)
{
    const struct sampling *sampling = meter->sampling;
    uint64_t ticks = now - owned_get(&meter->totals.start);
    return !meter->is_sample && !sampling->view->paused &&
           (ticks < meter->unusual_ticks ||
            (ticks < sampling->long_ticks && now < sampling->unusual_due));
}

static inline bool meter_stop_quickly(struct meter *meter, uint64_t now)
{
    if (!meter_stops_unread(meter, now))
        return false;
    uint64_t ticks = now - owned_get(&meter->totals.start);
    owned_set(&meter->totals.start, 0);
    meter_add_unread(meter, ticks);
    return true;
}

uint64_t meter_start_slowly(struct meter *meter, uint64_t now);
/* An interval that ends in the warm-up, or lay wholly in a pause, is left out. */
uint64_t meter_stop_slowly(struct meter *meter, uint64_t now);

static inline uint64_t meter_start(struct meter *meter, uint64_t now)
{
    return meter_start_quickly(meter, now) ? now : meter_start_slowly(meter, now);
}

static inline uint64_t meter_stop(struct meter *meter, uint64_t now)
{
    return meter_stop_quickly(meter, now) ? now : meter_stop_slowly(meter, now);
}

/*
 * For a wait whose end the thread learns of only later. It ended at `end`, and the rest of the time
 * until `now` goes to `after`, which is closed. A waiting thread spins first and sleeps later, so
 * the wait has the first claim on what was counted.
 */
uint64_t meter_stop_late(struct meter *meter, uint64_t end, struct meter *after, uint64_t now);

/* A meter's sums, estimates included. The caller provides `counts`. */
struct meter_sum {
    uint64_t intervals;
    uint64_t unread_intervals;
    bool is_open; /* the last of the intervals is */
    struct reading *counts;
};

/*
 * From any thread, under the state lock; changes nothing. An open interval counts until `now`, or
 * until `end` if that is earlier. What came after `end` is added to `after`, if that is not NULL.
 */
void meter_add_up(const struct meter *meter, struct view_moment now, uint64_t end,
                  struct meter_sum *sum, struct reading *after);

#endif
