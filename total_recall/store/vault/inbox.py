"""Conflict files. They name two nodes and quote neither, so that `forget` has little to find."""

from collections.abc import Container
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from total_recall.core.clock import stamp
from total_recall.core.text.digest import digest
from total_recall.core.text.encoding import NotText, read_text
from total_recall.core.text.front_matter import render, split, with_values
from total_recall.core.text.plain_yaml import BadYaml
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.store.vault.slugs import as_slug

Pair = frozenset[str]

BOTH_HOLD = "keep-both"


class Case(NamedTuple):
    path: Path
    new_id: str
    existing_id: str
    reason: str
    is_pending: bool = True
    resolution: str = ""

    @property
    def pair(self) -> Pair:
        return frozenset((self.new_id, self.existing_id))


class Inbox:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.folder = workspace.paths.conflicts
        found = map(self._read, sorted(self.folder.glob("conflict-*.md")))
        self.cases = {case.path: case for case in found if case}

    def pending(self) -> list[Case]:
        return [case for case in self.cases.values() if case.is_pending]

    def accepted(self) -> Container[Pair]:
        """The pairs of which the user has said that both hold."""
        return {case.pair for case in self.cases.values() if case.resolution == BOTH_HOLD}

    def open(
        self, plan: Plan, new_id: str, existing_id: str, reason: str, similarity: float, flip: bool
    ) -> None:
        if any(case.pair == {new_id, existing_id} for case in self.pending()):
            return
        mark = digest(new_id, existing_id, str(len(self.cases)), length=6)
        name = f"conflict-{self._workspace.today()}-{mark}"
        values = {
            "type": "conflict",
            "conflict_id": name,
            "status": "pending",
            "new_slug": new_id,
            "existing_slug": existing_id,
            "similarity": round(similarity, 3),
            "polarity_flip": flip,
            "detected_at": stamp(self._workspace.now()),
            "reason": reason,
            "resolution": None,
            "resolved_at": None,
        }
        body = f"[[{new_id}]] may contradict [[{existing_id}]]. See `total-recall resolve`.\n"
        path = self.folder / f"{name}.md"
        plan.write(path, render(values, body))
        self.cases[path] = Case(path, new_id, existing_id, reason)

    def close(self, plan: Plan, case: Case, resolution: str) -> None:
        now = stamp(self._workspace.now())
        changes = {"status": "resolved", "resolution": resolution, "resolved_at": now}
        plan.edit(case.path, partial(_with, changes))
        self.cases[case.path] = case._replace(is_pending=False, resolution=resolution)

    def _read(self, path: Path) -> Case | None:
        try:
            values = split(read_text(path)).values()
        except BadYaml as error:
            self._workspace.warn(f"skipped {path}, line {error.line}: {error}")
            return None
        except NotText as error:
            self._workspace.warn(f"skipped {error}")
            return None
        new, existing, reason, status, resolution = (
            str(values.get(key) or "")
            for key in ("new_slug", "existing_slug", "reason", "status", "resolution")
        )
        is_pending = status.lower() in ("pending", "")
        return Case(path, as_slug(new), as_slug(existing), reason, is_pending, resolution)


def _with(changes: dict[str, Any], text: str) -> str | None:
    return "".join(with_values(split(text), changes)) if text else None
