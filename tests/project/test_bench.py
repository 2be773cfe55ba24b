"""The benchmark runs and compares the right things. Its figures are not judged here."""

import re
import sys

import pytest

from harness import BUILD, ROOT, clean_environment, execute


def benchmark(*sections):
    done = execute([ROOT / "tests/bench/run", "--quick", *sections],
                   clean_environment(TEST_BUILD_DIR=BUILD), timeout=600)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.needs_commands("xz", "make", "valgrind")
def test_every_section_gives_a_table():
    tables = re.findall(r"^## (\w+): .*\n\n\|.*\n\|---.*\n\|.*\d", benchmark(), re.M)
    assert tables == ("threads waiters first children forks scaling memory hooks sampler running "
                      "instructions build").split()


@pytest.mark.needs_commands("time")
def test_every_interface_is_timed_at_two_sizes():
    done = execute([sys.executable, ROOT / "tests/bench/interfaces.py", "--scale", "0.01"],
                   clean_environment(TEST_BUILD_DIR=BUILD), timeout=600)
    assert done.returncode == 0, done.stderr
    for name in "variables INI run report csv json html trace diff top list doctor".split():
        assert re.search(rf"^\| [^|]*{name}.* \| [\d.]+ ms \| ", done.stdout, re.M)


@pytest.mark.needs_papi
def test_costs_are_shares_of_the_textbook_shims():
    output = benchmark("first")
    assert re.search(r"^\| textbook PAPI shim \| \S+ \| 1\.000 \|", output, re.M)
    assert re.search(r"^\| threadstat, PAPI's names \| \S+ \| \S+ \| 0\.6, ", output, re.M)
