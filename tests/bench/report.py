#!/usr/bin/python3
"""Times `threadstat report` on large generated records, against jq and against a tenth of each."""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
from harness import THREADSTAT  # noqa: E402
from records import ORIGIN  # noqa: E402

ROLES = ("worker-%d", "GC Thread#%d", "pool-1-thread-%d", "io")
# The least that jq can do: the total of one count, with no grouping.
JQ_SUM = 'reduce (inputs | select(.type == "thread")) as $t (0; . + $t.counts.cpu_ns)'
GOAL_RATIO = 0.5
GOAL_MEGABYTES = 300
# Ten times the record may take this much longer.
GOAL_GROWTH = 13
FORMATS = [[], ["-f", "json"], ["-f", "html"], ["-f", "trace"], ["--last", "5s"],
           ["--by", "thread"], ["--by", "thread", "--top", "all"], ["--by", "thread", "-f", "csv"],
           ["--by", "thread", "-f", "json"]]
LEVELS = [[], ["--by", "function"], ["--by", "rank,library"], ["--by", "name,function"],
          ["--by", "thread,function", "-f", "csv"], ["-f", "html"]]


def process_line(pid, host, rank):
    return json.dumps({
        "type": "process", "format": 1, "pid": pid, "key": f"{pid}-5f3a9c", "image": 0, "ppid": 1,
        "run": "bench", "host": host, "rank": rank, "size": None, "first": True, "program": "app",
        "name": "app", "command": ["./app", "--input", "mesh.dat"], "origin_unix_ns": ORIGIN,
        "start_ns": 0, "domain": "user", "interval_ns": 0, "delay_ns": 0,
        "events": [{"name": name, "source": "papi"} for name in ("PAPI_TOT_CYC", "PAPI_TOT_INS")],
        "metrics": {"ipc": "PAPI_TOT_INS / PAPI_TOT_CYC"}}, separators=(",", ":")) + "\n"


def thread_line(pid, number, chance):
    role = ROLES[number % len(ROLES)]
    name = role % (number % 61) if "%" in role else role
    cpu = chance.getrandbits(27)
    return (f'{{"type":"thread","pid":{pid},"key":"{pid}-5f3a9c","tid":{pid + number},'
            f'"name":"{name}","start_ns":{number * 999},"time_ns":{number * 999 + 2 * cpu},'
            f'"creator":{pid},"module":"/opt/app/bin/app","offset":40960,"counts":{{'
            f'"wall_ns":{2 * cpu},"cpu_ns":{cpu},"user_ns":{cpu - cpu // 9},"system_ns":{cpu // 9},'
            f'"run_queue_ns":{cpu // 77},"minor_faults":{cpu % 997},"major_faults":0,'
            f'"voluntary_switches":{cpu % 31},"involuntary_switches":{cpu % 7},'
            f'"PAPI_TOT_CYC":{3 * cpu},"PAPI_TOT_INS":{5 * cpu}}}}}\n')


def exit_line(pid):
    account = {"cpu_ns": 300000, "minor_faults": 40, "major_faults": 0, "voluntary_switches": 0,
               "involuntary_switches": 0}
    line = {"type": "exit", "pid": pid, "key": f"{pid}-5f3a9c", "time_ns": 10**10, "how": "exit",
            "status": 0, "lost_lines": 0}
    accounts = dict.fromkeys(("startup", "overhead", "unattributed"), account)
    return json.dumps(line | accounts, separators=(",", ":")) + "\n"


def profile_line(pid, host, number, chance):
    functions = [{"name": f"function_{n}", "library": f"lib{n % 7}.so", "samples": 1,
                  "count": 10**6} for n in chance.sample(range(2000), 30)]
    return json.dumps({"type": "profile", "run": "bench", "host": host, "pid": pid,
                       "tid": pid + number, "unix_ns": ORIGIN, "event": "cpu_ns",
                       "functions": functions}, separators=(",", ":")) + "\n"


