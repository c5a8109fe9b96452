import click

from total_recall.ambient.actions import act_on_insights
from total_recall.core.workspace.home import Report, Workspace
from total_recall.interfaces.cli.command import Purpose, command


def _as_dry_run(context: click.Context, option: click.Parameter, given: bool) -> None:
    if given:
        context.meta["dry_run"] = True


@command("ambient-actions", Purpose.AMBIENT, stage=True)
@click.option("--retry", is_flag=True, help="Try the insights that were set aside again.")
# The shell version's flags.
@click.option(
    "--execute-actions-only", "--live-actions", is_flag=True, hidden=True, expose_value=False
)
@click.option(
    "--dry-run-actions", is_flag=True, hidden=True, expose_value=False, callback=_as_dry_run
)
def main(workspace: Workspace, retry: bool) -> Report:
    """Ask, learn, draft, notify or remind, once for each new insight."""
    return act_on_insights(workspace, retry=retry)


if __name__ == "__main__":
    main()
