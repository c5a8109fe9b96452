import click

from total_recall.cli.command import Command, Purpose
from total_recall.hooks.main import run


# The launcher calls `run` itself. This gives the help, and serves options put before `hook`.
@click.command("hook", cls=Command, context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, metavar="HOST")
@click.option("--workspace", metavar="DIR", help="Default: as for every command.")
def main(arguments: tuple[str, ...], workspace: str | None) -> None:
    """Answer an agent's hook. `connect` sets this up.

    Reads the event as JSON from stdin, and always exits 0. HOST is claude-code, codex, cursor,
    gemini or openclaw.
    """
    given = click.get_current_context().meta
    workspace = workspace or given.get("workspace")
    options = ["--workspace", workspace] if workspace else []
    run([*arguments, *options, *(["--dry-run"] if given.get("dry_run") else [])])


main.purpose = Purpose.SCHEDULE
