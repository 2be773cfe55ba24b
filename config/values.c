#include "config/values.h"

#include <errno.h>
#include <signal.h>

#include "base/array.h"
#include "base/spelling.h"
#include "base/system.h"
#include "config/scan.h"

#define FIND_WORD(text, ...) find_word(text, (const char *const[]){__VA_ARGS__, NULL})

static int find_word(const char *text, const char *const *words)
{
    for (int i = 0; words[i]; i++) {
        if (spelling_same(text, words[i]))
            return i;
    }
    return -1;
}

static bool means_off(const char *text)
{
    return FIND_WORD(text, "off", "none", "no", "false", "0") >= 0;
}

static bool means_on(const char *text)
{
    return FIND_WORD(text, "on", "yes", "true", "1") >= 0;
}

const char *value_set_engine(struct settings *settings, const char *text)
{
    int engine =
        FIND_WORD(text, [ENGINE_AUTO] = "auto", [ENGINE_PAPI] = "papi", [ENGINE_KERNEL] = "kernel");
    if (engine < 0)
        return "expected auto, papi or kernel";
    settings->engine = (enum engine)engine;
    return NULL;
}

const char *value_set_domain(struct settings *settings, const char *text)
{
    int domain = FIND_WORD(text, [DOMAIN_USER] = "user", [DOMAIN_ALL] = "all");
    if (domain < 0)
        return "expected user or all";
    settings->domain = (enum domain)domain;
    return NULL;
}

/* A directory may well be called `0` or `no`. */
static bool means_nowhere(const char *text)
{
    return FIND_WORD(text, "none", "off", "/dev/null") >= 0;
}

const char *value_set_output(struct settings *settings, const char *text)
{
    if (FIND_WORD(text, "stdout", "stderr", "-") >= 0)
        return "the record is a directory: expected a path or none";
    settings->output = means_nowhere(text) ? "none" : text;
    return NULL;
}

const char *value_set_summary(struct settings *settings, const char *text)
{
    if (FIND_WORD(text, "stdout", "-") >= 0)
        return "stdout is the program's own: expected stderr, a path or none";
    if (means_on(text) || FIND_WORD(text, "stderr", "/dev/stderr", "/dev/fd/2") >= 0)
        settings->summary = "stderr";
    else
        settings->summary = means_off(text) || means_nowhere(text) ? "none" : text;
    return NULL;
}

struct unit {
    const char *name;
    uint64_t size;
};

/* Reads a decimal number and one of the units, exactly. Returns 0 or -EINVAL. */
static int parse_quantity(const char *text, const struct unit *units, size_t unit_count,
                          uint64_t *quantity)
{
    uint64_t whole = 0;
    if (!(text[0] == '.' && is_digit(text[1])) && !scan_unsigned(&text, &whole))
        return -EINVAL;
    const char *fraction = text + (*text == '.');
    const char *fraction_end = fraction;
    while (is_digit(*fraction_end))
        fraction_end++;

    for (size_t i = 0; i < unit_count; i++) {
        if (!spelling_same(skip_blanks(fraction_end), units[i].name))
            continue;
        uint64_t part = 0;
        while (fraction_end > fraction)
            part = (part + (uint64_t)(*--fraction_end - '0') * units[i].size) / 10;
        /* Half the range is left for adding a clock's reading. */
        if (whole >= INT64_MAX / units[i].size)
            return -EINVAL;
        *quantity = whole * units[i].size + part;
        return 0;
    }
    return -EINVAL;
}

int duration_parse(const char *text, uint64_t *duration_ns)
{
    static const struct unit units[] = {{"ns", 1},
                                        {"us", NS_PER_US},
                                        {"\xc2\xb5s", NS_PER_US},
                                        {"ms", NS_PER_MS},
                                        {"s", NS_PER_SECOND},
                                        {"sec", NS_PER_SECOND},
                                        {"m", 60 * NS_PER_SECOND},
                                        {"min", 60 * NS_PER_SECOND},
                                        {"h", 3600 * NS_PER_SECOND}};
    return parse_quantity(text, units, ARRAY_LENGTH(units), duration_ns);
}

static const char *parse_time_or_off(const char *text, uint64_t *duration_ns)
{
    if (means_off(text))
        *duration_ns = 0;
    else if (duration_parse(text, duration_ns) != 0)
        return "expected a time with its unit, such as 100ms, 1.5s or 2min, or off";
    return NULL;
}

const char *value_set_interval(struct settings *settings, const char *text)
{
    uint64_t interval_ns = 0;
    const char *refusal = parse_time_or_off(text, &interval_ns);
    if (!refusal && interval_ns && interval_ns < NS_PER_MS)
        refusal = "the shortest interval is 1ms";
    if (!refusal)
        settings->interval_ns = interval_ns;
    return refusal;
}

const char *value_set_delay(struct settings *settings, const char *text)
{
    return parse_time_or_off(text, &settings->delay_ns);
}

