"""Running programs as another user, who may be unable to read the checkout."""

import os
import shutil
import tempfile
from pathlib import Path

import harness
import machine

NOBODY = 65534


class User:
    """`directory` is theirs to write; `shim` and `threadstat` are copies that they can read."""

    def __init__(self, tree, uid):
        self.tree = tree
        self.uid = uid
        self.directory = Path(tempfile.mkdtemp(dir=tree))
        os.chown(self.directory, uid, -1)
        self.shim = self.reachable(harness.SHIM)
        self.options = {} if uid == os.geteuid() else {
            "user": uid, "group": uid, "extra_groups": []}
        self.variables = self.papi_variables() | {
            "HOME": str(self.directory), "XDG_STATE_HOME": str(self.directory / "state")}

    @property
    def threadstat(self):
        return self.reachable(harness.THREADSTAT)

    def reachable(self, word):
        """For a file in the build tree, a copy in the same layout. Other words are unchanged."""
        if not (isinstance(word, Path) and word.is_relative_to(harness.BUILD)):
            return word
        return self.publish(word, word.relative_to(harness.BUILD))

    def publish(self, source, relative_path):
        copy = self.tree / relative_path
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, copy)
            for path in [relative_path, *relative_path.parents]:
                (self.tree / path).chmod(0o755)
        return copy

    def papi_variables(self):
        """A PAPI in a private directory is copied to where the shim finds it by its soname."""
        libdir = Path(machine.papi()["libdir"])
        if not self.options or all(p.stat().st_mode & 0o001 for p in [libdir, *libdir.parents]):
            return {}
        for pattern in ("libpapi.so*", "libpfm.so*", "libsde.so*"):
            for library in libdir.glob(pattern):
                self.publish(library, Path("papi", library.name))
        return {"LD_LIBRARY_PATH": str(self.tree / "papi")}

    def execute(self, command, env=None, **options):
        """As harness.execute, in `directory`."""
        return harness.execute([self.reachable(word) for word in command],
                               (env or harness.clean_environment()) | self.variables,
                               **{"cwd": self.directory} | self.options | options)

    def measure(self, command, env=None, options=None, **settings):
        """As harness.measure, in `directory`."""
        return harness.measure(self.directory, [self.reachable(word) for word in command],
                               self.variables | {"LD_PRELOAD": str(self.shim)} | (env or {}),
                               self.options | (options or {}), **settings)
