"""Says why a hook or its helper did less than it should."""

import os
import sys

from total_recall.context.hooks.prepared import head_file
from total_recall.core.workspace import files


def log(root: str, text: str) -> None:
    """To stderr, and to the workspace's log if there is a workspace."""
    from pathlib import Path

    from total_recall.core.text.redact import redact
    from total_recall.core.workspace.log import write_log

    text = redact(text)
    if os.path.isdir(root):
        head = files.load(head_file(root))
        write_log(Path(head["logs"] if head.get("root") == root else f"{root}/logs"), "hook", text)
    print(f"total-recall hook {text}", file=sys.stderr)
