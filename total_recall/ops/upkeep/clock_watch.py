"""Notices that the clock was far ahead for a while. Every command that writes loads this.

A jump forwards looks just like a long holiday, so nothing is known until the clock comes back.
"""

from datetime import timedelta

from total_recall.core.clock import parse_time, stamp
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import read_json

_JUMP = timedelta(days=30)
# A clock that has kept its new time for this long was right.
_SETTLED = timedelta(days=2)
_NOTED_EVERY = timedelta(hours=1)


def watch_clock(workspace: Workspace) -> None:
    """Call it with no lock held."""
    saved, now = read_json(workspace.paths.clock), workspace.now()
    seen, left, landed = (parse_time(saved.get(key)) for key in ("seen", "left", "landed"))
    if workspace.dry_run or (seen and seen - _JUMP < now < seen + _NOTED_EVERY):
        return
    if not seen:  # a workspace that has not noted the time yet
        runs = (
            read_json(path).get("last_run") for path in workspace.paths.logs.glob("runs/*.json")
        )
        seen = max((time for time in map(parse_time, runs) if time and time <= now), default=None)
    state, plan = {"seen": stamp(now)}, Plan()
    if seen and now < seen:
        if left and landed and left - _NOTED_EVERY <= now < landed:
            from total_recall.ops.upkeep.clock_repair import repair

            repair(workspace, left, landed, seen + _NOTED_EVERY, state)
        return  # or it is behind now, and nothing of that is kept
    if left and landed and now < landed + _SETTLED:
        state |= {"left": stamp(left), "landed": stamp(landed)}
    elif seen and now > seen + _JUMP:
        state |= {"left": stamp(seen), "landed": stamp(now)}
    plan.write_json(workspace.paths.clock, state)
    workspace.commit(plan)
