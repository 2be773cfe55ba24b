"""What `threadstat report` makes of damaged, foreign and large input."""

import gzip
import json
import random
import re
import resource
import select
import shutil
import signal
import time

import pytest

from records import Run, as_json, findings, threadstat
from terminals import on_terminal, read_until
from timed_records import crowd


def three_threads():
    run = Run()
    process = run.process()
    for number in 1, 10, 100:
        process.thread(f"w{number}", {"cpu_ns": number})
    process.exit()
    return run


def report_of(tmp_path, data):
    path = tmp_path / "r1.n1.jsonl"
    path.write_bytes(data)
    done = threadstat("report", path, "--format", "json")
    return json.loads(done.stdout), done.stderr.replace(str(path), "FILE")


DAMAGE = {
    "torn": lambda line: line[:40] + b"\n",
    "torn, with the next line behind it": lambda line: line[:40],
    "torn at a brace": lambda line: line[:-2] + b"\n",
    "torn in a string": lambda line: b'{"type":"thread","name":"}\n',
    "zeros": lambda line: b"\0" * len(line),
    "not UTF-8": lambda line: line.replace(b"w10", b"\xff"),
    "a fraction": lambda line: line.replace(b":10}", b":1.5}"),
    "a string": lambda line: line.replace(b":10}", b':"10"}'),
    "beyond 64 bits": lambda line: line.replace(b":10}", b":9223372036854775808}"),
    "no counts": lambda line: line.replace(b"counts", b"other"),
    "an array": lambda line: b"[1]\n",
    "deep": lambda line: b'{"a":' * 5000 + b"1" + b"}" * 5000 + b"\n",
    "endless": lambda line: b"x" * (9 << 20) + b"\n",
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_line_is_named_and_the_rest_is_used(tmp_path, kind):
    lines = three_threads().text().encode().splitlines(keepends=True)
    lines[2] = DAMAGE[kind](lines[2])
    document, errors = report_of(tmp_path, b"".join(lines))
    assert errors.startswith("threadstat: FILE:3: skipped") and errors.count("\n") == 1
    assert document["total"]["counts"]["cpu_ns"] == 101
    assert document["total"]["marks"] == document["rows"][0]["marks"] == {"cpu_ns": ["incomplete"]}
    assert findings(document, "damaged_lines")


def test_threads_outlive_their_process_line(tmp_path):
    document, errors = report_of(tmp_path, three_threads().text().encode()[20:])
    assert "FILE:1:" in errors and document["total"]["counts"]["cpu_ns"] == 111


def test_much_damage_is_counted_but_not_listed(tmp_path):
    document, errors = report_of(tmp_path, three_threads().text().encode() + b"junk\n" * 1000)
    assert document["run"]["damaged_lines"] == 1000 and errors.count("\n") == 11


HARMLESS = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "BOM": lambda text: "\ufeff" + text,
    "blank lines and indentation": lambda text: text.replace("\n", "\n\n  "),
    "no last newline": lambda text: text.rstrip(),
    "sorted keys": lambda text: "".join(
        json.dumps(json.loads(line), sort_keys=True) + "\n" for line in text.splitlines()),
    "exponents": lambda text: text.replace("1700000000000000000", "1.7e+18"),
    "later additions": lambda text: text.replace('"tid"', '"new":[{"x":1e99}],"tid"')
    + '{"type":"future"}\n',
}


@pytest.mark.parametrize("kind", HARMLESS)
def test_a_file_as_people_save_it(tmp_path, kind):
    text = three_threads().text()
    assert report_of(tmp_path, HARMLESS[kind](text).encode()) == report_of(tmp_path, text.encode())


def test_a_file_given_twice_or_copied_counts_once(tmp_path):
    path = three_threads().write(tmp_path)
    shutil.copy(path, tmp_path / "backup.jsonl")
    assert as_json("report", tmp_path, path)["total"]["counts"]["cpu_ns"] == 111


def on_host(host, pid=10, ppid=1):
    run = Run(host=host)
    run.process(pid=pid, ppid=ppid, key=host).main({"cpu_ns": 100}).exit()
    return run


