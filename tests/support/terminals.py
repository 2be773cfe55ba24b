"""Running the command on a pseudo-terminal."""

import contextlib
import os
import pty
import subprocess
import termios

from harness import THREADSTAT, clean_environment


@contextlib.contextmanager
def on_terminal(*arguments, columns=100, cwd=None, **variables):
    """Gives the process, and the terminal's other end as a file."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (50, columns))
    environment = clean_environment(**{"TERM": "xterm", "NO_COLOR": ""} | variables)
    with subprocess.Popen([THREADSTAT, *map(str, arguments)], env=environment, cwd=cwd,
                          stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        with open(ours, "r+b", buffering=0) as terminal:
            yield process, terminal


def read_until(terminal, wanted=None):
    """What is shown up to `wanted`, or until the terminal is let go, which reads as EIO."""
    shown = b""
    with contextlib.suppress(OSError):
        while not (wanted and wanted in shown) and (more := terminal.read(65536)):
            shown += more
    return shown


def shown_on_terminal(*arguments, **options):
    with on_terminal(*arguments, **options) as (process, terminal):
        shown = read_until(terminal)
        assert process.wait() == 0, shown
    return shown
