"""Starting MPI jobs on this machine."""

import shutil

import pytest

from harness import ROOT, clean_environment, execute

SOURCES = ROOT / "tests/programs/mpi"


class Launcher:
    def __init__(self, flavour, directory):
        self.flavour = flavour
        self.directory = directory
        self.command = f"mpirun.{flavour}"
        if not shutil.which(self.command):
            pytest.skip(f"not installed: {self.command}")

    def launch(self, command, ranks=3, flags=(), **variables):
        if self.flavour == "openmpi":
            flags = ["--oversubscribe", "--allow-run-as-root", "--bind-to", "none", *flags]
        for name, value in variables.items():
            flags = [*flags, *(["-x", f"{name}={value}"] if self.flavour == "openmpi"
                               else ["-genv", name, value])]
        return execute([self.command, *flags, "-n", ranks, *command], cwd=self.directory)

    def build(self, output, *words, compiler="mpicc"):
        """Compiles with this MPI's wrapper, and returns the output's path."""
        wrapper = f"{compiler}.{self.flavour}"
        header = execute([wrapper, "-E", "-include", "mpi.h", "-xc", "/dev/null"]) if shutil.which(
            wrapper) else None
        if not header or header.returncode:
            pytest.skip(f"not installed: the development files of {self.flavour}")
        done = execute([wrapper, "-O2", "-pthread", "-D_GNU_SOURCE", "-I", ROOT, *words, "-o",
                        output], clean_environment(), cwd=self.directory)
        assert done.returncode == 0, done.stderr
        return self.directory / output
