import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

import click

from total_recall.core.workspace.home import open_workspace
from total_recall.interfaces.cli.command import FOLDER, Purpose, command, is_dry_run


@command("mcp", Purpose.RECALL, writes=True, needs_workspace=False)
@click.option("--agent", metavar="NAME", default="", help="Recorded as the author of new nodes.")
@click.option("--project", metavar="DIR", type=FOLDER, help="Default: the current folder.")
def main(root: Path, agent: str, project: str | None) -> NoReturn:
    """Serve memory to an agent over MCP, on stdin and stdout."""
    from total_recall.interfaces.mcp.server import serve
    from total_recall.interfaces.mcp.tools.caller import Caller, folder_of

    folder, dry_run = folder_of(agent, project), is_dry_run()
    # An ordinary exit would wait for the thread that reads stdin. The journal finishes any commit.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: os._exit(0))
    serve(lambda: Caller(open_workspace(root, name="mcp", dry_run=dry_run), folder, agent))
    sys.exit(0)  # without a report, since stdout belongs to the protocol
