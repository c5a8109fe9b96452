"""Proposals as files in memory/dream-staging, ours and the shell version's."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from total_recall.core.clock import stamp
from total_recall.core.text.display import one_line
from total_recall.core.text.encoding import NotText, read_text
from total_recall.core.workspace.home import Layout, Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.projects import GLOBAL
from total_recall.store.notes.note import split_tags, tag_comment
from total_recall.store.notes.notebook import key
from total_recall.store.vault.node import Node
from total_recall.store.vault.store import Vault

_TARGETS = {"rule": "AGENTS.md", "goal": "AGENTS.md", "fact": "TOOLS.md"}
_FIELD = r"(?m)^[ \t]*\*\*([\w ]+?)(?:\*\*:|:\*\*)[ \t]*(.*?)[ \t]*$"
_PROPOSED = r"(?ims)^#+ *Proposed addition[^\n]*\n\s*(`{3,}|~{3,})[^\n]*\n(.*?)^[ \t]*\1[ \t]*$"
_EVIDENCE = r"(?ims)^#+ *Evidence[ \t]*\n(.*?)(?=^#+\s|\Z)"
APPROVED = ".approved.md"
RESEARCH_TAG = "research"


@dataclass(frozen=True)
class Proposal:
    id: str
    type: str
    text: str
    project: str
    confidence: str
    summary: str
    notes: tuple[str, ...]  # ids, that of the note whose words are proposed first
    messages: tuple[str, ...]
    evidence: tuple[str, ...]
    path: Path = Path()

    @property
    def is_as_proposed(self) -> bool:
        return self.id == proposal_id(self.project, self.text)


def proposal_id(project: str, text: str) -> str:
    return f"p-{key(project, text)}"


def pending(workspace: Workspace) -> list[Proposal]:
    """Oldest first. Warns of files that it skips."""
    proposals = []
    for path in pending_files(workspace.paths):
        try:
            proposal = _read(path)
        except NotText as error:
            workspace.warn(f"skipped {error}")
            continue
        if proposal:
            proposals.append(proposal)
        else:
            workspace.warn(
                f'skipped {workspace.paths.show(path)}: it has no fenced text under "## Proposed '
                'addition"; mend it or move it away'
            )
    return proposals


def approved(paths: Layout) -> list[Proposal]:
    return list(filter(None, map(_read, paths.proposals.glob(f"*{APPROVED}"))))


def stage(plan: Plan, paths: Layout, proposals: Iterable[Proposal], now: datetime) -> None:
    """A file is named after a second, so each proposal takes the next one that is free."""
    folder = paths.proposals
    taken = {path.name[:15] for path in folder.glob("*.md")}
    moment = now
    for proposal in proposals:
        while (name := f"{moment:%Y%m%d-%H%M%S}") in taken:
            moment += timedelta(seconds=1)
        taken.add(name)
        plan.write(folder / f"{name}-{proposal.type}.md", render(proposal, now))


def render(proposal: Proposal, now: datetime) -> str:
    target = _TARGETS.get(proposal.type, "MEMORY.md")
    tags = {"id": proposal.id, "project": proposal.project, "sources": ",".join(proposal.messages)}
    evidence = "".join(f"- {line}\n" for line in proposal.evidence)
    return (
        "# Pattern Promotion Proposal\n"
        f"**Generated**: {stamp(now)}\n"
        f"**Type**: {proposal.type}\n"
        f"**Target file**: {target}\n"
        f"**Confidence**: {proposal.confidence}\n"
        f"**Supporting observations**: {', '.join(proposal.notes)}\n"
        f"**Pattern summary**: {proposal.summary}\n"
        f"{tag_comment(tags)}\n\n"
        f"## Proposed addition to {target}\n```\n- {proposal.text}\n```\n\n"
        f"## Evidence\n{evidence}\n"
        f"## Review: edit the text if you like, then `total-recall review approve {proposal.id}`\n"
    )


def _read(path: Path) -> Proposal | None:
    return parse_proposal(read_text(path), path)


def parse_proposal(content: str, path: Path) -> Proposal | None:
    proposed = re.search(_PROPOSED, content)
    if not proposed or not (text := _without_bullet(proposed[2].strip())):
        return None
    head = content[: proposed.start()]
    fields = {name.lower(): value for name, value in re.findall(_FIELD, head)}
    tags = split_tags(head)[1]
    evidence = re.search(_EVIDENCE, content[proposed.end() :])
    lines = (line.strip() for line in (evidence[1] if evidence else "").split("\n"))
    project = tags.get("project", GLOBAL)
    return Proposal(
        id=tags.get("id", "").lower() or proposal_id(project, text),
        type=fields.get("type", "").lower() or "fact",
        text=text,
        project=project,
        confidence=fields.get("confidence", "").lower() or "low",
        summary=fields.get("pattern summary", ""),
        notes=_ids(fields.get("supporting observations", "").split(",")),
        messages=_ids(tags.get("sources", "").split(",")),
        evidence=tuple(map(_without_bullet, filter(None, lines))),
        path=path,
    )


def _without_bullet(text: str) -> str:
    return text if "\n" in text else re.sub(r"^[-*+](?: +|$)", "", text)


def _ids(written: Sequence[str]) -> tuple[str, ...]:
    return tuple(id for id in map(str.strip, written) if id not in ("", "N/A"))


def pending_files(paths: Layout) -> list[Path]:
    """One for each proposal that waits for `review`."""
    files = paths.proposals.glob("[!.]*.md")
    return sorted(path for path in files if not path.name.endswith(APPROVED) and path.is_file())


def research_drafts(workspace: Workspace) -> list[Node]:
    """One that contradicts something waits for `resolve` instead."""
    drafts = (node for node in Vault(workspace).nodes() if node.status == "draft")
    return [
        node
        for node in drafts
        if RESEARCH_TAG in node.tags and not node.contradicts and not node.is_approved
    ]


def quoted_node(node: Node) -> str:
    standing = {"active": "in force", "draft": "waiting"}.get(node.status, node.status)
    heading = f"{node.id}  {standing}, confidence {node.confidence:g}, outside text:"
    lines = (f"  | {one_line(line)}".rstrip() for line in node.text.split("\n"))
    return "\n".join([heading, *lines])
