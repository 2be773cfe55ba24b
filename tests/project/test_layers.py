"""The check of the layers, which tests/lint runs on the source, finds what it should."""

import pytest

from layers import find_faults


def faults(root, includes):
    for name, used in includes.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f'#include "{used}"\n')
    return find_faults(root)


def test_includes_may_go_down(tmp_path):
    assert not faults(tmp_path, {"record/a.c": "record/a.h", "record/a.h": "base/b.h",
                                 "tools/run/c.c": "record/a.h"})


@pytest.mark.parametrize("user, used", [
    ("base/a.c", "config/b.h"),
    ("preload/state/a.h", "preload/lifecycle/b.h"),
    ("tools/run/a.c", "preload/guard/b.h"),
    ("tools/unlisted/a.c", "base/b.h"),
])
def test_an_upward_include_is_found(tmp_path, user, used):
    [fault] = faults(tmp_path, {user: used})
    assert fault.startswith(f"{user} includes {used}")


def test_a_circle_through_source_files_is_found(tmp_path):
    [fault] = faults(tmp_path, {"base/a.c": "base/b.h", "base/b.c": "base/c.h",
                                "base/c.h": "base/a.h"})
    assert "base/a -> base/b -> base/c -> base/a" in fault