def test_files_that_were_joined_count_once(tmp_path):
    a, b, c = (on_host(host).write(tmp_path).read_text() for host in "abc")
    (tmp_path / "all.jsonl").write_text(a + b)
    assert as_json("report", tmp_path)["total"]["counts"]["cpu_ns"] == 300
    (tmp_path / "more.jsonl").write_text(b + c)
    assert as_json("report", tmp_path)["total"]["counts"]["cpu_ns"] == 300


@pytest.mark.parametrize("pieces", [
    "whole whole", "start whole", "whole start", "whole other whole"])
def test_a_record_joined_to_its_own_copy_counts_once(tmp_path, pieces):
    whole = three_threads().text()
    texts = {"whole": whole, "start": "".join(whole.splitlines(keepends=True)[:3]),
             "other": on_host("b").text()}
    document, errors = report_of(tmp_path, "".join(map(texts.get, pieces.split())).encode())
    assert document["total"]["counts"]["cpu_ns"] == (211 if "other" in pieces else 111)
    assert document["run"]["complete"] and "repeats itself" in errors


@pytest.mark.parametrize("seed", range(10))
def test_any_join_of_files_and_early_copies_counts_each_host_once(tmp_path, seed):
    chance, pieces = random.Random(seed), []
    for host, cpu_ns in ("a", 1), ("b", 10), ("c", 100):
        run = Run(host=host)
        for pid in 10, 11:
            run.process(pid=pid, key=f"{host}{pid}").main({"cpu_ns": cpu_ns}).exit()
        lines = run.text().splitlines(keepends=True)
        pieces += [lines, *(lines[:chance.randint(1, 6)] for _ in range(chance.randint(0, 3)))]
    chance.shuffle(pieces)
    for piece in pieces:
        with open(tmp_path / f"{chance.randint(1, 3)}.jsonl", "a") as file:
            file.writelines(piece)
    document = as_json("report", tmp_path)
    assert document["total"]["counts"]["cpu_ns"] == 222 and document["run"]["complete"]


def repeats(count):
    for number in range(count):
        run = Run(f"r{number}")
        run.process(key=f"k{number}").main({"cpu_ns": number}).exit()
        yield run.text()


def test_each_run_of_a_joined_file_is_read_from_its_own_lines(tmp_path):
    """Reading the whole file for each run would report the damage three times."""
    first, second, third = repeats(3)
    (tmp_path / "all.jsonl").write_text(first + second + "junk\n" + third)
    errors = threadstat("report", tmp_path, "--run", "all").stderr
    assert errors.count("\n") == 1 and "all.jsonl:7: skipped" in errors


def test_runs_whose_lines_are_mixed_stay_whole(tmp_path):
    runs = [text.splitlines(keepends=True) for text in repeats(3)]
    (tmp_path / "all.jsonl").write_text("".join(line for lines in zip(*runs) for line in lines))
    for number in range(3):
        document = as_json("report", tmp_path, "--run", f"r{number}")
        assert document["total"]["counts"]["cpu_ns"] == number and document["run"]["complete"]


def test_a_parent_is_on_the_same_host(tmp_path):
    (tmp_path / "all.jsonl").write_text(on_host("a").text() + on_host("b", 11, ppid=10).text())
    table = threadstat("report", tmp_path, "--by", "process").stdout
    assert "2 processes" in table and "└" not in table


@pytest.mark.parametrize("before", ["\ufeff", "  ", '{"type":"thread","pi', "x" * 200_000 + "\r\n"],
                         ids=["BOM", "indented", "torn", "far"])
def test_commands_are_found_wherever_their_lines_stand(tmp_path, before):
    for host in "a", "b":
        run = Run(host=host)
        run.process().main({"cpu_ns": 1}).exit()
        first = run.text()
        run.process(pid=11, command=["cc", f"{host}.c"]).main({"cpu_ns": 2}).exit()
        (tmp_path / f"r1.{host}.jsonl").write_text(first + before + run.text()[len(first):])
    assert [(row["command"], row["file"]) for row in as_json(
        "report", tmp_path, "--by", "process")["rows"]] == [
        ("app", None), ("cc a.c", "a.c"), ("app", None), ("cc b.c", "b.c")]


