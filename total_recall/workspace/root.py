"""Where the workspace is. Hooks load this, so it imports next to nothing."""

import os


def root_folder(given: "str | os.PathLike[str] | None") -> str:
    """Never the current folder unless it is named: hooks run inside other people's repositories."""
    chosen = (
        given or os.environ.get("TOTAL_RECALL_WORKSPACE") or os.environ.get("OPENCLAW_WORKSPACE")
    )
    return os.path.abspath(os.path.expanduser(chosen or "~/.total-recall"))
