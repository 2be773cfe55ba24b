"""Records with chosen counts, written as docs/record.md describes, and reports of them."""

import csv
import io
import json
from pathlib import Path

from harness import THREADSTAT, execute

MS = 1_000_000
SECOND = 1000 * MS
ORIGIN = 1_700_000_000 * SECOND


class Process:
    def __init__(self, run, pid, key):
        self.run, self.pid, self.key = run, pid, key
        self.last_tid = pid * 1000

    def line(self, kind, /, **fields):
        self.run.lines.append({"type": kind, "pid": self.pid, "key": self.key} | fields)
        return self

    def thread(self, name, counts, tid=None, start_ns=0, time_ns=SECOND, kind="thread", **fields):
        if tid is None:
            tid = self.last_tid = self.last_tid + 1
        return self.line(kind, tid=tid, name=name, start_ns=start_ns, time_ns=time_ns,
                         counts=counts, **fields)

    def main(self, counts, name="app", **fields):
        return self.thread(name, counts, tid=self.pid, **fields)

    def sample(self, name, tid, time_ns, counts, **fields):
        return self.thread(name, counts, tid=tid, time_ns=time_ns, kind="sample", **fields)

    def region(self, name, tid, counts, calls=1, kind="user", **fields):
        return self.line("region", tid=tid, kind=kind, name=name, calls=calls, counts=counts,
                         **fields)

    def exit(self, **fields):
        usual = {"time_ns": SECOND, "how": "exit", "status": 0, "lost_lines": 0}
        return self.line("exit", **usual | fields)


class Run:
    def __init__(self, name="r1", host="n1", origin=ORIGIN):
        self.name, self.host, self.origin = name, host, origin
        self.lines = []

    def common(self):
        return {"format": 1, "run": self.name, "host": self.host, "rank": None,
                "origin_unix_ns": self.origin}

    def process(self, program="app", pid=10, key=None, events=(), **fields):
        process = Process(self, pid, key or f"{pid}-a")
        events = [{"name": e, "source": "kernel"} if isinstance(e, str) else e for e in events]
        usual = {"image": 0, "ppid": 1, "first": not self.lines, "program": program,
                 "name": program[:15], "command": [program], "start_ns": 0, "domain": "user",
                 "interval_ns": 0, "delay_ns": 0, "events": events}
        return process.line("process", **self.common() | usual | fields)

    def command(self, counts=None, **fields):
        usual = {"pid": 10, "command": ["app"], "how": "exit", "status": 0,
                 "counts": counts or {"wall_ns": SECOND}}
        self.lines.append({"type": "command"} | self.common() | usual | fields)

    def side_line(self, kind, pid, tid, **fields):
        """A `waits` or `profile` line of the watcher."""
        self.lines.append({"type": kind, "run": self.name, "host": self.host, "pid": pid,
                           "tid": tid, "unix_ns": self.origin} | fields)

    def text(self):
        return "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in self.lines)

    def write(self, directory):
        """Returns the file."""
        Path(directory).mkdir(exist_ok=True)
        path = Path(directory) / f"{self.name}.{self.host}.jsonl"
        path.write_text(self.text())
        return path


def threadstat(*arguments, status=0, **options):
    done = execute([THREADSTAT, *arguments], **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def as_json(*arguments, **options):
    return json.loads(threadstat(*arguments, "--format", "json", **options).stdout)


def as_csv(*arguments, **options):
    text = threadstat(*arguments, "--format", "csv", **options).stdout
    return list(csv.DictReader(io.StringIO(text)))


def by_name(rows):
    return {row["name"]: row for row in rows}


def findings(document, kind):
    return [finding["text"] for finding in document["findings"] if finding["kind"] == kind]


def cells(table, label):
    """The words behind `label` in the first line of a table that starts with it."""
    line = next(line for line in table.splitlines() if line.startswith(label + "  "))
    return line[len(label):].split()


def cpu(ms, **others):
    return {"cpu_ns": ms * MS} | others


def record_of(directory, *threads, **process_fields):
    """One finished process with these (name, counts) threads."""
    run = Run()
    process = run.process(**process_fields)
    for name, counts in threads:
        process.thread(name, counts)
    process.exit()
    run.write(directory)
    return directory
