"""Exact contents and checks of a plan."""

import pytest

from total_recall.core.errors import Failure
from total_recall.core.workspace.home import open_workspace
from total_recall.core.workspace.plan import Plan


@pytest.mark.parametrize("data", [b"", b"\xff\xfe\x00\xd8\r\n", b"#!/bin/sh\r\n", b"plain\n"])
def test_put_writes_these_bytes_and_this_mode(home, data):
    path = home.write("tool", "earlier\r\n")
    path.chmod(0o640)
    for executable, mode in ((True, 0o750), (False, 0o640)):
        plan = Plan()
        plan.put(path, data, executable=executable)
        open_workspace().commit(plan)
        assert (path.read_bytes(), path.stat().st_mode & 0o777) == (data, mode)


def test_a_failed_check_writes_nothing(home):
    def refuse():
        raise Failure("changed")

    plan = Plan()
    plan.put(home.root / "tool", b"new")
    plan.require(refuse)
    with pytest.raises(Failure, match="changed"):
        open_workspace().commit(plan)
    assert not (home.root / "tool").exists()
