import sys

from total_recall.ambient.sensors.publish import emit
from total_recall.core.errors import BadUsage
from total_recall.core.text.encoding import decode, read_stream
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.report import Report
from total_recall.interfaces.cli.command import Purpose, command


@command("emit", Purpose.AMBIENT, writes=True)
def main(workspace: Workspace) -> Report:
    """Put events on the bus, read as JSONL from stdin."""
    if sys.stdin.isatty():
        raise BadUsage("emit reads events from a pipe or a file; see `total-recall emit --help`")
    return emit(workspace, decode(read_stream(sys.stdin.buffer, "stdin"))[0])
