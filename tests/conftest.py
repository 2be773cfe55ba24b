"""Fixtures and markers that all whole-program tests share."""

import contextlib
import functools
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

import harness
import machine
from users import NOBODY, User
from vm import x86
from vm.guest import Guest, guest_obstacle

PAGES_WERE_TAKEN = machine.PagesWereTaken()


@dataclass(frozen=True)
class Engine:
    """A source of page-fault counts: `measure(..., **engine.settings)` fills `engine.faults`."""
    name: str
    settings: dict
    faults: str


def counting(engine, event):
    return Engine(engine, {"engine": engine, "events": event}, event)


OS_ONLY = Engine("os", {"events": "minor_faults"}, "minor_faults")
KERNEL = counting("kernel", "page-faults")
PAPI = counting("papi", "perf::PAGE-FAULTS")


@pytest.fixture(ids=lambda engine: engine.name, params=[
    OS_ONLY,
    pytest.param(KERNEL, marks=pytest.mark.needs_perf_events),
    pytest.param(PAPI, marks=[pytest.mark.needs_papi_sets, pytest.mark.uses_papi]),
])
def engine(request):
    return request.param


@pytest.fixture(scope="session")
def papi_works():
    """Whether the perf_event component of the build's PAPI counts on this machine."""
    return machine.papi_obstacle() is None


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The prefix of an installation of this build."""
    prefix = tmp_path_factory.mktemp("installed")
    done = harness.execute(["cmake", "--install", harness.BUILD, "--prefix", prefix])
    assert done.returncode == 0, done.stderr
    return prefix


@pytest.fixture(scope="session")
def public_tree():
    """A directory that every user can reach, unlike the checkout and pytest's own."""
    path = Path(tempfile.mkdtemp(prefix="threadstat-tests.", dir="/tmp"))
    path.chmod(0o755)
    yield path
    shutil.rmtree(path)


@pytest.fixture
def unprivileged(public_tree):
    """A `User` without privilege: nobody if the tests run as root, else the caller."""
    return User(public_tree, NOBODY if os.geteuid() == 0 else os.geteuid())


@pytest.fixture(params=["root", "unprivileged"])
def user(request, public_tree):
    """Runs a test as root and not."""
    if request.param == "unprivileged":
        return request.getfixturevalue("unprivileged")
    if os.geteuid() != 0:
        pytest.skip("the tests are not running as root")
    return User(public_tree, 0)


@pytest.fixture(scope="session")
def boot(tmp_path_factory):
    """Gives the emulated `Guest` with the asked-for CPU, Arm or x86. Each kind boots once."""
    with contextlib.ExitStack() as guests:
        @functools.cache
        def boot_once(cpu, **options):
            if reason := guest_obstacle(cpu):
                pytest.skip(reason)
            return guests.enter_context(Guest(tmp_path_factory.mktemp("guest"), cpu, **options))
        yield boot_once


@pytest.fixture(scope="module", params=x86.CPUS)
def x86_guest(request, tmp_path_factory):
    """Each Intel and AMD CPU in turn, with the build's PAPI. Its name is `x86_guest.board.cpu`."""
    if reason := guest_obstacle(request.param):
        pytest.skip(reason)
    with Guest(tmp_path_factory.mktemp("guest"), request.param) as guest:
        yield guest


@pytest.fixture
def guest(boot):
    """An arm64 machine with seven counters, whose CPU PAPI knows."""
    return boot("cortex-a57")


OBSTACLES = {
    "needs_perf_events": machine.perf_events_obstacle,
    "needs_pmu": machine.pmu_obstacle,
    "needs_papi": machine.papi_obstacle,
    "needs_papi_sets": machine.papi_sets_obstacle,
}


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    # tests/run collects a report from each file that CTest runs.
    if {"TEST_RESULTS_DIR", "TEST_NAME"} <= os.environ.keys():
        config.option.xmlpath = "{TEST_RESULTS_DIR}/{TEST_NAME}.xml".format_map(os.environ)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        uses_papi = {"papi_works", "x86_guest"}.intersection(item.fixturenames)
        if uses_papi or item.get_closest_marker("needs_papi"):
            item.add_marker("uses_papi")
        # A neighbour's interrupts are charged to whichever thread runs.
        may_try_again = True if item.get_closest_marker("judges_time") else PAGES_WERE_TAKEN
        if config.pluginmanager.hasplugin("rerunfailures"):
            item.add_marker(pytest.mark.flaky(reruns=2, condition=may_try_again))


def pytest_runtest_setup(item):
    PAGES_WERE_TAKEN.start()
    if getattr(item, "execution_count", 1) > 1:
        item.user_properties.append(("tried again", True))
    for marker in item.iter_markers():
        if marker.name in OBSTACLES and (reason := OBSTACLES[marker.name]()):
            pytest.skip(reason)
        if marker.name == "needs_commands":
            if absent := [command for command in marker.args if not shutil.which(command)]:
                pytest.skip(f"not installed: {', '.join(absent)}")
