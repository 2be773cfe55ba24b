/* Any bytes, as a record: through the reader, the model, each grouping and each format. */
#include <stdint.h>
#include <stdlib.h>

#include "base/array.h"
#include "tools/report/contents.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_output(const struct report *report)
{
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    if (!stream)
        abort();
    report->format->print(report, stream);
    fclose(stream);
    for (size_t i = 0; i < length; i++) {
        if ((unsigned char)text[i] < ' ' && text[i] != '\n')
            abort();
    }
    if (report->format == &report_as_json) {
        struct json_parser *parser = json_parser_new();
        if (!json_parse_object(parser, text, length - 1))
            abort();
        json_parser_free(parser);
    }
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct report_format *const formats[] = {&report_as_table, &report_as_json,
                                                          &report_as_csv};
    /* The size chooses the options, so that a real record is a valid input. */
    struct request request = REQUEST_DEFAULTS;
    request.by = (enum grouping)(size % GROUPING_COUNT);
    request.top = size % 5;
    if (size % 4 == 0 && request.by != BY_REGION)
        request.window = (struct window){true, 150, 350};
    struct report report = {.request = &request, .format = formats[size % ARRAY_LENGTH(formats)]};
    report_prepare(&report);

    struct reader reader = {.on_line = model_add_line, .context = report.model, .quiet = true};
    struct input_file file = {0};
    const char *text = (const char *)data;
    size_t used = reader_feed(&reader, &file, text, size / 2, false);
    reader_feed(&reader, &file, text + used, size - used, true);
    report.model->damaged_lines = reader.damaged_lines;
    reader_release(&reader);
    model_finish(report.model);

    if (report_complete(&report) != 0)
        abort();
    if (report.format == &report_as_csv)
        findings_release(&report.findings); /* They would go to stderr. */
    check_output(&report);
    report_release(&report);
    return 0;
}