/* `text` follows RTMIN or RTMAX. */
static int find_realtime_signal(const char *text, int base, char sign)
{
    int offset = *text == sign ? parse_natural(text + 1) : *text ? -1 : 0;
    if (offset < 0 || offset > SIGRTMAX - SIGRTMIN)
        return -1;
    return sign == '+' ? base + offset : base - offset;
}

static int find_signal(const char *text)
{
    /* In the order of their numbers, which x86-64 and arm64 share. */
    static const char *const names[] = {
        "HUP",  "INT",  "QUIT", "ILL",    "TRAP",   "ABRT",  "BUS",  "FPE",  "KILL", "USR1", "SEGV",
        "USR2", "PIPE", "ALRM", "TERM",   "STKFLT", "CHLD",  "CONT", "STOP", "TSTP", "TTIN", "TTOU",
        "URG",  "XCPU", "XFSZ", "VTALRM", "PROF",   "WINCH", "IO",   "PWR",  "SYS",  NULL};
    if (is_digit(text[0])) {
        int number = parse_natural(text);
        return number <= SIGSYS || (number >= SIGRTMIN && number <= SIGRTMAX) ? number : -1;
    }
    const char *rest = skip_prefix(text, "SIG");
    const char *name = rest ? rest : text;
    if ((rest = skip_prefix(name, "RTMIN")))
        return find_realtime_signal(rest, SIGRTMIN, '+');
    if ((rest = skip_prefix(name, "RTMAX")))
        return find_realtime_signal(rest, SIGRTMAX, '-');
    int index = find_word(name, names);
    return index < 0 ? -1 : index + 1;
}

const char *value_set_signal(struct settings *settings, const char *text)
{
    int number = means_off(text) ? 0 : find_signal(text);
    switch (number) {
    case -1:
        return "expected a signal such as USR2 or RTMIN+3, or off";
    case SIGKILL:
    case SIGSTOP:
        return "no program can catch this signal; try USR2";
    case SIGILL:
    case SIGTRAP:
    case SIGABRT:
    case SIGBUS:
    case SIGFPE:
    case SIGSEGV:
    case SIGSYS:
    case SIGPIPE:
    case SIGXFSZ:
        return "this signal tells the program of its own faults; try USR2";
    case SIGCHLD:
    case SIGCONT:
    case SIGTSTP:
    case SIGTTIN:
    case SIGTTOU:
    case SIGURG:
    case SIGWINCH:
        return "the kernel and the terminal send this signal for other reasons; try USR2";
    default:
        settings->signal = number;
        return NULL;
    }
}

static const char *parse_on_or_off(const char *text, bool *is_on)
{
    if (!means_on(text) && !means_off(text))
        return "expected on or off";
    *is_on = means_on(text);
    return NULL;
}

const char *value_set_openmp(struct settings *settings, const char *text)
{
    return parse_on_or_off(text, &settings->openmp);
}

const char *value_set_mpi(struct settings *settings, const char *text)
{
    return parse_on_or_off(text, &settings->mpi);
}

const char *value_set_profile(struct settings *settings, const char *text)
{
    /* The commas in perf's `cpu/event=0x3c,umask=1/` separate nothing. */
    if (strpbrk(text, strchr(text, '/') ? " \t" : " \t,") ||
        strlen(text) > SETTINGS_MAX_NAME_LENGTH)
        return "expected cpu, one event, or off";
    if (means_off(text))
        settings->profile = NULL;
    else
        settings->profile = means_on(text) || spelling_same(text, "cpu") ? "cpu" : text;
    return NULL;
}

const char *value_set_collector(struct settings *settings, const char *text)
{
    int collector = FIND_WORD(text, [COLLECTOR_AUTO] = "auto", [COLLECTOR_INSIDE] = "inside",
                              [COLLECTOR_OUTSIDE] = "outside");
    if (collector < 0)
        return "expected auto, inside or outside";
    settings->collector = (enum collector)collector;
    return NULL;
}

const char *value_set_max_size(struct settings *settings, const char *text)
{
    static const struct unit units[] = {{"", 1},
                                        {"B", 1},
                                        {"kB", 1000},
                                        {"MB", 1000000},
                                        {"GB", 1000000000},
                                        {"TB", 1000000000000},
                                        {"K", 1ULL << 10},
                                        {"M", 1ULL << 20},
                                        {"G", 1ULL << 30},
                                        {"T", 1ULL << 40},
                                        {"KiB", 1ULL << 10},
                                        {"MiB", 1ULL << 20},
                                        {"GiB", 1ULL << 30},
                                        {"TiB", 1ULL << 40}};
    enum { SMALLEST_BYTES = 32000 };
    uint64_t bytes = 0;
    if (!means_off(text)) {
        if (parse_quantity(text, units, ARRAY_LENGTH(units), &bytes) != 0)
            return "expected a size such as 200MB or 1.5GB, or off";
        if (bytes < SMALLEST_BYTES)
            return "the smallest size is 32kB";
    }
    settings->max_size_bytes = bytes;
    return NULL;
}
