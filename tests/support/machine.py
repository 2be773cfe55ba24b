"""What this machine can count, found without the product's help.

Each `*_obstacle` gives the reason why something cannot be counted, or None.
"""

import ctypes
import functools
import json
import os
import platform
import struct
import sys
from pathlib import Path

from harness import BUILD, execute

PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}
HARDWARE_INSTRUCTIONS = (0, 1)
SOFTWARE_PAGE_FAULTS = (1, 2)
EXCLUDE_KERNEL_AND_HYPERVISOR = 0b110_0000

PAPI_PROBE = """
import ctypes, sys
papi = ctypes.CDLL(sys.argv[1])
version, events = int(sys.argv[2]), ctypes.c_int(-1)
sys.exit(papi.PAPI_library_init(version) != version
         or papi.PAPI_create_eventset(ctypes.byref(events)) != 0
         or papi.PAPI_add_named_event(events, b"perf::PAGE-FAULTS") != 0)
"""


def open_counter(kind, config):
    """A descriptor that counts this thread's user-mode events."""
    attributes = struct.pack("IIQ24xQ16x", kind, 64, config, EXCLUDE_KERNEL_AND_HYPERVISOR)
    syscall = ctypes.CDLL(None, use_errno=True).syscall
    descriptor = syscall(PERF_EVENT_OPEN[platform.machine()], attributes,
                         *map(ctypes.c_long, (0, -1, -1, 0)))
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor


def counter_obstacle(event, what):
    try:
        os.close(open_counter(*event))
    except OSError as error:
        return f"{what} (perf_event_open: {error.strerror})"
    return None


@functools.cache
def perf_events_obstacle():
    return counter_obstacle(SOFTWARE_PAGE_FAULTS, "perf events are not allowed here")


@functools.cache
def pmu_obstacle():
    return counter_obstacle(HARDWARE_INSTRUCTIONS, "this machine offers no PMU")


def paranoid_level():
    return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


def papi_sets_obstacle():
    """For generic events the shim starts PAPI without its CPU tables, so any CPU will do."""
    if not (reason := perf_events_obstacle()) and paranoid_level() >= 3:
        return "PAPI turns itself off at a perf_event_paranoid of 3"
    return reason


@functools.cache
def papi():
    """The `version`, `libdir` and `includedir` of the PAPI that the build uses."""
    return json.loads((BUILD / "tests/papi.json").read_text())


@functools.cache
def papi_obstacle():
    major, minor = map(int, papi()["version"].split(".")[:2])
    library = Path(papi()["libdir"], "libpapi.so")
    probe = execute([sys.executable, "-c", PAPI_PROBE, library, major << 24 | minor << 16])
    assert "Traceback" not in probe.stderr, probe.stderr
    if probe.returncode == 0:
        return None
    return f"PAPI {major}.{minor} disables its perf_event component on this machine"


class PagesWereTaken:
    """True once the kernel has reclaimed or moved pages, which makes programs fault again."""

    def __init__(self):
        self.before = None

    @staticmethod
    def count():
        fields = (line.split() for line in Path("/proc/vmstat").read_text().splitlines())
        return sum(int(number) for name, number in fields
                   if name.startswith(("pgsteal_", "pgmigrate_success", "numa_pte_updates")))

    def start(self):
        self.before = self.count()

    def __bool__(self):
        return self.before not in (None, self.count())
