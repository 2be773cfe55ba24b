"""The help is the one source of the man pages and of completion, and agrees with the code."""

import os
import re

import pytest

from harness import ROOT, clean_environment, execute
from records import threadstat


def subcommands():
    listing = threadstat("--help").stdout.split("Subcommands:\n")[1].split("\n\n")[0]
    return re.findall(r"^  (\w+)", listing, re.M)


def flags_of(subcommand):
    heads = re.findall(r"^ {2,6}(-\S*(?: \S+)*)", threadstat(subcommand, "--help").stdout, re.M)
    return {flag for head in heads for flag in re.findall(r"--[a-z-]+", head)}


def setting_keys():
    keys = re.findall(r'"THREADSTAT_(\w+)"', (ROOT / "config/keys.c").read_text())
    assert len(keys) > 10
    return [key.lower() for key in keys]


def test_every_directory_with_a_subcommand_is_listed():
    directories = {path.parent.name for path in ROOT.glob("tools/*/*.c")
                   if f"Usage: threadstat {path.parent.name}" in path.read_text()}
    assert directories == set(subcommands())


def test_the_help_names_every_flag_of_the_code():
    for subcommand in subcommands():
        code = "".join(path.read_text() for path in ROOT.glob(f"tools/{subcommand}/*.[ch]"))
        taken = re.findall(r'\{"([a-z-]+)", (?:no|required|optional)_argument', code)
        assert taken and {f"--{name}" for name in taken} <= flags_of(subcommand), subcommand
    assert {"--" + key.replace("_", "-") for key in setting_keys()} <= flags_of("run")


def test_the_manual_names_every_subcommand_and_flag():
    manual = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    settings = {"--" + key.replace("_", "-") for key in setting_keys()}
    for subcommand in subcommands():
        assert f"threadstat {subcommand}" in manual
        assert [flag for flag in flags_of(subcommand) - settings - {"--help"}
                if flag not in manual] == []


@pytest.mark.needs_commands("scdoc", "groff")
def test_man_pages_hold_every_subcommand_flag_and_setting(installed):
    def page(name):
        path = installed / f"share/man/man{name[-1]}" / name
        done = execute(["groff", "-man", "-Tascii", "-P-cbu", "-rLL=500n", "-wall", "-Wbreak",
                        path])
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    for subcommand in subcommands():
        assert f"threadstat-{subcommand}(1)" in page("threadstat.1")
        text = page(f"threadstat-{subcommand}.1")
        assert [flag for flag in flags_of(subcommand) if flag not in text] == []
    assert [key for key in setting_keys() if f"{key} = " not in page("libthreadstat.7")] == []


@pytest.fixture
def complete(installed, tmp_path):
    (tmp_path / "events.ini").touch()
    script = ('source "$0"; COMP_WORDS=(threadstat "$@"); COMP_CWORD=$#; _threadstat;'
              'printf "%s\\n" "${COMPREPLY[@]}"')
    completion = installed / "share/bash-completion/completions/threadstat"
    environment = clean_environment(PATH=f"{installed / 'bin'}:{os.environ['PATH']}")

    def offers(line):
        done = execute(["bash", "-c", script, completion, *line.split(" ")], environment,
                       cwd=tmp_path)
        assert (done.returncode, done.stderr) == (0, "")
        return set(done.stdout.split())
    return offers


def test_completion_offers_every_subcommand_flag_and_group(complete):
    assert complete("") >= set(subcommands())
    for subcommand in subcommands():
        assert complete(f"{subcommand} --") == flags_of(subcommand)
    assert complete("run -g ") == {file.stem for file in ROOT.glob("config/groups/*.ini")}
    assert str(os.getpid()) in complete("attach ")


@pytest.mark.parametrize("line", [
    "run --engine", "run --domain", "run --collector", "run --openmp", "run --mpi",
    "report --by", "report --format", "diff --format", "compare --format"])
def test_completion_offers_the_values_that_a_flag_takes(complete, line):
    refusal = threadstat(*line.split(), "?", "true", "true", status=2).stderr
    values = re.search(r"(?:takes|expected) (.* or \w+)", refusal)[1]
    assert complete(line + " ") == set(re.split(", | or ", values))


@pytest.mark.parametrize("line, offers", [
    ("rep", {"report"}),
    ("run --engine = k", {"kernel"}),
    ("run --include ", set()),
    ("run --profile c", {"cpu"}),
    ("run -e cycles,task-c", {"cycles,task-clock"}),
    ("run -c ev", {"events.ini"}),
    ("run -e perf :: PAGE-FAULTS --dom", {"--domain"}),
    ("run --repeat 3 threadsta", {"threadstat"}),
    ("run -- threadsta", {"threadstat"}),
    ("run -- cat --dom", set()),
    ("run cat ev", {"events.ini"}),
    ("report --by rank,l", {"rank,library"}),
    ("report -r ev", {"events.ini"}),
    ("report -f c", {"csv"}),
    ("diff -b p", {"program"}),
    ("compare -r 3 threadsta", {"threadstat"}),
])
def test_completion(complete, line, offers):
    assert complete(line) == offers
