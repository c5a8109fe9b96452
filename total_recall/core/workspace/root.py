"""Where the workspace is, and whether we can read it. Hooks load this, so it imports little."""

import os

from total_recall.core.errors import BadUsage

FORMAT = 1


def root_folder(given: "str | os.PathLike[str] | None") -> str:
    """Never the current folder unless it is named: hooks run inside other people's repositories."""
    chosen = (
        given or os.environ.get("TOTAL_RECALL_WORKSPACE") or os.environ.get("OPENCLAW_WORKSPACE")
    )
    return os.path.abspath(os.path.expanduser(chosen or "~/.total-recall"))


def check_format(root: object, file: "str | os.PathLike[str]") -> bool:
    """Refuse any format but ours. False if the workspace has recorded none yet."""
    try:
        with open(file, "rb") as opened:
            # Its ASCII alone, in whichever encoding it was saved.
            found = opened.read(100).replace(b"\0", b"").decode("ascii", "ignore").strip()
    except FileNotFoundError:
        return False
    if found and found != str(FORMAT):
        raise BadUsage(
            f"{root} has format {found}, and this version reads format {FORMAT}; "
            "upgrade total-recall. Nothing was changed"
        )
    return bool(found)
