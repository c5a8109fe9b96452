"""Content that the user rejected for good, known only by its hashes."""

from collections.abc import Iterable
from pathlib import Path

from total_recall.clock import stamp
from total_recall.text.changes import gist
from total_recall.text.display import digest
from total_recall.text.values import strings
from total_recall.workspace.home import Workspace
from total_recall.workspace.plan import Plan
from total_recall.workspace.records import read_records


class Tombstones:
    """The file is only ever appended to, and the last word on a hash counts."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.path: Path = workspace.paths.memory / "tombstones.jsonl"
        self._rejected: dict[str, bool] = {}
        for record in read_records(self.path, workspace.warn):
            hashes = strings(record.get("hashes"))
            self._rejected |= dict.fromkeys(hashes, record.get("action") != "allow")

    def blocks(self, text: str) -> bool:
        return bool(self._rejected) and any(map(self._rejected.get, _hashes(text)))

    def cut_from(self, text: str) -> str:
        """A message without its rejected sentences."""
        if not self._rejected:
            return text
        from total_recall.text.sentences import sentences

        for sentence in filter(self.blocks, sentences(text)):
            text = text.replace(sentence, "")
        return "" if self.blocks(text) else text.strip()

    def reject(self, plan: Plan, texts: Iterable[str]) -> None:
        """For a node, give its `body`."""
        for text in texts:
            if text.strip() and not self.blocks(text):
                self._record(plan, text, "reject")

    def allow(self, plan: Plan, text: str) -> None:
        if self.blocks(text):
            self._record(plan, text, "allow")

    def _record(self, plan: Plan, text: str, action: str) -> None:
        hashes = _hashes(text)
        record = {"action": action, "hashes": hashes, "at": stamp(self._workspace.now())}
        plan.append_records(self.path, [record])
        self._rejected |= dict.fromkeys(hashes, action == "reject")


def _hashes(text: str) -> list[str]:
    """The gist also catches small rewordings. The plain form outlives any change to our stemmer."""
    plain = " ".join(text.casefold().split())
    return [digest(form, length=32) for form in dict.fromkeys((plain, gist(text) or plain))]
