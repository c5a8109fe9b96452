import sys

import click

from total_recall.context.hooks import interrupts
from total_recall.core.errors import BadUsage
from total_recall.core.text.display import one_line
from total_recall.core.text.encoding import parse_text, read_stream
from total_recall.core.text.storable import storable
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.projects import GLOBAL, project_folder
from total_recall.core.workspace.report import Report
from total_recall.interfaces.cli.command import FOLDER, Purpose, command

# Far more than fits, since private spans and secrets do not count.
_MAX_BYTES = 2**20


@command("interrupt", Purpose.AMBIENT, writes=True, free_text=True)
@click.argument("text", nargs=-1, required=True, metavar="TEXT")
@click.option(
    "--project", metavar="DIR", type=FOLDER, help="Only for this project. Default: everywhere."
)
def main(workspace: Workspace, text: tuple[str, ...], project: str | None) -> Report:
    """Leave a message that your agent sees with its next prompt.

    With - as TEXT, the text is read from stdin.
    """
    given = (
        parse_text(read_stream(sys.stdin.buffer, "stdin", _MAX_BYTES), "stdin")
        if text == ("-",)
        else " ".join(text)
    )
    line = one_line(storable(given))
    if not line:
        raise BadUsage("TEXT is empty; say what the agent should hear")
    if len(line) > interrupts.MOST_CHARACTERS:
        raise BadUsage(
            f"TEXT has {len(line):,} characters and the limit is {interrupts.MOST_CHARACTERS:,}; "
            "save it to a file, and name the file instead"
        )
    name, record = interrupts.draft(
        line, GLOBAL if project is None else workspace.project_at(project_folder(project))
    )
    plan = Plan()
    plan.write_json(workspace.paths.state / interrupts.FOLDER / name, record)
    workspace.commit(plan)
    return Report("Your agent will see it with the next prompt.", record)
