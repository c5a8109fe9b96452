import click

from total_recall.ambient.rumination.stage import TRIGGERS, ruminate
from total_recall.core.workspace.home import Report, Workspace
from total_recall.interfaces.cli.command import Purpose, command

_TRIGGER = click.Choice(TRIGGERS, case_sensitive=False)


@command("rumination", Purpose.AMBIENT, stage=True)
@click.argument("name", type=_TRIGGER, required=False, metavar="[TRIGGER]")
@click.option("--trigger", type=_TRIGGER, help="The scheduled ones ignore the cooldown.")
@click.option("--retry", is_flag=True, help="Try the events that were set aside again.")
def main(workspace: Workspace, name: str | None, trigger: str | None, retry: bool) -> Report:
    """Turn new events into insights."""
    return ruminate(workspace, trigger or name or TRIGGERS[0], retry=retry)


if __name__ == "__main__":
    main()
