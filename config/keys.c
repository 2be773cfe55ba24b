#include "config/keys.h"

#include "base/spelling.h"
#include "config/values.h"

const struct key keys[KEY_COUNT] = {
    [KEY_EVENTS] = {{"events", "THREADSTAT_EVENTS", "LIST", "the default group",
                     "Events to count, by PAPI's names or perf's"},
                    NULL},
    [KEY_GROUPS] = {{"groups", "THREADSTAT_GROUPS", "LIST", "none",
                     "Sets of events and metrics: built-in names or INI files"},
                    NULL},
    [KEY_INCLUDE] = {{"include", "THREADSTAT_INCLUDE", "PATTERNS", "all",
                      "Measure only programs with these names"},
                     NULL},
    [KEY_EXCLUDE] = {{"exclude", "THREADSTAT_EXCLUDE", "PATTERNS", "none",
                      "Leave out programs with these names"},
                     NULL},
    [KEY_FUNCTIONS] = {{"functions", "THREADSTAT_FUNCTIONS", "PATTERNS", "none",
                        "Count calls to these library functions as regions"},
                       NULL},
    {{"collector", "THREADSTAT_COLLECTOR", "NAME", "auto",
      "Count from inside the program or outside: auto, inside or outside"},
     value_set_collector},
    {{"engine", "THREADSTAT_ENGINE", "NAME", "auto",
      "What counts CPU events: auto, papi or kernel"},
     value_set_engine},
    {{"domain", "THREADSTAT_DOMAIN", "NAME", "user",
      "Where hardware events count: user, or all with the kernel"},
     value_set_domain},
    {{"output", "THREADSTAT_OUTPUT", "DIR", "under ~/.local/state/threadstat",
      "The record's directory, or none"},
     value_set_output},
    {{"max_size", "THREADSTAT_MAX_SIZE", "SIZE", "1GB", "The record's limit on each host, or off"},
     value_set_max_size},
    {{"summary", "THREADSTAT_SUMMARY", "PATH", "stderr",
      "Where the table goes: stderr, a file or none"},
     value_set_summary},
    {{"interval", "THREADSTAT_INTERVAL", "TIME", "off", "Take a sample this often, such as 100ms"},
     value_set_interval},
    {{"signal", "THREADSTAT_SIGNAL", "NAME", "off", "Take a sample on this signal, such as USR2"},
     value_set_signal},
    {{"delay", "THREADSTAT_DELAY", "TIME", "off", "Leave out a warm-up of this length"},
     value_set_delay},
    {{"openmp", "THREADSTAT_OPENMP", "on|off", "on", "Measure OpenMP parallel regions"},
     value_set_openmp},
    {{"mpi", "THREADSTAT_MPI", "on|off", "on", "Measure the time in MPI calls"}, value_set_mpi},
    {{"profile", "THREADSTAT_PROFILE", "EVENT", "off",
      "Find hot functions by sampling: cpu, or an event"},
     value_set_profile},
};

int key_find(const char *name)
{
    for (int index = 0; index < KEY_COUNT; index++) {
        if (spelling_same(name, keys[index].info.key))
            return index;
    }
    return -1;
}
