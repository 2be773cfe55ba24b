"""`threadstat diff` on records whose counts are chosen."""

import random
import statistics

import pytest

from records import MS, ORIGIN, SECOND, Run, as_csv, as_json, cells, findings, threadstat


def write_side(directory, *repeats, finished=True):
    """Each repeat maps thread names to instructions."""
    for number, threads in enumerate(repeats, 1):
        run = Run(f"{directory.name}{number}", origin=ORIGIN + number * SECOND)
        process = run.process(events=["INS"], metrics={"rate": "INS / cpu_ns"})
        for name, instructions in threads.items():
            process.region("step", process.last_tid + 1, {"cpu_ns": MS, "INS": instructions})
            process.thread(name, {"cpu_ns": MS, "INS": instructions})
        if finished:
            process.exit()
        run.command(series=directory.name, repeat=number)
        run.write(directory)
    return directory


def sides(tmp_path, old, new):
    return [write_side(tmp_path / name, *[v if isinstance(v, dict) else {"w": v} for v in values])
            for name, values in (("old", old), ("new", new))]


def change(document, kind, name, quantity="INS"):
    found, = [c for c in document["changes"]
              if (c["kind"], c["name"], c["quantity"]) == (kind, name, quantity)]
    return found


def test_threads_match_by_role(tmp_path):
    pair = sides(tmp_path, [{"w-0": 100, "w-1": 100, "gone": 7}],
                 [{"w-5": 100, "w-6": 100, "w-7": 100, "added": 9}])
    document = as_json("diff", *pair)
    workers = change(document, "name", "w-*")
    assert (workers["difference"], workers["change"], workers["noise"]) == (100, 0.5, None)
    assert change(document, "name", "gone")["new"]["mean"] is None
    assert change(document, "region", "step")["difference"] == 102
    assert findings(document, "no_repeats")
    table = threadstat("diff", *pair, "--columns", "INS").stdout
    assert cells(table, "w-5..7") == ["200", "300", "+50.0%"]
    assert cells(table, "added") == ["-", "9", "-", "only", "in", "new"]
    row, = [r for r in as_csv("diff", *pair) if (r["name"], r["quantity"]) == ("w-*", "INS")]
    assert (row["old"], row["new"], row["change"], row["noise"]) == ("200", "300", "0.5", "")


@pytest.mark.parametrize("old, new, half_interval", [
    ([90, 100, 110], [190, 200, 210], 2.776 * (200 / 3) ** 0.5),
    ([90, 100, 110], [200, 200], 4.303 * (100 / 3) ** 0.5),
    ([100], [190, 200, 210], 4.303 * (100 + 100 / 3) ** 0.5),
    ([99, 101] * 8, [199, 201] * 8, 2.042 * (2 / 15) ** 0.5),
])
def test_the_noise_is_welchs_interval(tmp_path, old, new, half_interval):
    total = change(as_json("diff", *sides(tmp_path, old, new)), "total", "total")
    assert total["noise"] == pytest.approx(half_interval / 100, rel=0.005)
    assert (total["change"], total["significant"], total["old"]["runs"]) == (1, True, len(old))


def test_a_role_that_a_repeat_lacks_counts_as_zero_there(tmp_path):
    pair = sides(tmp_path, [{"w": 1, "rare": 30}, {"w": 1}, {"w": 1}], [{"w": 1, "rare": 10}])
    assert change(as_json("diff", *pair), "name", "rare")["old"]["mean"] == 10


def test_large_counts_differ_exactly(tmp_path):
    document = as_json("diff", *sides(tmp_path, [2**62], [2**62 + 1]))
    assert change(document, "total", "total")["difference"] == 1


@pytest.mark.parametrize("old, new, rule, status", [
    ([1000], [1021], "INS>2%", 1),
    ([1000], [1020], "INS>2%", 0),
    ([1000], [500], "INS>2%", 0),
    ([1000], [1001], " ins > 0 % ", 1),
    ([0], [1], "INS>500%", 1),
    ([0], [0], "INS>0%", 0),
    ([1000], [900], "rate<-5%", 1),
    ([1000], [1100], "rate<-5%", 0),
    ([900, 1000, 1100], [950, 1050, 1150], "INS>2%", 0),
    ([999, 1000, 1001], [1049, 1050, 1051], "INS>2%", 1),
    ([1000], [1100], "INS@step>2%", 1),
    ([1000], [1100], "elapsed_ns>2%", 0),
    *[([{"GC Thread#0": 10, "w": 1000}], [{"GC Thread#1": 20, "w": 1000}], rule, status)
      for rule, status in [("INS>2%", 0), ("INS@w>2%", 0), ("INS@GC Thread>2%", 1),
                           ("INS@GC Thread#*>2%", 1), ("INS@GC Thread#1>2%", 1)]],
])
def test_gates(tmp_path, old, new, rule, status):
    done = threadstat("diff", *sides(tmp_path, old, new), "--fail-if", rule, status=status)
    assert ("\nFAIL " if status else "\npass ") in done.stdout


