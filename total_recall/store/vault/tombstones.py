"""Content that was rejected for good. Only hashes are kept, so each passage has to be tried."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from total_recall.core.clock import stamp
from total_recall.core.origin import Origin, as_origin, trust
from total_recall.core.text.display import FORGOTTEN, count_tokens, digest
from total_recall.core.text.sentences import sentences
from total_recall.core.text.values import strings
from total_recall.core.text.words import gist
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, read_records
from total_recall.store.vault.node import Node

# A hash can only be compared whole, so a sentence is tried in parts that end at these.
_CLAUSE_END = r"(?i)[,;:]\s+|\s[-–]\s|\s*[—()，；：]\s*|\b(?:and|but|because|so|that)\s+"
_MOST_CLAUSES = 3
_LEAD_IN_WORDS = 3
# Shorter parts, such as "Sounds good" or "Next steps", recur in texts that have nothing in common.
_LEAST_WORDS = 3

# A tombstone is only a hash, so each passage has to be tried. This bounds their number.
_MOST_SENTENCES = 4
# A list's or a heading's marker, and a label such as "Asked:".
_OPENING = r"^[\s#>*-]*(?:\w+(?: \w+)?: +)?"


class Rejection(NamedTuple):
    """The user's keeps the words out of all memory. An agent's only keeps agents' nodes out."""

    by: Origin
    reason: str = ""


BY_USER = Rejection("user")


class Tombstones:
    """The file is only ever appended to, and the last word on a hash counts."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.path = workspace.paths.tombstones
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
        """A message without its rejected sentences and clauses."""
        if not self._rejected:
            return text
        from total_recall.core.text.sentences import sentences

        if self.blocks(text):
            return ""
        for sentence in sentences(text):
            if self.blocks(sentence):
                text = _replace(text, sentence, "")
            else:
                for clause in filter(self.blocks, clauses(sentence)):
                    text = _replace(text, clause, FORGOTTEN)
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


def clauses(sentence: str) -> Iterator[str]:
    """Each run of a few clauses that is less than the sentence, the longest first."""
    ends = list(re.finditer(_CLAUSE_END, sentence))
    starts = [0, *(end.end() for end in ends)]
    stops = [*(end.start() for end in ends), len(sentence)]
    for length in range(min(len(ends) + 1, _MOST_CLAUSES), 0, -1):
        for start, stop in zip(starts, stops[length - 1 :], strict=False):
            runs = _without_lead_in(sentence[start:stop].strip())
            yield from (run for run in runs if run != sentence and is_distinctive(run))


def _without_lead_in(run: str) -> list[str]:
    """Also without its first few words, such as "I think", which nothing sets apart."""
    return [run.split(None, count)[-1] for count in range(_LEAD_IN_WORDS + 1) if run]


def is_distinctive(passage: str) -> bool:
    # Some languages put no spaces between words.
    return len(passage.split()) >= _LEAST_WORDS or count_tokens(passage) >= 2 * _LEAST_WORDS


def _replace(text: str, passage: str, new: str) -> str:
    """In the text, the passage may be wrapped over several lines."""
    return re.sub(r"\s+".join(map(re.escape, passage.split())), new, text)


def _hashes(text: str) -> list[str]:
    """The gist also catches small rewordings. The plain form outlives any change to our stemmer."""
    plain = " ".join(text.casefold().split())
    return [digest(form, length=32) for form in dict.fromkeys((plain, gist(text) or plain))]


def rejected_passages(tombstones: Tombstones, node: Node) -> list[str]:
    """The user may quote rejected words. Nobody else may."""
    is_searched = not node.is_approved and tombstones.path.exists()
    passages = dict.fromkeys((node.body, *(_passages(node.body) if is_searched else ())))
    return [passage for passage in passages if tombstones.find(passage)]


def _passages(text: str) -> Iterator[str]:
    yield re.sub(_OPENING, "", text) or text
    found = [sentence for line in text.split("\n") for sentence in sentences(line)]
    runs = (
        " ".join(found[start : start + length])
        for start in range(len(found))
        for length in range(1, _MOST_SENTENCES + 1)
    )
    for passage in (*text.split("\n\n"), *text.split("\n"), *runs):
        bare = re.sub(_OPENING, "", passage)
        if is_distinctive(bare):
            yield from (passage, bare)
    for sentence in found:
        yield from clauses(sentence)
