"""The chunk files: for each topic a finding, and the notes that it rests on."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial

from total_recall.core.origin import lowest
from total_recall.core.text.encoding import read_text
from total_recall.core.workspace.layout import Layout
from total_recall.core.workspace.plan import Plan
from total_recall.memory.dream.topics import Topic
from total_recall.store.notes import store
from total_recall.store.notes.note import split_tags, tag_comment


@dataclass(frozen=True)
class Chunk:
    id: str
    topic: Topic
    finding: str

    @property
    def date_range(self) -> str:
        return f"{self.topic.days[0]} → {self.topic.days[-1]}"

    @property
    def confidence(self) -> str:
        notes, days = len(self.topic.notes), len(self.topic.days)
        if notes >= 5 and days >= 3:
            return "established"
        return "single-source" if (notes, days) == (3, 1) else "tentative"


class ChunkFiles:
    def __init__(self, paths: Layout, today: date) -> None:
        self._paths = paths
        self._today = today
        self._file = paths.chunks(today)
        self._chunks = {path: store.archived_notes(path) for path in self._file.parent.glob("*.md")}

    def cited(self) -> set[str]:
        cited = {id for chunks in self._chunks.values() for chunk in chunks for id in chunk.sources}
        return cited.union(read_text(self._paths.summarised).split())

    def add(self, plan: Plan, topics: Sequence[Topic], findings: Sequence[str]) -> list[Chunk]:
        text = read_text(self._file)
        last = max(map(int, re.findall(r"CHUNK-\d{8}-(\d+)", text)), default=0)
        chunks = [
            Chunk(f"CHUNK-{self._today:%Y%m%d}-{number:03}", topic, finding)
            for number, (topic, finding) in enumerate(zip(topics, findings, strict=True), last + 1)
        ]
        title = "" if text.strip() else f"# Chunked Observations — {self._today}\n\n---\n"
        if chunks:
            plan.append(self._file, title + "".join(map(self._block, chunks)))
        return chunks

    def mark_outdated(self, plan: Plan, successors: Mapping[str, str]) -> None:
        """A finding is history once one of its notes has been replaced."""
        outdated = {
            path
            for path, chunks in self._chunks.items()
            for chunk in chunks
            if not chunk.replaced_by and not successors.keys().isdisjoint(chunk.sources)
        }
        for path in sorted(outdated):
            plan.edit(path, partial(_marked, successors))

    def _block(self, chunk: Chunk) -> str:
        notes = chunk.topic.notes
        ids = [note.id for note in notes]
        tags = {
            "type": "chunk",
            "importance": f"{max(note.importance for note in notes):g}",
            "date": str(chunk.topic.days[-1]),
            "id": chunk.id,
            "origin": lowest(note.origin for note in notes),
            "project": notes[0].project or "global",
            "sources": ",".join(ids),
        }
        archive = self._paths.archived_notes(chunk.topic.days[-1])
        # Each line that holds a note's words holds its id too, so that `forget` finds it.
        return (
            f"\n## {chunk.id}\n"
            f"**Topic**: {chunk.topic.name} {tag_comment({'sources': tags['sources']})}\n"
            f"**Date range**: {chunk.date_range}\n"
            f"**Confidence**: {chunk.confidence}\n"
            f"**Source IDs**: {', '.join(ids)}\n"
            f"**Source archive**: {archive.relative_to(self._paths.memory)}\n\n"
            f"### Consolidated Finding\n{chunk.finding} {tag_comment(tags)}\n\n---\n"
        )


def _marked(successors: Mapping[str, str], text: str) -> str:
    lines = text.split("\n")
    for number, line in enumerate(lines):
        visible, tags = split_tags(line)
        later = [successors[id] for id in tags.get("sources", "").split(",") if id in successors]
        if later and "id" in tags and "replaced_by" not in tags:
            lines[number] = visible + tag_comment(tags | {"replaced_by": later[-1]})
    return "\n".join(lines)
