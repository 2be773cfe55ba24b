"""Shells, build tools, runtimes and a server behave as they do bare."""

import os
import re
import signal
import socket
import subprocess
import sys
import time

import pytest

from harness import Record, execute, measure, program, shim_environment
from unharmed import GUESTS, audit, build, compare, once

needs = pytest.mark.needs_commands
WORK = f"{program('children')} work_as_told"

SCRIPT = f"""
trap 'echo trapped' TERM; kill $$
exec 3>three 9>nine; echo 3 >&3; echo 9 >&9; exec 3>&-
({WORK} sub:500; exit 4); echo $?
echo "$({WORK} quoted:500 2>&1)" | cat | sort
{WORK} behind:500 & wait $!
yes | head -n 1
absent 2>/dev/null; echo $?
sh -c 'kill -PIPE $$'; echo $?
exec {WORK} last:500
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return tmp_path_factory.mktemp("built")


@pytest.mark.parametrize("shell", [pytest.param(s, marks=needs(s)) for s in ("bash", "dash")])
def test_a_shell_script(tmp_path, engine, shell):
    run = compare(tmp_path, engine, [shell, "-c", SCRIPT])
    assert run.workers() == once("sub:500", "quoted:500", "behind:500", "last:500")


@needs("bash")
def test_bash_redirects_onto_our_numbers(tmp_path, engine):
    script = "for n in 512 513 514 1024 1025 1026; do eval \"exec $n>f$n; echo $n >&$n\"; done; :"
    assert "bash" in compare(tmp_path, engine, ["bash", "-c", "ulimit -Sn 2048; " + script]).table


@needs("make")
def test_parallel_make(tmp_path, engine):
    makefile = tmp_path / "Makefile"
    makefile.write_text(f"all: {' '.join(f'{n}.out' for n in range(12))}\n"
                        f"%.out:\n\t@{WORK} job:500 && echo $* > $@\n")
    run = compare(tmp_path, engine, ["make", "-s", "-j4", "-f", makefile], env={"MAKEFLAGS": ""})
    assert run.workers() == {"job:500": 12}


def test_python(tmp_path, engine):
    run = compare(tmp_path, engine, [sys.executable, "-B", "-c", (
        "import runpy, sys; sys.tracebacklimit = 0; "
        f"runpy.run_path('{GUESTS / 'threads.py'}', run_name='__main__')")], stray=1500,
        orphans=True, options={"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)})
    assert run.status == -signal.SIGINT and "signal 2" in run.endings()
    assert run.workers() == once("thread:3000", "fork:3000")


@needs("node")
def test_node_dies_of_sigterm(tmp_path, engine):
    script = """
        console.log(require('child_process').execSync('echo child 2>&1').toString());
        new (require('worker_threads').Worker)('1', {eval: true}).on('exit', () => {
            process.kill(process.pid, 'SIGTERM');
            setTimeout(() => {}, 60000);
        });"""
    run = compare(tmp_path, engine, ["node", "-e", script])
    assert run.status == -signal.SIGTERM and run.endings()[-1] == "signal 15"
    assert len(run.record.threads()) > 4 and not run.record.threads(foreign=True)


@needs("java", "javac")
def test_a_jvm(tmp_path, engine, built):
    if not (built / "Workers.class").exists():
        assert execute(["javac", "-d", built, GUESTS / "Workers.java"]).returncode == 0
    run = compare(tmp_path, engine, ["java", "-Xcheck:jni", "-cp", built, "Workers"], orphans=True)
    assert run.stdout == "overflow caught\nhook ran\n" and "exit 143" in run.endings()
    assert run.record.thread("java-worker")["counts"][engine.faults] > 100


@needs("rustc")
def test_rust_and_its_stack_overflow_message(tmp_path, engine, built):
    guest = built / "overflow"
    if not guest.exists():
        build(guest, "rustc", GUESTS / "overflow.rs")
    assert compare(tmp_path, engine, [guest]).record.thread("rust-worker")
    run = measure(tmp_path / "deep", [guest, "deep"], **engine.settings)
    assert run.status == -signal.SIGABRT
    assert re.search("thread 'deep'.* has overflowed its stack", run.stderr)
    assert run.record.thread("deep") and run.record.of_type("exit", signal=6)


@needs("go")
@pytest.mark.parametrize("through_libc", [True, False])
def test_cgo(tmp_path, engine, built, through_libc):
    guest = built / "cgo"
    if not guest.exists():
        done = execute(["env", f"GOCACHE={os.environ.get('GOCACHE', built / 'cache')}",
                        "CGO_ENABLED=1", "go", "build", "-o", guest, GUESTS / "cgo.go"],
                       timeout=600)
        assert done.returncode == 0, done.stderr
    run = compare(tmp_path, engine, [guest] + ["exit"] * through_libc, unfinished=not through_libc)
    assert "nil pointer" in run.stdout and run.programs() == once("cgo", "echo")
    assert run.endings() == ["exit 0"] + ["exit 3"] * through_libc


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@needs("redis-server", "redis-cli")
def test_redis_with_a_background_save_and_sigterm(tmp_path, engine):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = str(listener.getsockname()[1])

    def ask(*words):
        return execute(["redis-cli", "-h", "127.0.0.1", "-p", port, *words]).stdout

    environment = shim_environment(output=tmp_path, **engine.settings)
    with subprocess.Popen(["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""],
                          env=environment, cwd=tmp_path, text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as server:
        try:
            assert any("Ready to accept" in line for line in server.stdout)
            assert ask("set", "key", "treasure") == "OK\n" and "started" in ask("bgsave")
            wait_until(lambda: "rdb_bgsave_in_progress:0" in ask("info", "persistence"))
            server.terminate()
            log, table = server.communicate(timeout=60)
        finally:
            server.kill()
    assert server.returncode == 0 and "Background saving terminated with success" in log
    assert b"treasure" in (tmp_path / "dump.rdb").read_bytes() and "1 other process" in table
    record = Record.read(tmp_path)
    audit(record)
    assert [line["status"] for line in record.of_type("exit")] == [0, 0]
    assert any(thread["name"].startswith("bio_") for thread in record.threads())


TOOLS = {
    "git": "git init -q . && echo a > a && git add a && git write-tree && git grep a; rm -rf .git",
    "perl": "perl -e '$SIG{ALRM} = sub { print `echo rang` }; kill ALRM => $$; exec \"true\"'",
    "sort": "seq 200000 | sort --parallel=4 -S 20M -r | cksum",
    "tar": "seq 9999 > a && tar --mtime=@0 -cJf a.txz a && find . -name '*.txz' -exec tar tf {} +",
    "strace": "strace -f -o /dev/null sh -c 'echo traced; exit 3'",
    "gdb": "gdb -nx -q -batch -ex run --args echo debugged 2>&1 | grep ^debugged",
}


@pytest.mark.parametrize("tool", [pytest.param(tool, marks=needs(tool)) for tool in TOOLS])
def test_everyday_tools(tmp_path, engine, tool):
    # Tracers try out the kernel on children that they then kill.
    run = compare(tmp_path, engine, ["sh", "-c", TOOLS[tool]], orphans=True,
                  unfinished=9 if tool in ("strace", "gdb") else 0)
    assert run.stdout and run.table


@pytest.mark.needs_commands("chromium")
def test_chromiums_sandbox_finds_no_thread_of_the_samplers(unprivileged):
    (unprivileged.directory / "page.html").write_text("<script>document.write(6 * 7)</script>")
    command = ["chromium", "--headless", "--disable-gpu", "--disable-background-networking",
               "--host-resolver-rules=MAP * ~NOTFOUND", "--dump-dom",
               f"file://{unprivileged.directory}/page.html"]
    if "42" not in unprivileged.execute(command).stdout:
        pytest.skip("Chromium's sandbox does not work on this machine")
    run = unprivileged.measure(command, interval="100ms", output="record")
    assert run.status == 0 and "42" in run.stdout and run.record.of_type("sample")
