"""Messages written for the user to send. A draft waits until its file is deleted."""

import re
from pathlib import Path
from typing import NamedTuple

from total_recall.core.clock import stamp
from total_recall.core.origin import Origin, as_origin
from total_recall.core.text.digest import digest
from total_recall.core.text.display import one_line, shorten
from total_recall.core.text.encoding import read_or_skip
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.store.events.insights import Insight


class Draft(NamedTuple):
    path: Path
    title: str
    origin: Origin
    text: str


def waiting_drafts(workspace: Workspace) -> list[Draft]:
    """Newest first."""
    return [
        _read(workspace, path) for path in sorted(workspace.paths.drafts.glob("*.md"), reverse=True)
    ]


def write_draft(plan: Plan, workspace: Workspace, insight: Insight, text: str) -> Path:
    now, title = workspace.now(), shorten(insight.content, 80)
    slug = re.sub("[^a-z0-9]+", "-", title.lower())[:30].strip("-") or "draft"
    name = f"{now.astimezone(workspace.zone):%Y-%m-%d-%H}-{slug}-{digest(text, length=6)}.md"
    path = workspace.paths.drafts / name
    details = {
        "Created": stamp(now),
        "Importance": insight.importance,
        "Origin": insight.origin,
    }
    head = "\n".join(f"_{key}: {value}_" for key, value in details.items())
    head += f"\n<!-- insight={one_line(insight.id)} -->"  # by which `forget` finds the file
    plan.write(path, f"# Draft: {title}\n\n{head}\n\n---\n\n{text}\n")
    return path


def _read(workspace: Workspace, path: Path) -> Draft:
    head, rule, text = read_or_skip(path, workspace.warn).partition("\n---")
    title = re.search("(?m)^# Draft: (.*)", head)
    origin = re.search(r"(?m)^_Origin: (\w+?)_$", head)
    return Draft(
        path,
        one_line(title[1] if title else path.stem),
        as_origin(origin and origin[1], "external"),
        (text if rule else head).strip(),
    )
