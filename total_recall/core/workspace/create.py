"""Creates a workspace, or completes one that exists."""

import json

from total_recall.core.clock import stamp
from total_recall.core.settings.sample import render_sample
from total_recall.core.workspace import disk
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.root import FORMAT

_DOTENV = """\
# Secrets and variables, one NAME=value a line. They override the environment.
# To use a model behind any OpenAI-compatible server:
# LLM_BASE_URL=http://127.0.0.1:11434/v1
# LLM_MODEL=qwen3
# LLM_API_KEY=
"""


def create(workspace: Workspace) -> list[str]:
    """Add whichever files are missing, and return their names."""
    workspace.recover()
    files = {
        workspace.settings_file: render_sample(),
        workspace.paths.dotenv: _DOTENV,
        workspace.paths.clock: json.dumps({"seen": stamp(workspace.now())}) + "\n",
        workspace.paths.format: f"{FORMAT}\n",
    }
    plan = Plan()
    for path, text in files.items():
        if not path.exists():
            plan.write(path, text)
    created = [workspace.paths.show(path) for path in plan.changes]
    workspace.commit(plan)
    if not workspace.dry_run:
        disk.make_folder(workspace.paths.logs)
        disk.make_folder(workspace.paths.bus.parent)  # so that `>>` works from the start
        workspace.root.chmod(0o700)
    return created
