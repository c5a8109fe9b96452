from pathlib import Path

from total_recall.core.workspace.create import create
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.report import Report
from total_recall.interfaces.cli.command import Purpose, command, finish, is_dry_run

_NEXT = """
Next:
  total-recall connect            give your agents this memory
  total-recall observer           read what your agents have been told so far
  total-recall context            see what a new session would start with
  total-recall schedule install   keep it up to date from cron"""


@command("init", Purpose.SETUP, writes=True, needs_workspace=False)
def main(root: Path) -> Report:
    """Create a workspace. Files that exist are left as they are."""
    workspace = Workspace(root, name="init", dry_run=is_dry_run())
    created = create(workspace)
    text = f"Workspace: {root}\nSettings:  {workspace.settings_file}"
    report = Report(
        text if is_dry_run() else f"{text}\n{_NEXT}", {"workspace": str(root), "created": created}
    )
    finish(report, workspace)