def generate(directory, hosts, processes_per_host, threads_per_process, seed=1, profiled=False):
    chance = random.Random(seed)
    directory.mkdir()
    for host in range(hosts):
        with open(directory / f"bench.n{host}.jsonl", "w") as file:
            for local in range(processes_per_host):
                rank = host * processes_per_host + local
                pid = 100_000 + 1000 * rank
                file.write(process_line(pid, f"n{host}", rank if hosts > 1 else None))
                file.writelines(thread_line(pid, n, chance) for n in range(threads_per_process))
                file.write(exit_line(pid))
                file.writelines(profile_line(pid, f"n{host}", n, chance)
                                for n in range(threads_per_process * profiled))


def cost(command, keep_output=True):
    """CPU seconds, peak megabytes and output."""
    with tempfile.TemporaryFile() as output:
        child = subprocess.Popen(command, stdout=output)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            sys.exit(f"{command[0]} failed")
        output.seek(0)
        text = output.read() if keep_output else None
        return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, text


def compare(title, directory, by):
    seconds, megabytes, _ = cost([THREADSTAT, "report", "--by", by, directory])
    jq_seconds, _, jq_output = cost(["jq", "-nc", JQ_SUM, *sorted(directory.iterdir())])
    document = json.loads(cost([THREADSTAT, "report", "--by", "host", "-f", "json", directory])[2])
    if document["total"]["counts"]["cpu_ns"] != json.loads(jq_output):
        sys.exit(f"{title}: the sums differ")
    ratio = seconds / jq_seconds
    met = ratio <= GOAL_RATIO and megabytes < GOAL_MEGABYTES
    print(f"{title:<32}{seconds:>9.2f}s{jq_seconds:>8.2f}s{ratio:>8.2f}{megabytes:>7.0f} MB  "
          f"{'met' if met else 'MISSED'}", flush=True)
    return met


def compare_sizes(title, usual, large, option_lists):
    print(f"\n{title:<40}{'usual':>9}{'ten times':>11}{'growth':>8}{'memory':>10}  "
          f"goal: {GOAL_GROWTH}")
    all_met = True
    for options in option_lists:
        (small, _, _), (seconds, megabytes, _) = (
            cost([THREADSTAT, "report", *options, record], keep_output=False)
            for record in (usual, large))
        growth = seconds / max(small, 0.001)
        all_met &= growth <= GOAL_GROWTH
        print(f"{' '.join(options) or 'the default table':<40}{small:>8.2f}s{seconds:>10.2f}s"
              f"{growth:>8.1f}{megabytes:>7.0f} MB  {'met' if growth <= GOAL_GROWTH else 'MISSED'}",
              flush=True)
    return all_met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="of the records' sizes")
    scale = parser.parse_args().scale
    threads, hosts = int(1_000_000 * scale), max(2, int(500 * scale))
    print(f"{'CPU time':<32}{'threadstat':>10}{'jq':>9}{'ratio':>8}{'memory':>10}  "
          f"goal: {GOAL_RATIO}, {GOAL_MEGABYTES} MB")
    with tempfile.TemporaryDirectory() as scratch:
        one, many = Path(scratch, "threads"), Path(scratch, "ranks")
        generate(one, 1, 1, threads)
        generate(many, hosts, 20, 4)
        met = [compare(f"{threads} threads, by name", one, "name"),
               compare(f"{20 * hosts} ranks in {hosts} files", many, "rank")]
        tenth, few, profiled = (Path(scratch, name) for name in ("tenth", "few", "profiled"))
        generate(tenth, 1, 1, threads // 10)
        generate(few, max(2, hosts // 10), 20, 4, profiled=True)
        generate(profiled, hosts, 20, 4, profiled=True)
        met += [compare_sizes(f"{threads // 10} threads", tenth, one, FORMATS),
                compare_sizes(f"{2 * hosts} ranks with a profile", few, profiled, LEVELS)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
