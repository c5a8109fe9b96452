"""learned-facts.json: a view of the vault's learned facts, to which other programs may add."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from total_recall.core.errors import Failure
from total_recall.core.text.encoding import read_text
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, parse_record


class FactsFile:
    def __init__(self, workspace: Workspace) -> None:
        self.path: Path = workspace.paths.rumination / "learned-facts.json"

    def rows(self) -> list[Record]:
        return [row for row in self._parse(read_text(self.path))["facts"] if fact_of(row)]

    def edit(self, plan: Plan, change: Callable[[list[Any]], list[Any]]) -> None:
        """`change` gets the list as it is at the commit, with whatever else people put into it."""

        def rewrite(text: str) -> str:
            saved = self._parse(text)
            changed = change(saved["facts"])
            if changed == saved["facts"]:
                return text
            return json.dumps(saved | {"facts": changed}, ensure_ascii=False, indent=2) + "\n"

        plan.edit(self.path, rewrite)

    def _parse(self, text: str) -> Record:
        saved = parse_record(text.strip() or "{}")
        if saved is None or not isinstance(saved.setdefault("facts", []), list):
            raise Failure(
                f'{self.path} is not a JSON object with a list "facts"; repair it or move it away'
            )
        return saved


def fact_of(row: object) -> str:
    fact = row.get("fact") if isinstance(row, dict) else None
    return fact.strip() if isinstance(fact, str) else ""
