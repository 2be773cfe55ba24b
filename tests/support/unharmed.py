"""Running a command bare and under the shim, and holding the shim to its promises.

A thread named `label:N` touches N pages, so its faults are known from its name.
"""

import re
import resource
import shutil
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import ACCOUNTS, ROOT, Record, clean_environment, execute, shim_environment

GUESTS = ROOT / "tests/guests"
TABLE = re.compile(r"\nthreadstat: [^\n]* \(pid \d+.*", re.DOTALL)
MESSAGE = re.compile(r"^threadstat: .*\n", re.MULTILINE)
STRAY_FAULTS = 200  # stacks, library code, and pages that a fork has made copy-on-write


def known_faults(thread):
    label, _, pages = thread["name"].partition(":")
    inherited = label == "main" and thread["tid"] != thread["pid"]
    return int(pages) if pages.isdigit() and not inherited else None


@dataclass
class Run:
    status: int
    stdout: str
    record: Record
    table: str
    messages: list

    def workers(self):
        """How often each `label:N` name is in the record."""
        return Counter(t["name"] for t in self.record.threads() if known_faults(t) is not None)

    def endings(self):
        """For each program in order of its end: `exit 0`, `signal 15`, `exec` or `sandbox`."""
        return [f"{line['how']} {line.get('status', line.get('signal', ''))}".strip()
                for line in self.record.of_type("exit")]

    def programs(self):
        return Counter(line["program"] for line in self.record.of_type("process"))


def once(*names):
    return Counter(names)


def images(record):
    """The lines of each program, with its `process` line first."""
    found, latest = [], {}
    for line in record.lines:
        if line["type"] == "process":
            latest[line["key"]] = [line]
            found.append(latest[line["key"]])
        elif "key" in line and line["type"] != "unmeasured":
            latest[line["key"]].append(line)
    return found


def audit(record, unfinished=0):
    """Each program has one end and each thread one line, and the accounts add up."""
    for start, *lines in images(record):
        threads = [line for line in lines if line["type"] == "thread"]
        ends = [line for line in lines if line["type"] == "exit"]
        tids = Counter(thread["tid"] for thread in threads)
        if len(threads) < 10000:  # beyond that the kernel may reuse an id
            assert max(tids.values(), default=1) == 1, f"a thread is doubled in {start}"
        if not ends:
            unfinished -= 1
            assert unfinished >= 0, f"no end is recorded for {start}"
            continue
        assert ends == lines[-1:] and ends[0]["lost_lines"] == 0 and tids[start["pid"]] == 1
        sampled = {(line["tid"], line["start_ns"]) for line in lines if line["type"] == "sample"}
        assert sampled <= {(thread["tid"], thread["start_ns"]) for thread in threads}
        parts = [t["counts"] for t in threads] + [ends[0][a] for a in ACCOUNTS if a in ends[0]]
        for column, total in ends[0]["total"].items():
            assert sum(part[column] or 0 for part in parts) == total


def check_known_counts(record, engine, may_miss, stray):
    for thread in record.threads():
        if (pages := known_faults(thread)) is not None:
            for column in {"minor_faults", engine.faults}:
                count = thread["counts"][column]
                if count is None and column != "minor_faults" and may_miss:
                    assert may_miss in thread.get("missing", {}).get(
                        column, record.event(column).get("missing", ""))
                else:
                    assert count is not None, thread
                    assert 0 <= count - pages <= stray, thread


def observe(directory, command, environment, options):
    """What a user sees of one run in a fresh `directory`, and the faults that it took."""
    directory.mkdir()
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt
    done = execute(command, environment, cwd=directory, **options)
    faults = resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt - before
    files = {str(path.relative_to(directory)): path.read_bytes()
             for path in directory.rglob("*") if path.is_file()}
    shutil.rmtree(directory)
    return done, files, faults


def compare(tmp_path, engine, command, *, env=None, before="", after="", options=None,
            unfinished=0, may_miss=None, orphans=False, stray=STRAY_FAULTS, **settings):
    """Checks that the shim changes nothing but for its own words on stderr, and audits the record.

    `before` and `after` are libraries to preload around the shim. Events may be missing only for a
    reason that holds `may_miss`. With `orphans`, the kernel's totals leave out some processes.
    """
    env, options, output = env or {}, options or {}, tmp_path / "record"
    bare, bare_files, _ = observe(
        tmp_path / "work", command, clean_environment(LD_PRELOAD=f"{before} {after}", **env),
        options)
    assert bare.returncode != 99, bare.stderr  # a failed CHECK

    environment = shim_environment(**{"output": output} | engine.settings | settings) | env
    environment["LD_PRELOAD"] = f"{before} {environment['LD_PRELOAD']} {after}"
    done, files, faults = observe(tmp_path / "work", command, environment, options)
    table = "".join(TABLE.findall(done.stderr))
    rest = TABLE.sub("", done.stderr)
    assert (done.returncode, done.stdout, MESSAGE.sub("", rest), files) == (
        bare.returncode, bare.stdout, bare.stderr, bare_files)
    assert len(re.findall(r"^threadstat: .* \(pid", table, re.MULTILINE)) <= 1, table

    record = Record.read(output)
    assert record.lines or table or MESSAGE.search(rest), "the shim left no trace"
    audit(record, unfinished)
    check_known_counts(record, engine, may_miss, stray)
    if not orphans:
        assert sum(line["total"]["minor_faults"] for line in record.of_type("exit")) <= faults
    return Run(done.returncode, done.stdout, record, table, MESSAGE.findall(rest))


def build(output, *command):
    """Runs a compiler that takes `-o`, and returns what it made."""
    done = execute([*command, "-o", output], timeout=600)
    assert done.returncode == 0, done.stderr
    return output


def build_guest(output, source, *flags, compiler="cc"):
    return build(output, compiler, "-O1", "-D_GNU_SOURCE", "-pthread", f"-I{ROOT}",
                 GUESTS / source, *flags)


def system_library(name):
    """The path of a shared library, or None."""
    found = Path(execute(["cc", f"-print-file-name={name}"]).stdout.strip())
    return found.resolve() if found.is_absolute() else None


def in_namespaces(*flags):
    """The words that run a command as root of new namespaces, where the machine allows that."""
    words = ["unshare", "--user", "--map-root-user", *flags]
    if not shutil.which("unshare") or execute([*words, "true"]).returncode != 0:
        pytest.skip("this machine does not let us make namespaces")
    return words
