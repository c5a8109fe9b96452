import click

from total_recall.cli.command import Purpose, command
from total_recall.sensors.sweep import sweep
from total_recall.workspace.home import Workspace
from total_recall.workspace.report import Report


@command("sensor-sweep", Purpose.AMBIENT, stage=True)
@click.option("--only", metavar="NAME", help="Poll just this connector, such as calendar.")
def main(workspace: Workspace, only: str | None) -> Report:
    """Poll the connectors and put what is new on the bus."""
    return sweep(workspace, only)


if __name__ == "__main__":
    main()
