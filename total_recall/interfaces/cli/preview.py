"""Shows the plan of a dry run."""

from pathlib import Path

from total_recall.core.text.display import counted
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.core.workspace.steps import changed_lines

_SHOWN_LINES = 50


def preview(workspace: Workspace) -> tuple[str, list[Record]]:
    """The plan as text and as data. Markdown is shown line by line, other files as counts."""
    files: dict[Path, tuple[list[str], list[str]]] = {}
    for step in workspace.unapplied:
        for total, lines in zip(
            files.setdefault(step.path, ([], [])), changed_lines(step), strict=True
        ):
            total += lines
    text = ["Dry run: nothing was changed. The plan:"]
    data = []
    for path, (removed, added) in files.items():
        if path.is_relative_to(workspace.paths.state):
            continue
        name = workspace.paths.show(path)
        shown = (
            [*(f"- {line}" for line in removed), *(f"+ {line}" for line in added)]
            if path.suffix == ".md"
            else []
        )
        data.append({"path": name, "added": len(added), "removed": len(removed), "lines": shown})
        text.append(f"{name}: add {counted(len(added), 'line')}, remove {len(removed):,}")
        text += [f"    {line}" for line in shown[:_SHOWN_LINES]]
        if len(shown) > _SHOWN_LINES:
            text.append(f"    and {len(shown) - _SHOWN_LINES:,} more")
    return "\n".join(text) if data else "Dry run: nothing was changed.", data
