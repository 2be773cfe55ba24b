"""Records of a chosen size, for the tests and the benchmark of the pages."""

from records import MS, SECOND, Run

FLAGS = [f"-DOPTION_NUMBER_{number}=yes" for number in range(12)]


def build(files=30):
    """For each file, a compiler inside two wrappers."""
    run = Run()
    run.process("make", pid=2).main({"wall_ns": SECOND, "cpu_ns": MS}, "make").exit()
    for number in range(files):
        parent = 2
        for step, (name, ms) in enumerate([("sh", 1), ("cc", 2), ("cc1", 100 + number)]):
            pid = 10 + 3 * number + step
            run.process(name, pid, ppid=parent, start_ns=pid,
                        command=[name, *FLAGS, f"src/file{number}.c", *FLAGS]).main(
                {"wall_ns": SECOND, "cpu_ns": ms * MS}, name).exit()
            parent = pid
    return run


def mpi_ranks(compute_ms):
    run = Run()
    for rank, ms in enumerate(compute_ms):
        run.process(pid=10 + rank, rank=rank).main(
            {"wall_ns": SECOND, "cpu_ns": SECOND, "mpi_ns": SECOND - ms * MS}).exit()
    return run


def explained(threads, functions):
    """Threads of ten roles, each with polls of its waits and samples in every function."""
    run = Run()
    kinds = "blocked_ns", "wait_mutex_ns", "wait_socket_ns", "wait_other_ns"
    process = run.process(events=[{"name": name, "source": "os"} for name in kinds])
    counts = {"wall_ns": SECOND, "cpu_ns": 200 * MS, "run_queue_ns": 0, "blocked_ns": 800 * MS}
    for tid in range(100, 100 + threads):
        process.thread(f"{'ghijklmnop'[tid % 10]}-{tid}", counts, tid=tid)
        run.side_line("waits", 10, tid, polls={"wait_mutex_ns": 70, "wait_socket_ns": 10})
        run.side_line("profile", 10, tid, event="cpu_ns", functions=[
            {"name": f"step_{number}", "library": "app", "samples": 1, "count": 1000 + number}
            for number in range(functions)])
    process.exit()
    return run
