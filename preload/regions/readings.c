#include "preload/regions/readings.h"

struct reading *readings_new(struct arena *arena)
{
    struct reading *reading = arena_alloc(arena, reading_size(&run.plan));
    if (reading)
        readings_clear(reading);
    return reading;
}

void readings_copy(struct reading *to, const struct reading *from)
{
    memcpy(to, from, reading_size(&run.plan));
}

void readings_clear(struct reading *reading)
{
    memset(reading, 0, reading_size(&run.plan));
}

void readings_span(struct reading *span, const struct reading *later, const struct reading *earlier)
{
    readings_add_span(span, NULL, later, earlier);
}

struct value readings_value(const struct reading *reading, size_t column)
{
    /* The two clocks are not read at the same instant. */
    if (column == OS_WALL_NS && reading->slots[OS_WALL_NS] < reading->slots[OS_CPU_NS])
        column = OS_CPU_NS;
    return reading_value(&run.plan, reading, column);
}