def test_a_failed_gate_is_told_beside_json(tmp_path):
    done = threadstat("diff", *sides(tmp_path, [100], [200]), "--fail-if", "cpu_ns>1%",
                      "--fail-if", "INS>1%", "--format", "json", status=1)
    assert done.stderr == "threadstat: FAIL INS>1%: total went from 100 to 200, +100.0%\n"


@pytest.mark.parametrize("old, new, rule, message", [
    ([None], [100], "INS>2%", "the old side has no value of INS"),
    ([100], [None], "INS>2%", "the new side has no value of INS"),
    ([100], [{"w": 1, "x": None}], "INS>2%", "threads or runs without INS"),
    ([100], [100, None], "INS>2%", "threads or runs without INS"),
    ([100], [100], "CYC>2%", "neither side has 'CYC'"),
    ([100], [100], "INS@nobody>2%", "neither side has a row"),
    ([100], [{"x": 1}], "INS@w>2%", "the new side has no 'w'"),
    ([100], [100], "INS", "in quotes"),
    ([100], [100], "INS>2", "in quotes"),
    ([100], [100], "INS>nan%", "in quotes"),
    ([100], [100], "INS<2%", "<-2% for a fall"),
])
def test_what_cannot_be_judged_is_an_error(tmp_path, old, new, rule, message):
    done = threadstat("diff", *sides(tmp_path, old, new), "--fail-if", rule, status=2)
    assert message in done.stderr


def test_a_killed_run_does_not_pass(tmp_path):
    old = write_side(tmp_path / "old", {"w": 100})
    new = write_side(tmp_path / "new", {"w": 1}, finished=False)
    for rule in "INS>2%", "INS@w>2%":
        assert "incomplete" in threadstat("diff", old, new, "--fail-if", rule, status=2).stderr
    assert findings(as_json("diff", old, new), "unfinished")[0].startswith("new: ")


@pytest.mark.parametrize("was, now, message", [
    ('"status":0', '"status":1', "failed on the new side only"),
    ('"domain":"user"', '"domain":"all"', "different domains"),
])
def test_unlike_runs_do_not_pass(tmp_path, was, now, message):
    old, new = sides(tmp_path, [100], [1])
    file, = new.iterdir()
    file.write_text(file.read_text().replace(was, now))
    assert message in threadstat("diff", old, new, "--fail-if", "INS>2%", status=2).stderr


def test_a_command_that_failed_on_both_sides_does_not_pass(tmp_path):
    pair = sides(tmp_path, [100], [100])
    for file in tmp_path.glob("*/*.jsonl"):
        file.write_text(file.read_text().replace('"status":0', '"status":127'))
    assert "both sides" in threadstat("diff", *pair, "--fail-if", "INS>2%", status=2).stderr


def timed_side(directory, times_ms, first_second=0, step=2):
    for number, ms in enumerate(times_ms):
        run = Run(f"{directory.name}{number}",
                  origin=ORIGIN + (first_second + number * step) * SECOND)
        elapsed = round(ms * MS)
        run.process().main({"cpu_ns": MS}, time_ns=elapsed).exit(time_ns=elapsed)
        run.command({"wall_ns": elapsed}, series=directory.name, repeat=number + 1)
        run.write(directory)
    return directory


@pytest.mark.parametrize("old, new, headline", [
    # Each side's deviation is 10% of its mean, so the noise is t(4) * sqrt(2 * 0.01 / 3).
    ([180, 200, 220], [90, 100, 110], "new is 2.00 ± 0.45 times faster than old"),
    ([90, 100, 110], [180, 200, 220], "old is 2.00 ± 0.45 times faster than new"),
    ([90, 100, 110], [99, 110, 121],
     "No difference beyond the noise: new takes 1.10 ± 0.25 times as long as old"),
    ([50, 100, 150], [60, 110, 160],
     "The times vary too much to tell new from old; more repeats would help"),
    # The short time is 2 ± 2.48 at t(2), so it may be 4.48, and 1000 / 4.48 is 223.
    ([1000] * 3, [1, 2, 3], "new is about 500.0 times faster than old, and at least 222.99 times"),
])
def test_interleaved_series_get_a_headline(tmp_path, old, new, headline):
    pair = timed_side(tmp_path / "old", old), timed_side(tmp_path / "new", new, first_second=1)
    assert threadstat("diff", *pair).stdout.startswith(headline + "\n")
    assert not findings(as_json("diff", *pair), "drift")


