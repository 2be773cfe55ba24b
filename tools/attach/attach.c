#include "tools/attach/attach.h"

#include <errno.h>
#include <limits.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "record/words.h"
#include "tools/util/cli.h"

static void explain_denial(pid_t pid, const char *name, uid_t owner)
{
    const struct passwd *user = getpwuid(owner);
    if (owner != geteuid() && geteuid() != 0 && user)
        cli_warn("process %d (%s) belongs to %s; attach as that user, or with sudo", pid, name,
                 user->pw_name);
    else if (owner != geteuid() && geteuid() != 0)
        cli_warn("process %d (%s) belongs to user %u; attach as that user, or with sudo", pid, name,
                 owner);
    else
        cli_warn("the kernel lets only CAP_SYS_PTRACE look into process %d (%s); %s", pid, name,
                 geteuid() ? "use sudo" : "in a container, add --cap-add SYS_PTRACE");
}

static bool check_target(pid_t pid, char name[THREAD_NAME_SIZE])
{
    struct proc_task task = {.pid = pid, .tid = PROC_MAIN_THREAD};
    struct proc_stat stat;
    char status[PROC_STATUS_SIZE];
    uint64_t process = 0;
    uint64_t owner = 0;
    if (!proc_read_stat(&task, &stat) || proc_read(&task, "status", status, sizeof(status)) <= 0) {
        if (kill(pid, 0) == 0 || errno == EPERM)
            return !cli_error("/proc hides process %d; attach as its user, or with sudo", pid);
        return !cli_error("there is no process %d; find its id with pgrep or ps", pid);
    }
    memcpy(name, stat.name, THREAD_NAME_SIZE);
    proc_status_number(status, "\nTgid:", &process);
    proc_status_number(status, "\nUid:", &owner);
    if (process != (uint64_t)pid)
        return !cli_error("%d is a thread; attach to its process, %d", pid, (int)process);
    if (stat.state == 'Z' && stat.thread_count == 1)
        return !cli_error("process %d (%s) has ended", pid, name);
    if (pid == getpid())
        return !cli_error("process %d is this command itself", pid);
    /* This link takes the same right as counters do. */
    char path[PROC_PATH_SIZE];
    char link[1];
    proc_path(&task, "cwd", path);
    if (readlink(path, link, sizeof(link)) >= 0 || errno != EACCES)
        return true;
    explain_denial(pid, name, (uid_t)owner);
    return false;
}

bool targets_add(struct targets *targets, const char *list)
{
    static const char separators[] = ", \n";
    for (const char *rest = list; *(rest += strspn(rest, separators));) {
        char *end = NULL;
        long pid = strtol(rest, &end, 10);
        if (pid <= 0 || pid > INT_MAX || !strchr(separators, *end))
            return !cli_usage_error("'%s' is no process id; for a name, try $(pgrep -o NAME)",
                                    list);
        char name[THREAD_NAME_SIZE];
        if (!check_target((pid_t)pid, targets->count ? name : targets->name))
            return false;
        *APPEND(targets->pids, targets->count) = (pid_t)pid;
        rest = end;
    }
    return targets->count || !cli_usage_error("the process id is empty");
}

void targets_give_to(struct targets *targets, struct job *job)
{
    targets->command[0] = targets->name;
    job->command = targets->command;
    job->pids = targets->pids;
    job->pid_count = targets->count;
}

void targets_release(struct targets *targets)
{
    free(targets->pids);
}

static void print_help(void)
{
    fputs("Usage: threadstat attach [OPTION...] PID...\n"
          "\n"
          "Count each thread of processes that are running, and of their children, and report.\n"
          "It ends when the time is up, when they have ended, or at Ctrl-C. They run on.\n"
          "\n"
          "Options:\n"
          "      --for TIME          Count for this long, such as 10s\n"
          "  -h, --help              Show this help\n"
          "\n"
          "Settings, as for 'run':\n",
          stdout);
    choices_print_help(stdout);
    fputs("\n"
          "Examples:\n"
          "  threadstat attach --for 10s $(pgrep -o nginx)\n"
          "  threadstat attach --for 5s -g waits $(pgrep -o java)\n",
          stdout);
}

static bool read_arguments(int argc, char **argv, struct job *job, struct targets *targets,
                           bool *wants_help)
{
    enum { OPTION_FOR = 256 };
    struct option options[2 + CHOICES_OPTION_COUNT + 1] = {
        {"help", no_argument, NULL, 'h'}, {"for", required_argument, NULL, OPTION_FOR}};
    choices_add_options(options + 2);
    for (int option;
         (option = cli_next_option(argc, argv, ":h" CHOICES_SHORT_OPTIONS, options)) != -1;) {
        if (option == 'h') {
            *wants_help = true;
        } else if (option == OPTION_FOR) {
            if (duration_parse(optarg, &job->duration_ns) != 0 || !job->duration_ns)
                return !cli_usage_error("--for takes a time such as 10s, not '%s'", optarg);
        } else if (!choices_take_option(&job->choices, option, optarg)) {
            return false;
        }
    }
    if (*wants_help)
        return true;
    for (int i = optind; i < argc; i++) {
        if (!targets_add(targets, argv[i]))
            return false;
    }
    return targets->count || !cli_usage_error("name a process by its id");
}

static int attach(struct job *job, struct targets *targets)
{
    targets_give_to(targets, job);
    int status = job_prepare(job);
    if (status != 0)
        return status;
    if (isatty(STDERR_FILENO) && job->duration_ns)
        cli_warn("counting %s for %s", targets->name, words_time((double)job->duration_ns).text);
    else if (isatty(STDERR_FILENO))
        cli_warn("counting %s until Ctrl-C", targets->name);
    status = job_run(job);
    const char *run = job->run_id;
    if (status == 0)
        job_print_summary(job, &run, 1);
    return status;
}

int command_attach(int argc, char **argv)
{
    struct job job = {0};
    struct targets targets = {0};
    bool wants_help = false;
    int status = read_arguments(argc, argv, &job, &targets, &wants_help) ? 0 : EXIT_ERROR;
    if (status == 0 && wants_help)
        print_help();
    else if (status == 0)
        status = attach(&job, &targets);
    job_release(&job);
    targets_release(&targets);
    return status;
}
