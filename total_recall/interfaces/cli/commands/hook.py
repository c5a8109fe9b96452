import click

from total_recall.interfaces.cli.command import Command, Purpose, is_dry_run, wants_json
from total_recall.interfaces.hook.main import run


# The launcher calls `run` itself. This gives the help, and serves options put before `hook`.
@click.command("hook", cls=Command, context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, metavar="HOST")
@click.option("--workspace", metavar="DIR", help="Default: as for every command.")
def main(arguments: tuple[str, ...], workspace: str | None) -> None:
    """Answer an agent's hook. `connect` sets this up.

    Reads the event as JSON from stdin, and always exits 0. HOST is claude-code, codex, cursor,
    gemini or openclaw.
    """
    workspace = workspace or click.get_current_context().meta.get("workspace")
    options = ["--workspace", workspace] if workspace else []
    options += ["--dry-run"] if is_dry_run() else []
    options += ["--json"] if wants_json() else []
    run([*arguments, *options])


main.purpose = Purpose.SCHEDULE
