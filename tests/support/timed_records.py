"""Records for the views: with samples at chosen times, with hostile names, and very large."""

from records import MS, SECOND, Run

HOSTILE = ("</script><script>window.hit=1</script>", "\"><img src=x onerror=window.hit=1>",
           "' onmouseover='window.hit=1", "&amp; %s %n <!--", "</title></svg><b>")


def phases(interval=SECOND, finished=True):
    """Ten intervals. `early` has a core for the first four, and `late` half of one for the last
    four. Each has 100 faults and 2 instructions a cycle for a second on a core. The faults of
    `late` are read only every other time."""
    run = Run()
    process = run.process(interval_ns=interval, events=("ins", "cyc"), metrics={"ipc": "ins / cyc"})

    def counts(tick, cpu, with_faults=True):
        faults = {"minor_faults": 100 * cpu // SECOND} if with_faults else {}
        return {"wall_ns": tick * interval, "cpu_ns": cpu, "ins": 2 * cpu, "cyc": cpu} | faults

    for tick in range(1, 5):
        process.sample("early", 11, tick * interval, counts(tick, tick * interval))
    for tick in range(7, 11):
        process.sample("late", 12, tick * interval,
                       counts(tick, (tick - 6) * interval // 2, with_faults=tick % 2 == 0))
    if finished:
        end = 10 * interval
        process.thread("early", counts(10, 4 * interval), tid=11, time_ns=end)
        process.thread("late", counts(10, 2 * interval), tid=12, time_ns=end)
        process.exit(time_ns=end)
    return run


def hostile():
    """Each text that users choose, in each place."""
    run = Run(host=HOSTILE[2])
    for rank, text in enumerate(HOSTILE):
        events = [HOSTILE[0], {"name": HOSTILE[1], "source": None, "missing": HOSTILE[1]}]
        process = run.process(text, pid=10 + rank, rank=rank, events=events, command=HOSTILE)
        counts = {"wall_ns": SECOND, "cpu_ns": (rank + 1) * MS, HOSTILE[0]: 5}
        process.region(text, 77, counts).thread(text, counts, tid=77)
        process.main(counts, name=text[:15]).exit(warnings=[text])
    return run


def crowd(threads, processes=1, name=lambda number: f"worker-{number}"):
    """Short threads, one after the other, each with a millisecond of CPU time."""
    run = Run()
    each = threads // processes
    for rank in range(processes):
        process = run.process(pid=10 + rank, rank=rank if processes > 1 else None)
        for number in range(rank * each, (rank + 1) * each):
            counts = {"wall_ns": 3 * MS, "cpu_ns": MS, "run_queue_ns": number, "minor_faults": 7}
            process.thread(name(number), counts, tid=1_000_000 + number, start_ns=number * MS,
                           time_ns=(number + 3) * MS)
        process.exit(time_ns=(threads + 3) * MS)
    return run


def letters(number):
    """A name that folds with no other."""
    return "".join(chr(ord("g") + int(digit)) for digit in str(number))
