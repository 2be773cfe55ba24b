"""threadstat does its job when it is installed outside the checkout, in each way that it ships."""

import os
import shutil

import pytest

from harness import BUILD, ROOT, SHIM, Record, clean_environment, execute, program

LIBRARY = SHIM.relative_to(BUILD)
PAGES = 2000
WORK = [program("instructions"), f"faults={PAGES}"]


def succeed(command, env=None, **options):
    done = execute(command, env, timeout=900, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_counts(launcher, directory, **variables):
    directory.mkdir()
    done = execute([*launcher, *WORK], clean_environment(**variables), 900, cwd=directory)
    assert done.returncode == 0, done.stderr
    assert "faults1" in done.stderr
    assert PAGES <= Record.read(directory).thread("faults1")["counts"]["minor_faults"] < PAGES + 20


def assert_works(prefix, tmp_path):
    threadstat = prefix / "bin/threadstat"
    assert_counts([threadstat, "run", "--"], tmp_path / "run")
    assert "faults1" in succeed([threadstat, "report"], cwd=tmp_path / "run")
    maps = succeed([threadstat, "run", "--", "cat", "/proc/self/maps"], cwd=tmp_path)
    assert str(prefix / LIBRARY) in maps and str(SHIM) not in maps
    assert_counts([], tmp_path / "preload", LD_PRELOAD=prefix / LIBRARY)


def package(generator, directory):
    succeed(["cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", directory])
    [file] = directory.glob("threadstat*")
    return file


@pytest.mark.needs_commands("dpkg-deb", "dpkg-shlibdeps", "file")
def test_from_the_deb(tmp_path):
    deb = package("DEB", tmp_path / "package")
    depends = succeed(["dpkg-deb", "--field", deb, "Depends"])
    assert all(name in depends for name in ("libc6", "libpapi", "libdw")), depends
    succeed(["dpkg-deb", "--extract", deb, tmp_path / "root"])
    assert_works(tmp_path / "root/usr", tmp_path)


def test_from_the_tarball(tmp_path):
    succeed(["tar", "-xf", package("TGZ", tmp_path / "package")], cwd=tmp_path)
    [prefix] = tmp_path.glob("threadstat-*")
    assert_works(prefix, tmp_path)


@pytest.fixture
def moved(tmp_path):
    succeed(["cmake", "--install", BUILD, "--prefix", tmp_path / "first"])
    return (tmp_path / "first").rename(tmp_path / "second")


def test_after_the_tree_has_moved(moved, tmp_path):
    assert_works(moved, tmp_path)


def test_from_a_clone_by_try_and_then_installed(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this tree is not a git checkout")
    clone = tmp_path / "a clone"
    succeed(["git", "clone", "--quiet", "--depth=1", ROOT.as_uri(), clone])
    # Optimising would only make the test slow.
    assert_counts([clone / "tools/try"], tmp_path / "try", CMAKE_BUILD_TYPE="None")
    demo = execute([clone / "tools/try"], clean_environment(XDG_STATE_HOME=tmp_path / "state"))
    assert demo.returncode == 0, demo.stderr
    assert len(Record.read(tmp_path / "state").threads()) > 2
    assert succeed(["git", "status", "--porcelain"], cwd=clone) == ""

    succeed(["cmake", "--install", clone / "build", "--prefix", tmp_path / "prefix"])
    shutil.rmtree(clone)
    assert_works(tmp_path / "prefix", tmp_path)


def test_the_shim_builds_alone_with_only_papi_and_inih(tmp_path):
    modules = tmp_path / "modules"
    modules.mkdir()
    for module in ("papi", "inih"):
        directory = succeed(["pkg-config", "--variable=pcfiledir", module]).strip()
        shutil.copy(f"{directory}/{module}.pc", modules)
    build, prefix = tmp_path / "build", tmp_path / "prefix"
    succeed(["cmake", "-S", ROOT, "-B", build, "-DTHREADSTAT_BUILD_TOOLS=OFF",
             "-DBUILD_TESTING=OFF", "-DCMAKE_BUILD_TYPE=Debug"],
            clean_environment(PKG_CONFIG_LIBDIR=modules, PKG_CONFIG_PATH=""))
    succeed(["cmake", "--build", build, "--parallel", "2"])
    succeed(["cmake", "--install", build, "--prefix", prefix])
    assert not (prefix / "bin").exists()
    assert_counts([], tmp_path / "preload", LD_PRELOAD=prefix / LIBRARY)


CLIENT = "#include <threadstat.h>\nint main(void) { return 0; }\n"


def test_pkg_config_finds_a_moved_tree(moved, tmp_path):
    environment = clean_environment(PKG_CONFIG_PATH=moved / LIBRARY.parent / "pkgconfig")
    flags = succeed(["pkg-config", "--cflags", "--libs", "threadstat"], environment).split()
    succeed(["cc", "-xc", "-", *flags, "-o", tmp_path / "client"], input=CLIENT)
    preload = succeed(["pkg-config", "--variable=preload", "threadstat"], environment).strip()
    assert os.path.samefile(preload, moved / LIBRARY)


def test_cmake_finds_a_moved_tree(moved, tmp_path):
    (tmp_path / "client.c").write_text(CLIENT)
    (tmp_path / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.16)
        project(client C)
        find_package(threadstat 0.1 REQUIRED)
        add_executable(client client.c)
        target_link_libraries(client threadstat::threadstat)
        add_custom_target(measure ALL
          COMMAND threadstat::command run -- $<TARGET_FILE:client>
          COMMAND env LD_PRELOAD=$<TARGET_FILE:threadstat::preload> $<TARGET_FILE:client>)
        """)
    succeed(["cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={moved}"])
    succeed(["cmake", "--build", "."], cwd=tmp_path / "build")
    processes = Record.read(tmp_path / "build").of_type("process")
    assert [process["program"] for process in processes] == ["client", "client"]


def test_missing_packages_are_named_where_there_is_no_apt(tmp_path):
    for command in ("bash", "dirname"):
        (tmp_path / command).symlink_to(shutil.which(command))
    done = execute([ROOT / "packaging/install-packages", "build"], {"PATH": str(tmp_path)})
    assert done.returncode == 1
    assert "libpapi-dev" in done.stderr and "cmake" in done.stderr
    assert "qemu" not in done.stderr


def test_apt_is_asked_for_just_what_is_missing(tmp_path):
    """On a copy of the installer with a list of its own, and an apt that only takes notes."""
    shutil.copy(ROOT / "packaging/install-packages", tmp_path)
    (tmp_path / "packages.txt").write_text(
        f"build present command:sh\nbuild gone|wanted file:{tmp_path}/sign\ntest other file:/-\n")
    stubs = {"sudo": 'exec "$@"',
             "apt-cache": '[ "$2" = gone ] && echo "Candidate: (none)" || echo "Candidate: 1.0"',
             "apt-get": f'echo "$*" >>{tmp_path}/log; [ "$2" = update ] || touch {tmp_path}/sign'}
    for name, script in stubs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    for _ in range(2):
        succeed([tmp_path / "install-packages", "build"], {"PATH": f"{tmp_path}:/usr/bin:/bin"})
    assert (tmp_path / "log").read_text().splitlines() == [
        "-q update", "-q install -y --no-install-recommends wanted"]
