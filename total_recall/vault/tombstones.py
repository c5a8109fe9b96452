"""Content that was rejected for good, known only by its hashes."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from total_recall.clock import stamp
from total_recall.sessions.origin import Origin, as_origin, trust
from total_recall.text.display import digest
from total_recall.text.sameness import gist
from total_recall.text.values import strings
from total_recall.workspace.home import Workspace
from total_recall.workspace.plan import Plan
from total_recall.workspace.records import Record, read_records


class Rejection(NamedTuple):
    """The user's keeps the words out of all memory. An agent's only keeps agents' nodes out."""

    by: Origin
    reason: str = ""


BY_USER = Rejection("user")


class Tombstones:
    """The file is only ever appended to, and the last word on a hash counts."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.path: Path = workspace.paths.memory / "tombstones.jsonl"
        self._rejected: dict[str, Rejection | None] = {}
        for record in read_records(self.path, workspace.warn):
            self._take_in(record)

    def find(self, text: str) -> Rejection | None:
        """The weightiest rejection of a text."""
        found = map(self._rejected.get, _hashes(text)) if self._rejected else ()
        return max(filter(None, found), key=lambda rejection: trust(rejection.by), default=None)

    def blocks(self, text: str) -> bool:
        """Whether the user rejected it."""
        rejection = self.find(text)
        return rejection is not None and rejection.by == "user"

    def cut_from(self, text: str) -> str:
        """A message without its rejected sentences."""
        if not self._rejected:
            return text
        from total_recall.text.sentences import sentences

        for sentence in filter(self.blocks, sentences(text)):
            text = text.replace(sentence, "")
        return "" if self.blocks(text) else text.strip()

    def reject(self, plan: Plan, texts: Iterable[str], rejection: Rejection = BY_USER) -> None:
        """For a node, give its `body`."""
        for text in texts:
            if text.strip() and not self.blocks(text):
                self._record(plan, text, "reject", *rejection)

    def allow(self, plan: Plan, text: str, by: Origin = "user") -> None:
        rejection = self.find(text)
        if rejection and trust(by) >= trust(rejection.by):
            self._record(plan, text, "allow", by)

    def _record(self, plan: Plan, text: str, action: str, by: Origin, reason: str = "") -> None:
        record = {"action": action, "hashes": _hashes(text), "at": stamp(self._workspace.now())}
        record |= {"origin": by, "reason": reason} if by != "user" else {}
        plan.append_records(self.path, [record])
        self._take_in(record)

    def _take_in(self, record: Record) -> None:
        rejection = Rejection(
            as_origin(record.get("origin"), "user"), str(record.get("reason") or "")
        )
        is_lifted = record.get("action") == "allow"
        self._rejected |= dict.fromkeys(
            strings(record.get("hashes")), None if is_lifted else rejection
        )


def _hashes(text: str) -> list[str]:
    """The gist also catches small rewordings. The plain form outlives any change to our stemmer."""
    plain = " ".join(text.casefold().split())
    return [digest(form, length=32) for form in dict.fromkeys((plain, gist(text) or plain))]
