"""Where the files of a night are."""

from datetime import date
from pathlib import Path

from total_recall.core.workspace.layout import Layout

APPROVED = ".approved.md"


def persona(paths: Layout) -> Path:
    return paths.memory / "persona.md"


def chunks(paths: Layout, day: date) -> Path:
    return paths.archive / "chunks" / f"{day}.md"


def log(paths: Layout, day: date) -> Path:
    return paths.memory / "dream-logs" / f"{day}.md"


def metrics(paths: Layout, day: date) -> Path:
    return paths.base / "research" / "dream-cycle-metrics" / "daily" / f"{day}.json"


def staging(paths: Layout) -> Path:
    return paths.memory / "dream-staging"


def pending_files(paths: Layout) -> list[Path]:
    """One for each proposal that waits for `review`."""
    files = staging(paths).glob("[!.]*.md")
    return sorted(path for path in files if not path.name.endswith(APPROVED) and path.is_file())


def rejections(paths: Layout) -> Path:
    return paths.state / "rejected-proposals.txt"


def summarised(paths: Layout) -> Path:
    """The ids of the notes whose summary was forgotten."""
    return paths.state / "summarised.txt"
