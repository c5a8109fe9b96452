import click

from total_recall.ambient.research.stage import added, list_agenda, research, show_result
from total_recall.core.workspace.home import Report, Workspace
from total_recall.interfaces.cli.command import Group, Purpose, command
from total_recall.store import topics


@command("research", Purpose.MEMORY, stage=True)
def stage(workspace: Workspace, retry: bool) -> Report:
    return research(workspace, retry=retry)


@command("research", Purpose.MEMORY, writes=True)
@click.argument("topic", nargs=-1, required=True)
@click.option(
    "--priority",
    type=click.Choice(topics.PRIORITIES, case_sensitive=False),
    help="Default: normal, or what the topic has already.",
)
@click.option("--notes", default="", help="For yourself. They never leave this machine.")
def add(workspace: Workspace, topic: tuple[str, ...], priority: str | None, notes: str) -> Report:
    """Put TOPIC on the agenda, or queue it again."""
    return added(workspace, topics.add_topic(workspace, " ".join(topic), priority, notes))


@command("research", Purpose.MEMORY)
def list_(workspace: Workspace) -> Report:
    """Show the agenda, next topic first."""
    return list_agenda(workspace)


@command("research", Purpose.MEMORY)
@click.argument("topic", nargs=-1, required=True)
def show(workspace: Workspace, topic: tuple[str, ...]) -> Report:
    """Show what was found, with its quotations and sources. TOPIC may be an id."""
    return show_result(workspace, " ".join(topic))


@command("research", Purpose.MEMORY, writes=True)
@click.argument("topic", nargs=-1, required=True)
def drop(workspace: Workspace, topic: tuple[str, ...]) -> Report:
    """Take a topic and its open gaps off the agenda. TOPIC may be an id."""
    item = topics.remove_topic(workspace, " ".join(topic))
    kept = f" Its result stays until you `forget` {' and '.join(item.nodes)}." if item.nodes else ""
    return Report(f"Dropped {item.id}.{kept}", item.to_record())


@click.pass_context
def _without_subcommand(context: click.Context, retry: bool) -> None:
    if context.invoked_subcommand is None:
        context.invoke(stage, retry=retry)
    elif retry:
        raise click.UsageError(f"--retry does not go with `{context.invoked_subcommand}`")


main = Group(
    "research",
    Purpose.MEMORY,
    help="Look up the topics on your agenda, and keep cited results.",
    commands={"add": add, "list": list_, "show": show, "drop": drop},
    callback=_without_subcommand,
    invoke_without_command=True,
)
click.option("--retry", is_flag=True, help="Try the topics that were set aside again.")(main)

if __name__ == "__main__":
    main()
