"""Running programs under the shim, and reading what they leave."""

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TEST_BUILD_DIR", ROOT / "build")).resolve()
SHIM = next(BUILD.glob("lib*/**/libthreadstat.so"), BUILD / "lib/libthreadstat.so")
THREADSTAT = BUILD / "bin/threadstat"
ACCOUNTS = ("startup", "overhead", "excluded", "unattributed")
# Records with no `output` go here, and not into the home of whoever runs the tests.
STATE_HOME = tempfile.TemporaryDirectory(prefix="threadstat-state.")


def program(name):
    return BUILD / "tests/programs" / name


def clean_environment(**variables):
    """This environment without a trace of threadstat, plus `variables`."""
    kept = {name: value for name, value in os.environ.items()
            if not name.startswith("THREADSTAT_") and name != "LD_PRELOAD"}
    kept["XDG_STATE_HOME"] = STATE_HOME.name
    return kept | {name: str(value) for name, value in variables.items()}


def shim_environment(**settings):
    variables = {f"THREADSTAT_{key.upper()}": value for key, value in settings.items()}
    return clean_environment(LD_PRELOAD=SHIM, **variables)


def execute(command, env=None, timeout=120, **options):
    """With `cwd`, a record with no `output` goes below it, unless `env` names another place."""
    env = env or clean_environment()
    if options.get("cwd") and env.get("XDG_STATE_HOME") == STATE_HOME.name:
        env = env | {"XDG_STATE_HOME": str(Path(options["cwd"], "state").absolute())}
    options.setdefault("stdin", None if "input" in options else subprocess.DEVNULL)
    return subprocess.run([str(word) for word in command], env=env,
                          capture_output=True, encoding="utf-8", errors="surrogateescape",
                          timeout=timeout, **options)


@dataclass
class Record:
    lines: list

    @classmethod
    def read(cls, directory):
        files = sorted(Path(directory).glob("**/*.jsonl"))
        return cls([json.loads(line) for file in files for line in file.read_bytes().splitlines()])

    def of_type(self, kind, /, **fields):
        return [line for line in self.lines
                if line["type"] == kind and all(line.get(k) == v for k, v in fields.items())]

    def threads(self, **fields):
        return self.of_type("thread", **fields)

    def thread(self, name):
        """The one thread with this name."""
        found = self.threads(name=name)
        assert len(found) == 1, f"{len(found)} threads are named {name}"
        return found[0]

    def event(self, name):
        """The first process's entry for an event."""
        return next(e for e in self.of_type("process")[0]["events"] if e["name"] == name)


@dataclass
class Measured:
    status: int
    stdout: str
    stderr: str
    record: Record


def measure(directory, command, env=None, options=None, **settings):
    """Runs `command` in `directory` under the shim, with `settings` as THREADSTAT_ variables."""
    directory = Path(directory)
    directory.mkdir(exist_ok=True)
    environment = shim_environment(**settings) | (env or {})
    done = execute(command, environment, cwd=directory, **(options or {}))
    return Measured(done.returncode, done.stdout, done.stderr, Record.read(directory))
