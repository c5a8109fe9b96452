import contextlib
import gc
import os
import signal
import sys

import click

from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.report import Report
from total_recall.interfaces.cli.command import Purpose, command, envelope, wants_json


@command("serve", Purpose.RECALL, writes=True)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="Default: serve.port, 3000. With 0, any free port.",
)
def main(workspace: Workspace, port: int | None) -> Report:
    """Serve the dashboard, the REST API and MCP on 127.0.0.1.

    It prints a link that signs your browser in. Programs need a token from `token create`.
    """
    port = workspace.settings.serve.port if port is None else port
    if workspace.dry_run:
        return Report(f"Would listen on 127.0.0.1, port {port}.", {"url": None, "link": None})
    # A search uses a second core already, which numpy's own threads would fight for.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from total_recall.interfaces.web.server import listening

    # A terminal that closes must take the link back as Ctrl-C does, unless this is nohup.
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    with contextlib.suppress(KeyboardInterrupt), listening(workspace, port) as server:
        click.echo(
            envelope(ok=True, data={"url": server.url, "link": server.link})
            if wants_json()
            else f"Open this link to sign in, and keep it to yourself:\n\n  {server.link}\n\n"
            f"REST is at {server.url}/api and MCP at {server.url}/mcp. Ctrl-C stops the server."
        )
        gc.freeze()  # or a pass over all that is loaded would hold up a search now and then
        server.run()
    sys.exit(0)  # its one report is printed already
