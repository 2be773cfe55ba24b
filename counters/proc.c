#include "counters/proc.h"

#include <sys/auxv.h>

#include "base/keeper.h"
#include "base/stat_line.h"

/* In the kernel's flags. */
enum { TASK_EXITING = 4 };

static THREAD_LOCAL pid_t acted_for;

void proc_act_for(pid_t pid)
{
    acted_for = pid;
}

bool proc_acts_for_other(void)
{
    return acted_for != 0;
}

void proc_path(const struct proc_task *task, const char *file, char path[PROC_PATH_SIZE])
{
    struct text text = text_in(path, PROC_PATH_SIZE);
    text_add(&text, "/proc/");
    pid_t pid = task->pid || !task->tid ? task->pid : acted_for;
    if (pid)
        text_add_signed(&text, pid);
    else
        text_add(&text, task->tid ? "self" : "thread-self");
    if (task->tid > 0) {
        text_add(&text, "/task/");
        text_add_signed(&text, task->tid);
    }
    TEXT_ADD(&text, "/", file);
}

struct request {
    struct proc_task task;
    const char *file;
    char *buffer;
    size_t size;
    long length;
};

static void open_and_read(void *argument)
{
    struct request *request = argument;
    char path[PROC_PATH_SIZE];
    proc_path(&request->task, request->file, path);
    request->length = read_small_file(path, request->buffer, request->size);
}

__attribute__((noinline)) static void read_with_room(struct request *request)
{
    _Alignas(16) char stack[4096];
    /* The job may run on another thread, so the caller must be named. */
    if (!request->task.pid && !request->task.tid)
        request->task.tid = (pid_t)SYSTEM_CALL(SYS_gettid);
    keeper.run_with_room(open_and_read, request, stack + sizeof(stack));
}

long proc_read(const struct proc_task *task, const char *file, char *buffer, size_t size)
{
    if (task->read)
        return task->read(task, file, buffer, size);
    struct request request = {.task = *task, .file = file, .size = size};
    request.buffer = buffer;
    open_and_read(&request);
    if (request.length == -EMFILE && keeper.run_with_room)
        read_with_room(&request);
    return request.length;
}

static void keep_name(char name[THREAD_NAME_SIZE], const char *start, size_t length)
{
    length = length < THREAD_NAME_SIZE ? length : THREAD_NAME_SIZE - 1;
    memcpy(name, start, length);
    name[length] = '\0';
}

bool proc_read_stat(const struct proc_task *task, struct proc_stat *stat)
{
    char line[1024];
    if (proc_read(task, "stat", line, sizeof(line)) <= 0)
        return false;
    struct stat_line parsed;
    if (!stat_line_parse(line, &parsed))
        return false;
    keep_name(stat->name, parsed.name, parsed.name_length);
    stat->state = parsed.state;
    const uint64_t *fields = parsed.fields;
    stat->is_exiting = fields[STAT_FLAGS] & TASK_EXITING;
    stat->stack_start = fields[STAT_STACK_START];
    stat->parent = (pid_t)fields[STAT_PARENT];
    stat->minor_faults = fields[STAT_MINOR];
    stat->major_faults = fields[STAT_MAJOR];
    stat->user_ticks = fields[STAT_USER];
    stat->system_ticks = fields[STAT_SYSTEM];
    stat->thread_count = (unsigned)fields[STAT_THREADS];
    stat->start_ticks = fields[STAT_START];
    stat->exit_signal = (int)fields[STAT_EXIT_SIGNAL];
    stat->last_cpu = (int)fields[STAT_LAST_CPU];
    stat->wait_status = (int)fields[STAT_EXIT_CODE];
    return true;
}

uint64_t proc_start_ns(const struct proc_stat *stat)
{
    uint64_t since_boot_ns = stat->start_ticks * (NS_PER_SECOND / getauxval(AT_CLKTCK));
    uint64_t age_ns = clock_ns(CLOCK_BOOTTIME) - since_boot_ns;
    return clock_ns(CLOCK_MONOTONIC) - age_ns;
}

bool proc_read_schedule(const struct proc_task *task, struct proc_schedule *schedule)
{
    char line[80];
    if (proc_read(task, "schedstat", line, sizeof(line)) <= 0)
        return false;
    *schedule =
        (struct proc_schedule){proc_field(line, 0), proc_field(line, 1), proc_field(line, 2)};
    return true;
}

bool proc_read_name(const struct proc_task *task, char name[THREAD_NAME_SIZE])
{
    char line[THREAD_NAME_SIZE + 1];
    long length = proc_read(task, "comm", line, sizeof(line));
    if (length > 0)
        keep_name(name, line, (size_t)length - 1);
    return length > 0;
}

bool proc_read_peak_memory(const struct proc_task *task, uint64_t *bytes)
{
    char status[PROC_STATUS_SIZE];
    uint64_t kilobytes = 0;
    if (proc_read(task, "status", status, sizeof(status)) <= 0 ||
        !proc_status_number(status, "\nVmHWM:", &kilobytes))
        return false;
    *bytes = kilobytes * 1024;
    return true;
}

bool proc_read_title(const struct proc_task *task, const char *first_word,
                     char title[PROC_TITLE_SIZE])
{
    if (proc_read(task, "cmdline", title, PROC_TITLE_SIZE) <= 0)
        return false;
    /* Programs also blank or cut their arguments, so only the first word can show a title. */
    bool is_title = first_word ? strncmp(title, first_word, PROC_TITLE_SIZE - 1) != 0
                               : title[0] != '/' && title[0] != '.' && strchr(title, ' ');
    size_t length = strlen(title);
    while (length && title[length - 1] == ' ')
        title[--length] = '\0';
    return is_title && length;
}

uint64_t proc_field(const char *text, unsigned index)
{
    for (; index && *text; text++)
        index -= *text == ' ';
    return text_read_unsigned(&text);
}

bool proc_status_number(const char *status, const char *label, uint64_t *number)
{
    const char *value = strstr(status, label);
    if (!value)
        return false;
    value += strlen(label);
    value += strspn(value, " \t");
    *number = text_read_unsigned(&value);
    return true;
}
