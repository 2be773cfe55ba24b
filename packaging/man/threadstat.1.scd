threadstat(1)

# NAME

threadstat - per-thread performance counters for unmodified Linux programs

# SYNOPSIS

*threadstat* _subcommand_ [_option_...]

# DESCRIPTION

*threadstat* counts hardware and kernel events in each thread of a program and
of its children. It preloads *libthreadstat*(7), or watches from outside where
that cannot enter. The counts go into a record, a directory of JSON Lines files,
which it reports by thread, role, process, rank, region or function, and
compares with another.

A value is exact, or marked as an estimate, or missing with a reason. CPU time,
page faults and context switches need neither a PMU nor privilege.

# SUBCOMMANDS

; INSERT

# OPTIONS

*-h*, *--help*
	Show the help; after a subcommand, show its own.

*-V*, *--version*
	Show the version.

# EXAMPLES

Measure a command, and then show its busiest threads:

```
threadstat run -- xz -T4 -k big.file
threadstat report --by thread --top 5
```

Fail if a new build runs over 2% more instructions:

```
threadstat compare --fail-if 'PAPI_TOT_INS>2%' ./app-old ./app-new
```

# SEE ALSO

*libthreadstat*(7), *perf-stat*(1), *papi_avail*(1)

The manual is in _share/doc/threadstat_, under the installation's prefix.