@pytest.mark.parametrize("data, message", [
    (b"", "is empty"),
    (b"[threadstat]\nevents = cycles\n", "is not a threadstat record"),
    (b'{"type":"user","name":"x"}\n', "is not a threadstat record"),
    (gzip.compress(three_threads().text().encode(), mtime=0), "uncompressed"),
    (three_threads().text().encode("utf-16"), "UTF-8"),
    (three_threads().text().replace('"format":1', '"format":2').encode(), "newer threadstat"),
], ids=["empty", "ini", "other JSON", "gzip", "UTF-16", "newer"])
def test_a_wrong_file(tmp_path, data, message):
    (tmp_path / "file").write_bytes(data)
    done = threadstat("report", tmp_path / "file", status=2)
    assert message in done.stderr and done.stderr.count("\n") == 1 and not done.stdout


def test_no_record(tmp_path):
    assert "holds no record" in threadstat("report", tmp_path, status=2).stderr
    assert "no record here" in threadstat("report", cwd=tmp_path, status=2).stderr
    assert "No such file" in threadstat("report", tmp_path / "absent", status=2).stderr
    assert "not a regular file" in threadstat("report", "/dev/null", status=2).stderr


def within(megabytes):
    limit = megabytes << 20
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))}


def test_memory_does_not_grow_when_processes_take_turns(tmp_path):
    threads, run = 300_000, Run()
    run.process(pid=10), run.process(pid=11)
    with open(run.write(tmp_path), "a") as file:
        file.writelines(f'{{"type":"thread","key":"{10 + n % 2}-a","tid":{n + 20},"name":"w{n}",'
                        f'"counts":{{"cpu_ns":1}}}}\n' for n in range(threads))
    assert as_json("report", tmp_path, **within(12))["rows"][0]["counts"]["cpu_ns"] == threads


def test_memory_does_not_grow_with_the_length_of_commands(tmp_path):
    run = Run()
    for pid in range(10_000):
        run.process(pid=pid + 10, command=["cc", f"{pid:0990}"]).main({"cpu_ns": pid}).exit()
    table = threadstat("report", run.write(tmp_path), "--by", "process", **within(16)).stdout
    assert "(9980 more)" in table


def test_a_table_of_all_threads_takes_little_memory(tmp_path):
    table = threadstat("report", crowd(30_000).write(tmp_path), "--by", "thread", "--top", "all",
                       **within(24)).stdout
    assert table.count("\nworker-") == 30_000


@pytest.mark.parametrize("by", ["name", "thread"])
def test_memory_does_not_grow_with_the_threads(tmp_path, by):
    """At 100 bytes a thread, these would not fit."""
    threads = 200_000
    run = three_threads()
    with open(run.write(tmp_path), "a") as file:
        file.writelines(f'{{"type":"thread","pid":10,"key":"10-a","tid":{n},"name":"w{n}",'
                        f'"counts":{{"cpu_ns":1}}}}\n' for n in range(threads))
    document = as_json("report", tmp_path, "--by", by, "--top", "5", **within(16))
    assert document["total"]["counts"]["cpu_ns"] == threads + 111


def test_a_slow_read_shows_progress_on_a_terminal(tmp_path):
    record = crowd(100_000).write(tmp_path)
    with on_terminal("report", record) as (process, terminal):
        # Stopping it makes the read slow on any machine.
        while process.poll() is None and not select.select([terminal], [], [], 0.01)[0]:
            process.send_signal(signal.SIGSTOP)
            time.sleep(0.3)
            process.send_signal(signal.SIGCONT)
        shown = read_until(terminal)
    assert re.match(rb"(\rReading the record: \d+% of \d+ MB)+\r\x1b\[K", shown)
    assert threadstat("report", record).stderr == ""


@pytest.mark.parametrize("stem", ["simulation::solver::" * 5, "漢字" * 30, "x" + "漢字" * 30])
def test_a_long_name_keeps_its_end(tmp_path, stem):
    run = Run()
    process = run.process()
    for end in "(a)", "(bb)":
        process.thread(stem + end, {"cpu_ns": 5})
    process.exit()
    lines = [line for line in threadstat("report", run.write(tmp_path)).stdout.splitlines()
             if line.startswith(stem[:8])]
    assert sorted(line.split()[0].rpartition("(")[2] for line in lines) == ["a)", "bb)"]
    widths = {sum(2 if ord(character) > 0x2e80 else 1 for character in line) for line in lines}
    assert len(widths) == 1 and max(widths) <= 100
