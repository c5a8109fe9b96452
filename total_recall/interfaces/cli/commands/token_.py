import click

from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.report import Report
from total_recall.interfaces.cli.command import Group, Purpose, command
from total_recall.interfaces.web.tokens import create_token, list_tokens, revoke_token


@command("token", Purpose.SETUP, writes=True)
@click.argument("name", required=False)
@click.option("--read-only", is_flag=True, help="It can search and read, and change nothing.")
def _create(workspace: Workspace, name: str | None, read_only: bool) -> Report:
    """Print a new token. Only its hash is kept, so it is shown this once.

    NAME says who holds it, and is recorded as the author of what it stores.
    """
    return create_token(workspace, name, read_only=read_only)


@command("token", Purpose.SETUP)
def _list(workspace: Workspace) -> Report:
    """List the tokens' names, and what each may do."""
    return list_tokens(workspace)


@command("token", Purpose.SETUP, writes=True)
@click.argument("name")
def _revoke(workspace: Workspace, name: str) -> Report:
    """End a token at once, in a running server too. Give its name, or the token itself."""
    return revoke_token(workspace, name)


main = Group(
    "token",
    Purpose.SETUP,
    help="Create, list and revoke the access tokens of `serve`.",
    commands={"create": _create, "list": _list, "revoke": _revoke},
)
