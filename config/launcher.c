#include "config/launcher.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>

#include "base/array.h"
#include "base/environment.h"
#include "base/stat_line.h"
#include "base/system.h"
#include "base/text.h"
#include "config/scan.h"

enum { MAX_ANCESTORS = 32, SECONDS_PER_DAY = 86400 };

#define HASH_START UINT64_C(0xcbf29ce484222325)

struct launcher {
    const char *name;
    const char *rank, *local_rank, *size;
    const char *identity[4]; /* variables that are equal in all ranks of a launch */
};

/*
 * The innermost comes first: mpirun may start its daemons with srun, whose variables the ranks then
 * inherit. Open MPI 4's namespace has only 16 varying bits, but its transport key is random.
 */
static const struct launcher launchers[] = {
    {"ompi",
     "OMPI_COMM_WORLD_RANK",
     "OMPI_COMM_WORLD_LOCAL_RANK",
     "OMPI_COMM_WORLD_SIZE",
     {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "OMPI_MCA_orte_precondition_transports"}},
    {"hydra", "PMI_RANK", "MPI_LOCALRANKID", "PMI_SIZE", {"PMI_JOBID", "I_MPI_HYDRA_UUID"}},
    {"hydra", "PMI_ID", "MPI_LOCALRANKID", NULL, {NULL}},
    {"flux",
     "FLUX_TASK_RANK",
     "FLUX_TASK_LOCAL_ID",
     "FLUX_JOB_SIZE",
     {"FLUX_JOB_ID", "FLUX_JOB_ID_PATH"}},
    {"pals", "PALS_RANKID", "PALS_LOCAL_RANKID", "PMI_SIZE", {"PALS_APID"}},
    {"pmix", "PMIX_RANK", NULL, NULL, {"PMIX_NAMESPACE"}},
    {"slurm", "SLURM_PROCID", "SLURM_LOCALID", "SLURM_STEP_NUM_TASKS", {"SLURM_STEP_ID"}},
    {"pmi", "PMI_RANK", NULL, "PMI_SIZE", {"PMI_JOBID", "FLUX_JOB_ID"}},
};
enum { OPEN_MPI, HYDRA, HYDRA_BY_PORT, FLUX, PALS, PMIX, SLURM, PMI };

static int number_in(char *const *environment, const char *variable)
{
    return variable ? parse_natural(environment_get(environment, variable)) : -1;
}

/* Returns the length, which is 0 on failure. Two NULs follow the text. */
static size_t read_process_file(long pid, const char *name, char *buffer, size_t capacity)
{
    struct text path = text_in(buffer, capacity);
    text_add(&path, "/proc/");
    text_add_signed(&path, pid);
    TEXT_ADD(&path, "/", name);
    long descriptor = SYSTEM_CALL(SYS_openat, AT_FDCWD, buffer, O_RDONLY | O_CLOEXEC);
    long result = descriptor < 0 ? 0 : SYSTEM_CALL(SYS_read, descriptor, buffer, capacity - 2);
    if (descriptor >= 0)
        SYSTEM_CALL(SYS_close, descriptor);
    size_t length = result < 0 ? 0 : (size_t)result;
    buffer[length] = buffer[length + 1] = '\0';
    return length;
}

/* Returns 0 if the process is gone. */
static uint64_t process_status_field(long pid, enum stat_field field)
{
    char text[1024];
    struct stat_line line;
    read_process_file(pid, "stat", text, sizeof(text));
    return stat_line_parse(text, &line) ? line.fields[field] : 0;
}

/*
 * What is typed into `srun --pty bash` is not one launch. A step started from that shell inherits
 * the variable, but not the terminal.
 */
static bool in_slurm_shell(char *const *environment)
{
    return environment_get(environment, "SLURM_PTY_PORT") &&
           process_status_field(SYSTEM_CALL(SYS_getpid), STAT_TERMINAL) != 0;
}

static bool applies(char *const *environment, int kind)
{
    if (number_in(environment, launchers[kind].rank) < 0)
        return false;
    switch (kind) {
    case HYDRA:
    case HYDRA_BY_PORT:
        return number_in(environment, launchers[kind].local_rank) >= 0;
    case FLUX:
        return environment_get(environment, "FLUX_JOB_ID");
    case PALS:
        /* On a Cray, Slurm's steps have these variables too, and its own say more. */
        return environment_get(environment, "PALS_APID") &&
               number_in(environment, "SLURM_STEP_ID") < 0;
    case PMIX: {
        /* Slurm's own variables say more than those of its PMIx plugin. */
        const char *space = environment_get(environment, "PMIX_NAMESPACE");
        return space && !skip_prefix(space, "slurm.pmix.");
    }
    case SLURM:
        /* A batch script has no step, and salloc's shell has a step number past INT_MAX. */
        return number_in(environment, "SLURM_STEP_ID") >= 0 && !in_slurm_shell(environment);
    case PMI:
        /* Without a job's name, ranks could not tell their launch from the last one. */
        return (environment_get(environment, "PMI_JOBID") ||
                environment_get(environment, "FLUX_JOB_ID")) &&
               !in_slurm_shell(environment);
    default:
        return true;
    }
}

