"""How `threadstat report` writes names and numbers."""

import random

import pytest

from records import Run, as_csv, as_json, by_name, cpu, record_of, threadstat


def test_names_stay_text(tmp_path):
    names = ["\x1b[2J\x9b", "=cmd|'x'!A", " @SUM(B)", 'a,"b"\nc', "</script>", "线程é", "\u202eevil"]
    record_of(tmp_path, *[(name, cpu(1)) for name in names], command=names)
    outputs = [threadstat("report", tmp_path, "-f", form).stdout
               for form in ("table", "csv", "json")]
    assert not any(bad in output for output in outputs for bad in "\x1b\x9b")
    assert set(by_name(as_json("report", tmp_path)["rows"])) == set(names)
    assert set(by_name(as_csv("report", tmp_path))) == {
        "?[2J?", "'=cmd|'x'!A", "' @SUM(B)", 'a,"b"?c', "</script>", "线程é", "?evil"}


@pytest.mark.parametrize("by", ["thread", "name", "process", "program", "rank", "host", "region"])
def test_many_events_and_long_names_fit_100_columns(tmp_path, by):
    events = {f"perf::A_RATHER_LONG_EVENT:{n}": 10**n for n in range(12)}
    run = Run(host="h" * 60)
    process = run.process("p" * 200, events=events, rank=0, command=["x" * 300])
    process.region("r" * 300, 10, cpu(1) | events).main(cpu(1) | events, "p" * 15).exit()
    run.write(tmp_path)
    table = threadstat("report", "--by", by, cwd=tmp_path).stdout
    assert max(map(len, table.splitlines())) <= 100 and all(name in table for name in events)


def test_numbers_are_written_with_15_digits(tmp_path):
    chance = random.Random(5)
    counts = [chance.randrange(10 ** chance.randrange(1, 18)) for _ in range(500)]
    record_of(tmp_path, *(("w", {"cpu_ns": count}) for count in counts))
    rows = as_csv("report", tmp_path, "--by", "thread", "--metric", "us = cpu_ns / 1000")
    assert len(rows) == len(counts)
    for row in rows:
        assert row["us"] == f"{float(row['cpu_ns']) / 1000:.15g}"
