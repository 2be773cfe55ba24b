/* An experiment as JSON. */
#include "tools/diff/formats.h"

enum { DIFF_FORMAT = 1 };

static void write_significance(struct json_writer *out, struct figure noise, bool beyond_noise)
{
    if (noise.present)
        write_boolean(out, "significant", beyond_noise);
    else
        write_string(out, "significant", NULL);
}

static void write_change(void *out, const struct comparison *comparison,
                         const struct quantity *quantity, const struct pair *pair,
                         const struct change *change)
{
    write_object(out, NULL);
    write_string(out, "kind", pair_kind_name(comparison, pair));
    write_string(out, "name", pair_key(pair));
    if (pair_library(pair))
        write_string(out, "library", pair_library(pair));
    write_string(out, "quantity", quantity->name);
    for (size_t side = 0; side < SIDES; side++) {
        write_object(out, side_names[side]);
        write_summary(out, &change->sides[side]);
        write_end(out);
    }
    write_value(out, "difference", change->difference);
    write_value(out, "change", change->relative);
    write_value(out, "noise", change->relative_noise);
    write_significance(out, change->noise, change->beyond_noise);
    write_marks(out, "marks", change->difference.marks);
    write_end(out);
}

static void write_side(struct json_writer *out, const char *name, const struct side *side)
{
    write_object(out, name);
    write_string(out, "record", side->is_temporary ? NULL : side->catalog.place);
    write_string(out, "command", side->command);
    if (side->value)
        write_string(out, "value", side->value);
    write_array(out, "runs");
    for (size_t i = 0; i < side->catalog.chosen_count; i++)
        write_string(out, NULL, side->catalog.chosen[i]->id);
    write_end(out);
    write_end(out);
}

static void write_speedup(struct json_writer *out, const struct speedup *speedup)
{
    write_value(out, "speedup", speedup->factor);
    write_value(out, "noise", speedup->noise);
    write_significance(out, speedup->noise, speedup->beyond_noise);
}

static void write_comparison(struct json_writer *out, const struct comparison *comparison)
{
    for (size_t side = 0; side < SIDES; side++)
        write_side(out, side_names[side], comparison->sides[side]);
    if (comparison->headline) {
        write_object(out, "headline");
        write_string(out, "text", comparison->headline);
        write_speedup(out, &comparison->speedup);
        write_end(out);
    } else {
        write_string(out, "headline", NULL);
    }
    write_array(out, "changes");
    comparison_visit(comparison, write_change, out);
    write_end(out);
}

static void write_point(void *out, const struct scaling *scaling, const struct scaling_row *row,
                        size_t value)
{
    const struct scaling_point *point = &row->points[value];
    write_object(out, NULL);
    write_string(out, "command", scaling->command);
    write_string(out, "variable", scaling->variable->name);
    write_string(out, "value", scaling->variable->values[value]);
    write_string(out, "kind", row == &scaling->total ? "total" : "region");
    write_string(out, "name", row->key);
    write_object(out, QUANTITY_ELAPSED);
    write_summary(out, &point->elapsed);
    write_end(out);
    write_value(out, "cpu_ns", point->cpu_ns);
    write_speedup(out, &point->speedup);
    write_value(out, "efficiency", point->efficiency);
    write_marks(out, "marks", scaling_point_marks(point));
    write_end(out);
}

static void write_gates(struct json_writer *out, const struct experiment *experiment)
{
    write_array(out, "gates");
    for (size_t i = 0; i < experiment->gate_count; i++) {
        const struct gate *gate = &experiment->gates[i];
        write_object(out, NULL);
        write_string(out, "rule", gate->rule->text);
        write_boolean(out, "failed", gate->failed);
        write_string(out, "text", gate->verdict);
        write_end(out);
    }
    write_end(out);
}

void diff_print_json(const struct experiment *experiment, FILE *stream)
{
    struct json_writer out = {.stream = stream, .lines_to_depth = 2};
    write_object(&out, NULL);
    write_integer(&out, "format", DIFF_FORMAT);
    /* The first stands at the top, so that one script reads both `diff` and `compare`. */
    write_comparison(&out, &experiment->comparisons[0]);
    write_array(&out, "more");
    for (size_t i = 1; i < experiment->comparison_count; i++) {
        write_object(&out, NULL);
        write_comparison(&out, &experiment->comparisons[i]);
        write_end(&out);
    }
    write_end(&out);
    write_array(&out, "scaling");
    for (size_t i = 0; i < experiment->scaling_count; i++)
        scaling_visit(&experiment->scalings[i], write_point, &out);
    write_end(&out);
    write_gates(&out, experiment);
    write_findings(&out, &experiment->findings);
    write_end(&out);
}