static int find_launcher(char *const *environment, struct launch *launch)
{
    for (int kind = 0; kind < (int)ARRAY_LENGTH(launchers); kind++) {
        if (!applies(environment, kind))
            continue;
        *launch = (struct launch){.rank = number_in(environment, launchers[kind].rank),
                                  .local_rank = number_in(environment, launchers[kind].local_rank),
                                  .size = number_in(environment, launchers[kind].size)};
        if (launch->size <= launch->rank)
            launch->size = -1;
        return kind;
    }
    return -1;
}

bool launcher_find_rank(char *const *environment, struct launch *launch)
{
    return find_launcher(environment, launch) >= 0;
}

/* FNV-1a. */
static uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

static uint64_t hash_string(uint64_t hash, const char *string)
{
    return string ? hash_bytes(hash, string, strlen(string) + 1) : hash_bytes(hash, "", 1);
}

static uint64_t hash_variables(uint64_t hash, char *const *environment, const char *const *names)
{
    for (; *names; names++)
        hash = hash_string(hash, environment_get(environment, *names));
    return hash;
}

/*
 * Hydra puts no job id in the environment, but each host's proxy is told the address at which
 * mpiexec listens. A later mpiexec may get the same port, so where one proxy serves all ranks its
 * pid and start time are added.
 */
static uint64_t hash_hydra_proxy(uint64_t hash, bool on_one_host)
{
    long pid = SYSTEM_CALL(SYS_getppid);
    for (int i = 0; i < MAX_ANCESTORS && pid > 0; i++) {
        char arguments[2048];
        size_t length = read_process_file(pid, "cmdline", arguments, sizeof(arguments));
        if (!strstr(arguments, "pmi_proxy")) {
            pid = (long)process_status_field(pid, STAT_PARENT);
            continue;
        }
        for (const char *word = arguments; word < arguments + length; word += strlen(word) + 1) {
            if (strcmp(word, "--control-port") == 0 || strcmp(word, "--pgid") == 0)
                hash = hash_string(hash, word + strlen(word) + 1);
        }
        if (!on_one_host)
            break;
        uint64_t birth[] = {(uint64_t)pid, process_status_field(pid, STAT_START)};
        return hash_bytes(hash, birth, sizeof(birth));
    }
    return hash;
}

static void add_digits(struct text *text, uint64_t number, unsigned base, size_t width)
{
    char digits[16];
    for (size_t i = width; i-- > 0; number /= base)
        digits[i] = "0123456789abcdefghijklmnopqrstuvwxyz"[number % base];
    text_add_bytes(text, digits, width);
}

/* gmtime_r would load the time zone. */
static void add_date(struct text *text, uint64_t days)
{
    static const unsigned char month_days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    uint64_t year = 1970;
    uint64_t month = 0;
    for (;;) {
        bool leap_day = month == 1 && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        unsigned length = month_days[month] + leap_day;
        if (days < length)
            break;
        days -= length;
        month = (month + 1) % 12;
        year += month == 0;
    }
    add_digits(text, year * 10000 + (month + 1) * 100 + days + 1, 10, 8);
}

/* The date and time in UTC, the microsecond, and what tells processes and calls apart. */
static void add_new_name(struct text *name)
{
    static atomic_uint calls;
    uint64_t now_ns = clock_ns(CLOCK_REALTIME);
    uint64_t second = now_ns / NS_PER_SECOND % SECONDS_PER_DAY;
    add_date(name, now_ns / NS_PER_SECOND / SECONDS_PER_DAY);
    text_add(name, "-");
    add_digits(name, second / 3600 * 10000 + second / 60 % 60 * 100 + second % 60, 10, 6);
    text_add(name, "-");
    add_digits(name, now_ns % NS_PER_SECOND / NS_PER_US, 36, 4);
    add_digits(name, (uint64_t)SYSTEM_CALL(SYS_getpid) + atomic_fetch_add(&calls, 1), 36, 2);
}

void launcher_name_run(char *const *environment, char id[RUN_ID_SIZE])
{
    static const char *const batch_job[] = {"SLURM_CLUSTER_NAME",  "SLURM_JOB_ID",
                                            "SLURM_RESTART_COUNT", "PBS_JOBID",
                                            "LSB_JOBID",           NULL};
    struct text name = text_in(id, RUN_ID_SIZE);
    struct launch launch;
    int kind = find_launcher(environment, &launch);
    if (kind < 0 || launch.size == 1) {
        add_new_name(&name);
        return;
    }
    uint64_t hash = hash_variables(HASH_START, environment, launchers[kind].identity);
    /* The names of these three suffice, and their ranks may lack the batch job's variables. */
    if (kind != OPEN_MPI && kind != PMIX && kind != PALS)
        hash = hash_variables(hash, environment, batch_job);
    if (kind == HYDRA || kind == HYDRA_BY_PORT)
        hash = hash_hydra_proxy(hash, launch.size > 0 &&
                                          number_in(environment, "MPI_LOCALNRANKS") == launch.size);

    TEXT_ADD(&name, launchers[kind].name, "-");
    int job = number_in(environment, "SLURM_JOB_ID");
    if (kind == SLURM && job >= 0) {
        text_add_signed(&name, job);
        text_add(&name, "-");
        text_add_signed(&name, number_in(environment, "SLURM_STEP_ID"));
        text_add(&name, "-");
    }
    add_digits(&name, hash, 36, kind == SLURM ? 4 : 10);
}
