#!/usr/bin/env python3
"""Checks that includes go one way: down the layers, and never round in a circle of modules."""

import graphlib
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# A directory may include only those on earlier lines of its list.
SHARED = ["base", "config", "counters", "record"]
SHIM = [
    *SHARED,
    "preload/include",
    "preload/guard",
    "preload/state",
    "preload/lifecycle",
    "preload/samples",
    "preload/regions",
    "preload/openmp",
    "preload/calls",
    "preload/api",
    "preload/hooks",
    "preload",
]
COMMAND = [
    *SHARED,
    "tools/util",
    "tools/reader",
    "tools/output",
    "tools/symbols",
    "tools/model",
    "tools/view",
    "tools/timeline",
    "tools/findings",
    "tools/watcher",
    "tools/report",
    "tools/diff",
    "tools/html",
    "tools/run",
    "tools/attach",
    "tools/compare",
    "tools/top",
    "tools/list",
    "tools/doctor",
    "tools/clean",
    "tools",
]


def may_include(user: Path, used: Path) -> bool:
    upper, lower = str(user.parent), str(used.parent)
    return any(upper in layers and lower in layers[:layers.index(upper) + 1]
               for layers in (SHIM, COMMAND))


def find_faults(root: Path) -> list[str]:
    faults = []
    # A module is a source file and its header.
    uses: dict[Path, set[Path]] = {}
    for top in [*SHARED, "preload", "tools"]:
        for path in sorted((root / top).rglob("*.[ch]")):
            file = path.relative_to(root)
            module = file.with_suffix("")
            for name in re.findall(r'^#\s*include "(.+)"', path.read_text(), re.MULTILINE):
                if not may_include(file, Path(name)):
                    faults.append(f"{file} includes {name}, which is not in a layer below it")
                elif (used := Path(name).with_suffix("")) != module:
                    uses.setdefault(module, set()).add(used)
    while True:
        try:
            graphlib.TopologicalSorter(uses).prepare()
            return faults
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
            faults.append("modules include each other: " + " -> ".join(map(str, circle)))
            uses[circle[0]].remove(circle[1])


if __name__ == "__main__":
    sys.exit("\n".join(find_faults(ROOT)) or None)
