"""The commands for events, alerts, the brief, interrupts and reminders."""

import sys

import click

from total_recall.ambient import reminders
from total_recall.ambient.sensors.publish import emit
from total_recall.context.hooks.telling import INTERRUPTS, draft_interrupt
from total_recall.core import limits
from total_recall.core.errors import BadUsage
from total_recall.core.text.display import one_line
from total_recall.core.text.encoding import decode, parse_text, read_stream
from total_recall.core.text.redact import storable
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.interfaces.cli.command import FOLDER, Purpose, command
from total_recall.interfaces.cli.commands import Family, project_or_global


@command("emit", Purpose.AMBIENT, writes=True)
def emit_command(workspace: Workspace) -> Report:
    """Put events on the bus, read as JSONL from stdin."""
    if sys.stdin.isatty():
        raise BadUsage("emit reads events from a pipe or a file; see `total-recall emit --help`")
    return emit(workspace, decode(read_stream(sys.stdin.buffer, "stdin"))[0])


@command("alerts", Purpose.AMBIENT, writes=True)
@click.argument(
    "action", type=click.Choice(["list", "ack", "snooze", "mute", "unmute"]), default="list"
)
@click.argument("id", default="")
@click.argument("when", nargs=-1)
def alerts_command(workspace: Workspace, action: str, id: str, when: tuple[str, ...]) -> Report:
    """List alerts and what was held back, and acknowledge, snooze or mute one.

    A snooze lasts until WHEN, or for an hour. A mute also holds for later alerts of its kind.
    """
    from total_recall.ambient import alert_list

    if (action == "list") == bool(id) or (when and action != "snooze"):
        wanted = {"list": "nothing more", "snooze": "an id and a time"}.get(action, "one id")
        raise BadUsage(f"`alerts {action}` takes {wanted}; see `total-recall alerts --help`")
    if action == "list":
        return alert_list.list_alerts(workspace)
    if action == "snooze":
        return alert_list.snooze(workspace, id, " ".join(when) or "in 1h")
    acts = {"ack": alert_list.acknowledge, "mute": alert_list.mute, "unmute": alert_list.unmute}
    return acts[action](workspace, id)


@command("brief", Purpose.AMBIENT, writes=True)
@click.option("--send", is_flag=True, help="Send it to your channels too, whatever the hour.")
def brief_command(workspace: Workspace, send: bool) -> Report:
    """Show today's meetings, what is due or waiting, and where work stopped."""
    from total_recall.ops.brief import brief

    return brief(workspace, send=send)


@command("interrupt", Purpose.AMBIENT, writes=True, free_text=True)
@click.argument("text", nargs=-1, required=True, metavar="TEXT")
@click.option(
    "--project", metavar="DIR", type=FOLDER, help="Only for this project. Default: everywhere."
)
def interrupt_command(workspace: Workspace, text: tuple[str, ...], project: str | None) -> Report:
    """Leave a message that your agent sees with its next prompt.

    With - as TEXT, the text is read from stdin.
    """
    given = " ".join(text)
    if text == ("-",):
        data = read_stream(sys.stdin.buffer, "stdin", limits.INTERRUPT_INPUT_BYTES)
        given = parse_text(data, "stdin")
    line = one_line(storable(given))
    if not line:
        raise BadUsage("TEXT is empty; say what the agent should hear")
    if len(line) > limits.INTERRUPT_CHARACTERS:
        raise BadUsage(
            f"TEXT has {len(line):,} characters and the limit is {limits.INTERRUPT_CHARACTERS:,}; "
            "save it to a file, and name the file instead"
        )
    name, record = draft_interrupt(line, project_or_global(workspace, project))
    plan = Plan()
    plan.write_json(workspace.paths.state / INTERRUPTS / name, record)
    workspace.commit(plan)
    return Report("Your agent will see it with the next prompt.", record)


reminders_command = Family(
    "reminders", Purpose.AMBIENT, help="Add, list, snooze and dismiss reminders and questions."
)


@reminders_command.subcommand("add", writes=True)
@click.argument("text")
@click.argument("when", nargs=-1, required=True)
def add(workspace: Workspace, text: str, when: tuple[str, ...]) -> Report:
    """Put TEXT in the buffer at a time such as "in 2h" or "tomorrow 9:00"."""
    return reminders.add_reminder(workspace, text, " ".join(when))


@reminders_command.subcommand("list")
def list_(workspace: Workspace) -> Report:
    """Show what is due, then what is to come."""
    return reminders.list_reminders(workspace)


@reminders_command.subcommand("snooze", writes=True)
@click.argument("id")
@click.argument("when", nargs=-1)
def snooze(workspace: Workspace, id: str, when: tuple[str, ...]) -> Report:
    """Put one off until WHEN, or for an hour."""
    return reminders.snooze_reminder(workspace, id, " ".join(when) or "in 1h")


@reminders_command.subcommand("dismiss", writes=True)
@click.argument("id")
def dismiss(workspace: Workspace, id: str) -> Report:
    """Take one out of the buffer for good."""
    return reminders.dismiss_reminder(workspace, id)
