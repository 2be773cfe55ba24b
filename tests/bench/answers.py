"""Milliseconds from the command to its report, for short runs of large programs.

Usage: python3 tests/bench/answers.py. Programs that are not installed are left out.
"""

import shutil
import statistics
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path[:0] = [str(HERE.parent / "support"), str(HERE / "overhead")]
from contest import BARE, Tool, counters_kept_open, take_turns  # noqa: E402
from harness import THREADSTAT  # noqa: E402

ROUNDS = 7
SOURCES = {"main.c": "int main(void) { return 0; }\n",
           "main.rs": 'fn main() { println!("hello"); }\n',
           "Main.java": "class Main { public static void main(String[] words) {} }\n"}
COMMANDS = [["clang", "-O2", "-c", "main.c"], ["node", "-e", "1"], ["rustc", "-O", "main.rs"],
            [sys.executable, "-c", "import asyncio, sqlite3"], ["java", "Main.java"]]
FLAGS = [[], ["-g", "waits"], ["--profile", "cpu"], ["--functions", "dgemm_"],
         ["--collector", "outside"]]
TOOLS = [BARE, *(Tool(" ".join(["run", *flags]), prefix=(THREADSTAT, "run", *flags, "--"))
                 for flags in FLAGS)]


def main():
    print("| Program |", " | ".join(tool.name for tool in TOOLS), "|")
    print("|---" * (1 + len(TOOLS)) + "|")
    with tempfile.TemporaryDirectory() as directory, counters_kept_open():
        for name, text in SOURCES.items():
            Path(directory, name).write_text(text)
        for command in COMMANDS:
            if not shutil.which(command[0]):
                continue
            times = take_turns(TOOLS, ROUNDS, lambda tool: tool.run(command, directory)[1])
            cells = (f"{statistics.median(times[tool]) / 1e6:.0f}" for tool in TOOLS)
            print(f"| {Path(command[0]).name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
