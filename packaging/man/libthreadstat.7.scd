libthreadstat(7)

# NAME

libthreadstat - count events in each thread of a program, by preloading

# SYNOPSIS

*LD_PRELOAD=libthreadstat.so* [*THREADSTAT_CONFIG=*_file_] _command_

# DESCRIPTION

The library starts counters in each thread of a dynamically linked program. It
writes a thread's counts to the record when the thread ends, and the first
process prints a table when it exits. Child processes join the same record. No
failure of the library stops the program.

Events take PAPI's names, such as *PAPI_TOT_INS*, or perf's, such as
*page-faults*; *threadstat-list*(1) shows those that this machine can count.
Events that outnumber the counters take turns, and are marked as estimates.

# SETTINGS

Each is a key in the *[threadstat]* section of the INI file that
*THREADSTAT_CONFIG* names, a variable such as *THREADSTAT_EVENTS*, which beats it,
and a flag of *threadstat-run*(1), which beats both. Defaults are in brackets.

; INSERT

A *[metrics]* section holds formulas over the counts:

```
[threadstat]
events = PAPI_TOT_CYC, PAPI_TOT_INS, page-faults

[metrics]
ipc = PAPI_TOT_INS / PAPI_TOT_CYC
```

# FILES

_$XDG\_STATE\_HOME/threadstat/RUN.PROGRAM/RUN.HOST.jsonl_
	The record: one JSON object on each line, readable while the program runs.
	Without the variable it is under _~/.local/state_. *threadstat-report*(1)
	finds it, and *threadstat-clean*(1) removes old ones.

# LIMITS

Preloading cannot reach static, Go or setuid programs, or one that is already
running. *threadstat-run*(1) and *threadstat-attach*(1) count those from
outside. Kinds of wait and profiles also need one of these two.

# SEE ALSO

*threadstat*(1), *ld.so*(8), *perf_event_open*(2)
