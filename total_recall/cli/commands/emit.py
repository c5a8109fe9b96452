import sys

from total_recall.cli.command import Purpose, command
from total_recall.errors import BadUsage
from total_recall.sensors.publish import emit
from total_recall.text.encoding import decode, read_stream
from total_recall.workspace.home import Workspace
from total_recall.workspace.report import Report


@command("emit", Purpose.AMBIENT, writes=True)
def main(workspace: Workspace) -> Report:
    """Put events on the bus, read as JSONL from stdin."""
    if sys.stdin.isatty():
        raise BadUsage("emit reads events from a pipe or a file; see `total-recall emit --help`")
    return emit(workspace, decode(read_stream(sys.stdin.buffer, "stdin"))[0])
