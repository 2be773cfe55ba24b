"""How often identical programs are said to differ, on a machine whose load comes and goes.

Usage: python3 tests/bench/verdicts.py [TRIALS]. Exits 1 if `compare` errs in over 5% of the trials.
"""

import contextlib
import multiprocessing
import os
import random
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
from harness import program  # noqa: E402
from records import as_json, threadstat  # noqa: E402

REPEATS = 10
MOST_WRONG = 0.05
WORK = [str(program("toucher")), "4000"]


def come_and_go(seed):
    """Spins or sleeps, for about as long as a series of runs takes."""
    chance = random.Random(seed)
    while True:
        time.sleep(chance.uniform(0, 0.3))
        until = time.monotonic() + chance.uniform(0, 0.3)
        while time.monotonic() < until:
            pass


@contextlib.contextmanager
def changing_load():
    workers = [multiprocessing.Process(target=come_and_go, args=[seed], daemon=True)
               for seed in range(2 * len(os.sched_getaffinity(0)))]
    for worker in workers:
        worker.start()
    try:
        yield
    finally:
        for worker in workers:
            worker.kill()


def interleaved(directory):
    return as_json("compare", "--repeat", REPEATS, "--output", directory, *[" ".join(WORK)] * 2)


def one_after_the_other(directory):
    for side in "old", "new":
        threadstat("run", "--repeat", REPEATS, "--output", directory / side, *WORK)
    return as_json("diff", directory / "old", directory / "new")


def verdicts(document):
    totals = {change["quantity"]: change for change in document["changes"]
              if change["kind"] == "total"}
    elapsed, cpu = totals["elapsed_ns"], totals["cpu_ns"]
    return {"elapsed differs": (document["headline"] or elapsed)["significant"],
            "CPU time differs": cpu["significant"],
            "elapsed_ns>5% fails": elapsed["significant"] and elapsed["change"] > 0.05,
            "cpu_ns>5% fails": cpu["significant"] and cpu["change"] > 0.05}


def main():
    trials = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    ways = {"compare": interleaved, "run, run, diff": one_after_the_other}
    results = {name: [] for name in ways}
    with changing_load():
        for _ in range(trials):
            for name, way in ways.items():
                with tempfile.TemporaryDirectory() as directory:
                    results[name].append(verdicts(way(Path(directory))))

    def share(name, verdict):
        return sum(result[verdict] for result in results[name]) / trials

    print(f"{f'{trials} trials of {REPEATS} runs':<24}" + "".join(f"{name:>16}" for name in ways))
    for verdict in results["compare"][0]:
        print(f"{verdict:<24}" + "".join(f"{share(name, verdict):>16.1%}" for name in ways))
    return int(share("compare", "elapsed differs") > MOST_WRONG)


if __name__ == "__main__":
    sys.exit(main())