def test_series_taken_apart_get_a_note_on_drift_and_no_headline(tmp_path):
    pair = timed_side(tmp_path / "old", [200, 201]), timed_side(tmp_path / "new", [100, 101], 60)
    for records in pair, pair[::-1]:
        document = as_json("diff", *records)
        assert document["headline"] is None and "compare" in findings(document, "drift")[0]


def test_the_headlines_interval_holds_the_true_ratio_19_times_in_20(tmp_path):
    chance = random.Random(5)
    misses = 0
    for trial in range(200):
        pair = [timed_side(tmp_path / f"{name}{trial}",
                           [mean * chance.lognormvariate(0, 0.1) for _ in range(5)], start)
                for name, mean, start in (("old", 300, 0), ("new", 100, 1))]
        headline = as_json("diff", *pair, "--columns", "elapsed")["headline"]
        misses += abs(headline["speedup"] - 3) > headline["speedup"] * headline["noise"]
    assert 2 <= misses <= 17


def test_a_region_is_compared_by_its_elapsed_time(tmp_path):
    def side(name, threads, ms):
        run = Run(name)
        process = run.process()
        for tid in range(100, 100 + threads):
            counts = {"wall_ns": ms * MS, "cpu_ns": ms * MS}
            process.region("solve", tid, counts, kind="openmp", wait={"wall_ns": 0})
            process.thread("worker", counts, tid=tid)
        process.exit()
        return run.write(tmp_path / name)

    pair = side("old", 1, 1000), side("new", 4, 420)
    table = threadstat("diff", *pair, "--fail-if", "wall_ns@solve>5%",
                       "--fail-if", "elapsed_ns@solve>5%").stdout
    assert cells(table[table.index("elapsed by region"):], "solve") == ["1.00s", "420ms", "-58.0%"]
    assert "wall by region" not in table
    threadstat("diff", *pair[::-1], "--fail-if", "wall_ns@solve>5%", status=1)


def test_two_runs_of_one_record(tmp_path):
    record = write_side(tmp_path / "r", {"w": 100}, {"w": 150})
    document = as_json("diff", record, record, "--old-run", "r1", "--new-run", "r2")
    assert change(document, "total", "total")["change"] == 0.5
    assert findings(as_json("diff", record, record), "same_run")


def test_usage_errors(tmp_path):
    old, new = sides(tmp_path, [1], [1])
    assert "two records" in threadstat("diff", old, status=2).stderr
    assert "No such file" in threadstat("diff", old, tmp_path / "absent", status=2).stderr
    assert "--by program" in threadstat("diff", old, new, "--by", "process", status=2).stderr


def side_with(directory, whole_ns, **fields):
    run = Run(directory.name)
    run.process(events=["INS"], **fields).main({"cpu_ns": MS, "INS": 5}).exit()
    run.command({"wall_ns": SECOND, "cpu_ns": whole_ns})
    return run.write(directory)


def test_a_gate_sees_past_threads_that_are_little_of_the_command(tmp_path):
    pair = side_with(tmp_path / "old", 100 * MS), side_with(tmp_path / "new", 200 * MS)
    failed = threadstat("diff", *pair, "--fail-if", "cpu_ns>5%", status=1)
    assert "whole command went from 100ms to 200ms" in failed.stdout
    assert "name a role" in threadstat("diff", *pair, "--fail-if", "INS>5%", status=2).stderr
    threadstat("diff", *pair, "--fail-if", "INS@app>5%", "--fail-if", "elapsed>5%")


def test_a_gate_sees_growth_outside_the_threads_that_is_too_small_for_a_warning(tmp_path):
    pair = side_with(tmp_path / "old", 2 * MS), side_with(tmp_path / "new", 15 * MS)
    assert "whole command" in threadstat("diff", *pair, "--fail-if", "cpu_ns>5%", status=1).stdout
    threadstat("diff", *pair, "--fail-if", "INS>5%", status=2)
    threadstat("diff", pair[0], side_with(tmp_path / "jitter", 3 * MS), "--fail-if", "cpu_ns>5%",
               "--fail-if", "INS>5%")


