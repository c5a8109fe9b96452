import click

from total_recall.ambient import reminders
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.report import Report
from total_recall.interfaces.cli.command import Group, Purpose, command


@command("reminders", Purpose.AMBIENT, writes=True)
@click.argument("text")
@click.argument("when", nargs=-1, required=True)
def add(workspace: Workspace, text: str, when: tuple[str, ...]) -> Report:
    """Put TEXT in the buffer at a time such as "in 2h" or "tomorrow 9:00"."""
    return reminders.add_reminder(workspace, text, " ".join(when))


@command("reminders", Purpose.AMBIENT)
def list_(workspace: Workspace) -> Report:
    """Show what is due, then what is to come."""
    return reminders.list_reminders(workspace)


@command("reminders", Purpose.AMBIENT, writes=True)
@click.argument("id")
@click.argument("when", nargs=-1)
def snooze(workspace: Workspace, id: str, when: tuple[str, ...]) -> Report:
    """Put one off until WHEN, or for an hour."""
    return reminders.snooze_reminder(workspace, id, " ".join(when) or "in 1h")


@command("reminders", Purpose.AMBIENT, writes=True)
@click.argument("id")
def dismiss(workspace: Workspace, id: str) -> Report:
    """Take one out of the buffer for good."""
    return reminders.dismiss_reminder(workspace, id)


main = Group(
    "reminders",
    Purpose.AMBIENT,
    help="Add, list, snooze and dismiss reminders and questions.",
    commands={"add": add, "list": list_, "snooze": snooze, "dismiss": dismiss},
)
