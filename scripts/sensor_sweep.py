import click

from total_recall.ambient.sensors.sweep import sweep
from total_recall.core.workspace.home import Report, Workspace
from total_recall.interfaces.cli.command import Purpose, command


@command("sensor-sweep", Purpose.AMBIENT, stage=True)
@click.option("--only", metavar="NAME", help="Poll just this connector, such as calendar.")
def main(workspace: Workspace, only: str | None) -> Report:
    """Poll the connectors and put what is new on the bus."""
    return sweep(workspace, only)


if __name__ == "__main__":
    main()
