"""What became of each file, for people and for scripts."""

from collections.abc import Sequence
from typing import NamedTuple

from total_recall.agents.instruction_files import AGENTS
from total_recall.core.text.display import counted
from total_recall.core.workspace.report import Report

_NAMED_IDS = 20


class Outcome(NamedTuple):
    path: str
    # One of created, updated, cleared (of its block), deleted, unchanged, stale and failed.
    action: str
    nodes: Sequence[str] = ()
    left_out: Sequence[str] = ()
    # How many of the nodes are global, if the file is a project's.
    personal: int = 0
    agent: str = ""
    error: str = ""
    commands: Sequence[str] = ()
    # How many of those are the machine's, if the file is a project's.
    personal_commands: int = 0

    @property
    def is_change(self) -> bool:
        return self.action not in ("unchanged", "stale", "failed")


def report(outcomes: Sequence[Outcome], *hints: str) -> Report:
    changes = (_change(outcome) for outcome in outcomes if outcome.is_change)
    lines = [_summary(outcomes), *changes, *filter(None, map(_left_out, outcomes)), *hints]
    errors = [f"{outcome.path}: {outcome.error}" for outcome in outcomes if outcome.error]
    return Report("\n".join(lines), {"files": [each._asdict() for each in outcomes]}, errors)


def _summary(outcomes: Sequence[Outcome]) -> str:
    if stale := sum(outcome.action == "stale" for outcome in outcomes):
        return f"{counted(stale, 'file')} out of date."
    changed = sum(outcome.is_change for outcome in outcomes)
    summary = f"Changed {counted(changed, 'file')}." if changed else "Nothing changed."
    if nodes := {id for outcome in outcomes for id in outcome.nodes}:
        holding = sum(bool(outcome.nodes) for outcome in outcomes)
        summary += f" Compiled: {counted(len(nodes), 'node')} in {counted(holding, 'file')}."
    return summary


def _change(outcome: Outcome) -> str:
    line = f"  {outcome.action} {outcome.path}"
    counts = [
        counted(len(held), noun) + (f", {personal} of them personal" if personal else "")
        for held, noun, personal in (
            (outcome.nodes, "node", outcome.personal),
            (outcome.commands, "command", outcome.personal_commands),
        )
        if held
    ]
    line += f" ({'; '.join(counts)})" if counts else ""
    advice = AGENTS[outcome.agent].advice if outcome.agent and outcome.action == "created" else ""
    return f"{line}; {advice}" if advice else line


def _left_out(outcome: Outcome) -> str:
    if not outcome.left_out:
        return ""
    more = len(outcome.left_out) - _NAMED_IDS
    names = ", ".join(outcome.left_out[:_NAMED_IDS])
    rest = f" and {more:,} more, which --json lists" if more > 0 else ""
    return f"Left out of {outcome.path} for lack of room: {names}{rest}"
