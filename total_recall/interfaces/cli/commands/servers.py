"""The commands through which agents and browsers reach memory."""

import contextlib
import gc
import os
import signal
import sys
from functools import cache, partial
from pathlib import Path
from typing import NoReturn

import click

from total_recall.core.workspace.home import Report, Workspace
from total_recall.interfaces.cli.command import (
    FOLDER,
    Command,
    Purpose,
    command,
    envelope,
    is_dry_run,
    wants_json,
)
from total_recall.interfaces.cli.commands import Family
from total_recall.interfaces.hook.main import run
from total_recall.ops.tokens import create_token, list_tokens, revoke_token

_SERVING = """\
Open this link to sign in, and keep it to yourself:

  {private_link}

If your browser cannot find that name, as older Safari cannot, put 127.0.0.1 in its place.
REST is at {url}/api and MCP at {url}/mcp. Ctrl-C stops the server."""


# The launcher calls `run` itself. This gives the help, and serves options put before `hook`.
@click.command("hook", cls=Command, context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, metavar="HOST")
@click.option("--workspace", metavar="DIR", help="Default: as for every command.")
def hook_command(arguments: tuple[str, ...], workspace: str | None) -> None:
    """Answer an agent's hook. `connect` sets this up.

    Reads the event as JSON from stdin, and always exits 0. HOST is claude-code, codex, cursor,
    gemini or openclaw.
    """
    workspace = workspace or click.get_current_context().meta.get("workspace")
    options = ["--workspace", workspace] if workspace else []
    options += ["--dry-run"] if is_dry_run() else []
    options += ["--json"] if wants_json() else []
    run([*arguments, *options])


hook_command.purpose = Purpose.SCHEDULE


@command("mcp", Purpose.RECALL, writes=True, needs_workspace=False)
@click.option("--agent", metavar="NAME", default="", help="Recorded as the author of new nodes.")
@click.option("--project", metavar="DIR", type=FOLDER, help="Default: the current folder.")
def mcp_command(root: Path, agent: str, project: str | None) -> NoReturn:
    """Serve memory to an agent over MCP, on stdin and stdout."""
    from total_recall.interfaces.mcp.server import serve
    from total_recall.ops.caller import Caller, KeptLoaded, folder_of

    folder, dry_run = folder_of(agent, project), is_dry_run()
    # An ordinary exit would wait for the thread that reads stdin. The journal finishes any commit.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: os._exit(0))
    # Not yet, so that the agent is told if the workspace cannot be opened.
    loaded = cache(partial(KeptLoaded, root, "mcp", dry_run=dry_run))
    serve(lambda: Caller(loaded().open(), folder, agent, loaded().recaller))
    sys.exit(0)  # without a report, since stdout belongs to the protocol


@command("serve", Purpose.RECALL, writes=True)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="Default: serve.port, 3000. With 0, any free port.",
)
def serve_command(workspace: Workspace, port: int | None) -> Report:
    """Serve the dashboard, the REST API and MCP on 127.0.0.1.

    It prints a link that signs your browser in. Programs need a token from `token create`.
    """
    port = workspace.settings.serve.port if port is None else port
    if workspace.dry_run:
        no_links = {"url": None, "link": None, "private_link": None}
        return Report(f"Would listen on 127.0.0.1, port {port}.", no_links)
    # A search uses a second core already, which numpy's own threads would fight for.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from total_recall.interfaces.web.server import listening

    # A terminal that closes must take the link back as Ctrl-C does, unless this is nohup.
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    with contextlib.suppress(KeyboardInterrupt), listening(workspace, port) as server:
        links = {"url": server.url, "link": server.link, "private_link": server.private_link}
        click.echo(envelope(ok=True, data=links) if wants_json() else _SERVING.format(**links))
        gc.freeze()  # or a pass over all that is loaded would hold up a search now and then
        server.run()
    sys.exit(0)  # its one report is printed already


token_command = Family(
    "token", Purpose.SETUP, help="Create, list and revoke the access tokens of `serve`."
)


@token_command.subcommand("create", writes=True)
@click.argument("name", required=False)
@click.option("--read-only", is_flag=True, help="It can search and read, and change nothing.")
def _create(workspace: Workspace, name: str | None, read_only: bool) -> Report:
    """Print a new token. Only its hash is kept, so it is shown this once.

    NAME says who holds it, and is recorded as the author of what it stores.
    """
    return create_token(workspace, name, read_only=read_only)


@token_command.subcommand("list")
def _list(workspace: Workspace) -> Report:
    """List the tokens' names, and what each may do."""
    return list_tokens(workspace)


@token_command.subcommand("revoke", writes=True)
@click.argument("name")
def _revoke(workspace: Workspace, name: str) -> Report:
    """End a token at once, in a running server too. Give its name, or the token itself."""
    return revoke_token(workspace, name)
