"""Finds each file that holds what is forgotten, and plans its change."""

import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from total_recall.compiler.writing import read_exactly
from total_recall.events.bus import Bus
from total_recall.forgetting.reach import Reach
from total_recall.forgetting.scrubber import Scrubber
from total_recall.forgetting.wording import Wording, is_spent
from total_recall.text.encoding import decode
from total_recall.workspace.home import Workspace
from total_recall.workspace.plan import Plan
from total_recall.workspace.steps import Replace

# In memory/state, these hold ids, paths, names and counts, but nothing that was said.
_BOOKKEEPING = """
    locks cursors strikes unobserved format forgotten.txt transcripts.json compiled.json
    schedule.json erasures.jsonl sync-remote.json sync-base sync-base.json team-files.json
    hooks connections.json tokens.json trusted-commands.json research-pace.json
    code-roots.json wiki-roots.json
"""
# These are purged in ways of their own.
_PURGED = """
    state/undo derived/vectors derived/index.sqlite derived/index.sqlite-wal
    derived/index.sqlite-shm derived/sync-clone
"""
# The lines of a node's front matter that say how it is treated, and not what it knows.
_NODE_BOOKKEEPING = (
    r"(?:x_\w+|type|slug|category|status|priority|modality|immutable|schema_version|confidence"
    r"|importance|created|updated|last_accessed|sentiment_polarity|source|decay):"
)


def scrub_files(workspace: Workspace, plan: Plan, reach: Reach) -> None:
    scrubber = Scrubber(reach)
    for path in sorted(set(_files(workspace))):
        if re.fullmatch(r"\..+\.new", path.name):  # left by a write that was killed
            plan.delete(path)
        else:
            _plan_edit(plan, path, _scrub_for(workspace, scrubber, path))
    # Also files that are no nodes: broken ones, and those in an editor's bin.
    for path in sorted(workspace.paths.vault.rglob("*.md")):
        if path.is_file():
            _plan_edit(plan, path, partial(_in_node, reach.wording))
    _drop_undo_history(workspace, plan, scrubber, reach.ids("node"))


def _files(workspace: Workspace) -> Iterator[Path]:
    paths = workspace.paths
    skipped = {paths.vault, *(paths.state / name for name in _BOOKKEEPING.split())}
    skipped |= {paths.memory / name for name in _PURGED.split()}
    folders = (
        paths.memory,
        paths.logs,
        paths.rumination,
        paths.sensor_state,
        paths.base / "research/dream-cycle-metrics",
    )
    bus = Bus(workspace)
    yield from filter(
        Path.is_file, (paths.observations, paths.buffer, paths.follow_ups, bus.path, bus.cited_path)
    )
    for top in folders:
        for folder, inner, names in os.walk(top):
            inner[:] = [
                name for name in inner if name != ".git" and Path(folder, name) not in skipped
            ]
            yield from (
                path
                for name in names
                if (path := Path(folder, name)) not in skipped and path.is_file()
            )


def _scrub_for(workspace: Workspace, scrubber: Scrubber, path: Path) -> Callable[[str], str]:
    # A draft or a proposal is one thing and is named after it, and a view can be made again.
    if path.parent.name in ("drafts", "dream-staging") or path.is_relative_to(
        workspace.paths.derived
    ):
        return lambda text: "" if scrubber.mentions(text) else text
    if path.suffix == ".jsonl":
        # A changed line of the bus would be a new event to its readers.
        return partial(scrubber.records, whole=path == workspace.paths.bus)
    if path.suffix == ".json":
        return scrubber.document
    holds_notes = "observations" in path.name or path.is_relative_to(workspace.paths.archive)
    return (
        partial(scrubber.notes, path=path)
        if holds_notes or path == workspace.paths.observations
        else scrubber.lines
    )


def _plan_edit(plan: Plan, path: Path, scrub: Callable[[str], str]) -> None:
    text = read_exactly(path)  # None if a hook has just removed it
    if text and "\0" not in text and scrub(text) != text:
        plan.edit(path, lambda current: scrub(current) or None)


def _in_node(wording: Wording, text: str) -> str:
    if wording.cut_from(text) == text:
        return text
    front_matter = re.match(r"(?s)---\s*\n.*?\n---\s*\n", text)
    head = front_matter[0] if front_matter else ""
    kept = [
        line
        for line in head.splitlines(keepends=True)
        if re.match(_NODE_BOOKKEEPING, line) or wording.cut_from(line) == line
    ]
    body = wording.cut_from(text[len(head) :])
    return "" if is_spent(body) and not head else "".join(kept) + body


def _drop_undo_history(
    workspace: Workspace, plan: Plan, scrubber: Scrubber, nodes: set[str]
) -> None:
    """Or `undo` would bring it back."""
    for record in workspace.committer.undo_records():
        steps = [step for step in workspace.committer.load(record)[1] if isinstance(step, Replace)]
        texts = (decode(data)[0] for step in steps for data in (step.before, step.after) if data)
        if any(step.path.stem in nodes for step in steps) or any(map(scrubber.mentions, texts)):
            plan.delete(record)