def test_a_longer_exit_does_not_keep_events_from_being_judged(tmp_path):
    def side(name, threads_ms, whole_ms):
        run = Run(name)
        run.process(events=["INS"]).main({"cpu_ns": threads_ms * MS, "INS": 5}).exit()
        run.command({"wall_ns": SECOND, "cpu_ns": whole_ms * MS})
        return run.write(tmp_path / name)

    threadstat("diff", side("old", 20, 21), side("new", 40, 50), "--fail-if", "INS>5%")


def test_totals_that_hold_the_warm_up_do_not_stand_in_for_the_threads(tmp_path):
    pair = [side_with(tmp_path / name, 100 * MS, delay_ns=MS) for name in ("old", "new")]
    assert "name a role" in threadstat("diff", *pair, "--fail-if", "cpu_ns>5%", status=2).stderr


def test_a_filter_that_matches_nothing_is_said_to(tmp_path):
    assert findings(as_json("diff", *sides(tmp_path, [1], [1]), "--filter", "absent"), "no_match")


def test_sides_with_different_delays_cannot_be_gated(tmp_path):
    pair = side_with(tmp_path / "old", MS), side_with(tmp_path / "new", MS, delay_ns=MS)
    assert findings(as_json("diff", *pair), "delays_differ")
    assert "delays" in threadstat("diff", *pair, "--fail-if", "INS>5%", status=2).stderr


