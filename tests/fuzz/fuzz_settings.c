/* Any file gives settings that keep the promises of settings.h, and printable complaints. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "config/columns.h"
#include "config/settings.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_complaint(void *context, const char *message)
{
    (void)context;
    for (; *message; message++) {
        if ((unsigned char)*message < ' ')
            abort();
    }
}

static bool is_counted(const struct settings *settings, const char *name)
{
    for (size_t i = 0; i < settings->event_count; i++) {
        if (strcmp(settings->events[i].name, name) == 0)
            return true;
    }
    int column = os_column_find(name);
    return column >= 0 && strcmp(os_columns[column].name, name) == 0;
}

static void check_settings(const struct settings *settings)
{
    for (size_t i = 0; i < settings->event_count; i++) {
        const char *name = settings->events[i].name;
        if (!name[0] || strlen(name) > SETTINGS_MAX_NAME_LENGTH || os_column_find(name) >= 0)
            abort();
    }
    for (size_t i = 0; i < settings->metric_count; i++) {
        const struct formula *formula = settings->metrics[i].formula;
        for (size_t input = 0; input < formula_input_count(formula); input++) {
            if (!is_counted(settings, formula_input_name(formula, input)))
                abort();
        }
    }
    settings_choose_program(settings, "program");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int descriptor = memfd_create("settings", 0);
    if (descriptor < 0 || write(descriptor, data, size) != (ssize_t)size)
        abort();
    char path[32];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", descriptor);
    struct settings_sources sources = {.config_path = path, .complain = check_complaint};
    struct arena arena = {0};
    struct settings settings;
    if (settings_load(&settings, &arena, &sources) < 0)
        abort();
    check_settings(&settings);
    arena_release(&arena);
    close(descriptor);
    return 0;
}