def test_a_repeat_that_was_cut_short_marks_the_mean(tmp_path):
    for number, ending in enumerate([{}, {"how": "signal", "signal": 2}], 1):
        run = Run(f"r{number}", origin=ORIGIN + number * SECOND)
        run.process().main({"cpu_ns": MS // number}).exit(**ending)
        run.command(series="r", repeat=number, **ending)
        run.write(tmp_path)
    assert change(as_json("diff", tmp_path, tmp_path), "total", "total", "cpu_ns")["new"][
        "marks"] == ["incomplete"]
    threadstat("diff", tmp_path, tmp_path, "--fail-if", "cpu_ns>5%", status=2)


@pytest.mark.parametrize("base", [0, 2**60])
def test_means_and_deviations_of_roles_that_come_and_go(tmp_path, base):
    chance = random.Random(3)
    repeats = [{"always": base + chance.randrange(1000)}
               | {name: chance.randrange(10**9) for name in "abcd" if chance.random() < 0.5}
               for _ in range(9)]
    record = write_side(tmp_path / "old", *repeats)
    document = as_json("diff", record, record)
    for name in "always", *"abcd":
        values = [repeat.get(name, 0) for repeat in repeats]
        assert change(document, "name", name)["old"] == {
            "runs": 9, "min": min(values), "max": max(values), "marks": [],
            "mean": pytest.approx(statistics.mean(values), rel=1e-12),
            "std_dev": pytest.approx(statistics.stdev(values), rel=1e-12)}


def test_a_metric_may_be_called_threads(tmp_path):
    document = as_json("diff", *sides(tmp_path, [100], [200]), "--metric", "threads = INS / 4")
    for quantity, mean in ("threads", 1), ("metric:threads", 25):
        old = change(document, "total", "total", quantity)["old"]
        assert (old["runs"], old["mean"]) == (1, mean)


def test_a_named_and_an_openmp_region_of_one_name_stay_apart(tmp_path):
    run = Run()
    run.process().region("solve", 10, {"cpu_ns": 10}).region(
        "solve", 10, {"cpu_ns": 4}, kind="openmp").main({"cpu_ns": 20}).exit()
    record = run.write(tmp_path)
    assert sorted((c["old"]["mean"], c["new"]["mean"]) for c in as_json(
        "diff", record, record, "--columns", "cpu_ns")["changes"] if c["kind"] == "region") == [
        (4, 4), (10, 10)]


def test_a_metric_with_two_formulas_is_not_judged(tmp_path):
    def side(name, formula):
        run = Run(name)
        run.process(metrics={"m": formula}).main({"cpu_ns": 10, "wall_ns": 20}).exit()
        return run.write(tmp_path / name)

    old, new = side("old", "wall_ns / cpu_ns"), side("new", "cpu_ns / wall_ns")
    assert findings(as_json("diff", old, new), "formulas_differ")
    assert "formulas" in threadstat("diff", old, new, "--fail-if", "m>1%", status=2).stderr
    threadstat("diff", old, new, "--fail-if", "m>1%", "--metric", "m = cpu_ns")
    threadstat("diff", old, side("respelled", "WALL_NS/cpu_ns"), "--fail-if", "m>1%")


def profiled_side(directory, functions, **regions):
    """`functions` maps a name and a library to milliseconds, which are also the samples."""
    run = Run(directory.name)
    process = run.process()
    for name, ms in regions.items():
        process.region(name, 10, {"wall_ns": ms * MS, "cpu_ns": ms * MS}, kind="function")
    process.main({"cpu_ns": sum(functions.values()) * MS}).exit()
    run.side_line("profile", 10, 10, event="cpu_ns", functions=[
        {"name": name, "library": library, "samples": ms, "count": ms * MS}
        for (name, library), ms in functions.items()])
    return run.write(directory)


def test_functions_match_and_the_one_that_grew_is_named(tmp_path):
    usual = {("parse", "app"): 500, ("hash", "app"): 100, ("hash", "libx.so"): 100}
    pair = (profiled_side(tmp_path / "old", usual),
            profiled_side(tmp_path / "new", usual | {("hash", "libx.so"): 300}))
    document = as_json("diff", *pair, "--columns", "cpu_ns")
    assert [(c["name"], c["library"], c["difference"] // MS) for c in document["changes"]
            if c["kind"] == "function"] == [
        ("hash", "libx.so", 200), ("hash", "app", 0), ("parse", "app", 0)]
    assert "hash (libx.so), from ~100ms to ~300ms" in findings(document, "function_grew")[0]
    assert change(as_json("diff", *pair, "--by", "library"), "library", "libx.so",
                  "cpu_ns")["change"] == 2
    threadstat("diff", *pair, "--fail-if", "cpu_ns@parse>5%")
    threadstat("diff", *pair, "--fail-if", "cpu_ns@hash (libx.so)>5%", status=1)
    assert "both" in threadstat("diff", *pair, "--fail-if", "cpu_ns@hash>5%", status=2).stderr


def test_a_few_more_samples_are_no_growth(tmp_path):
    pair = (profiled_side(tmp_path / "old", {("parse", "app"): 20}),
            profiled_side(tmp_path / "new", {("parse", "app"): 30}))
    assert not findings(as_json("diff", *pair), "function_grew")


def test_functions_need_a_profile_on_both_sides(tmp_path):
    document = as_json("diff", side_with(tmp_path / "old", MS),
                       profiled_side(tmp_path / "new", {("parse", "app"): 300}))
    assert findings(document, "one_profile") and not findings(document, "function_grew")
    assert "function" not in {change["kind"] for change in document["changes"]}


def test_a_named_function_is_judged_by_its_exact_counts_before_its_samples(tmp_path):
    pair = (profiled_side(tmp_path / "old", {("dgemm_", "blas"): 100}, dgemm_=100),
            profiled_side(tmp_path / "new", {("dgemm_", "blas"): 100}, dgemm_=200))
    threadstat("diff", *pair, "--fail-if", "cpu_ns@dgemm_>5%", status=1)
    threadstat("diff", *pair, "--fail-if", "cpu_ns@dgemm_>5%", "--by", "function")


def test_gates_on_bytes_and_peak_memory(tmp_path):
    def side(name, megabytes):
        run = Run(name)
        for pid in 10, 11:
            run.process(pid=pid, events=[{"name": "written_bytes", "source": "os"}]).main(
                {"cpu_ns": MS, "written_bytes": megabytes * 10**6}).exit(
                peak_rss_bytes=megabytes * 10**6)
        return run.write(tmp_path / name)

    pair = side("old", 10), side("new", 20)
    table = threadstat("diff", *pair, "--fail-if", "peak_rss_bytes>50%",
                       "--fail-if", "written_bytes@app>50%", status=1).stdout
    assert "FAIL  peak_rss_bytes>50%: total went from 10.0MB to 20.0MB" in table
    assert "FAIL  written_bytes@app>50%: app went from 20.0MB to 40.0MB" in table


def test_mpi_calls_are_compared_by_their_time(tmp_path):
    def side(name, ms):
        run = Run(name)
        run.process(rank=0).region("MPI_Allreduce", 10, {"wall_ns": ms * MS}, kind="mpi").main(
            {"wall_ns": SECOND, "cpu_ns": SECOND, "mpi_ns": ms * MS}).exit()
        return run.write(tmp_path / name)

    table = threadstat("diff", side("old", 100), side("new", 300), "--by", "mpi").stdout
    assert cells(table, "MPI_Allreduce") == ["100ms", "300ms", "+200.0%"]
