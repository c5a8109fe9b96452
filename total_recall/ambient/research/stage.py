"""research: looks up the topics whose turn it is, and shows the agenda and its results."""

from collections.abc import Sequence

from total_recall.core.errors import BadSetting, Failure
from total_recall.core.text.display import counted
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.llm.tasks import Strikes
from total_recall.store.proposals import quoted_node
from total_recall.store.topics import LOCK, Item, get_topic, list_topics
from total_recall.store.vault.node import summary
from total_recall.store.vault.store import Vault


def research(workspace: Workspace, *, retry: bool = False) -> Report:
    settings = workspace.settings.research
    if not settings.enabled:
        return Report(how_to_enable(workspace), {"enabled": False, "topics": []})
    aside = set() if retry else Strikes(workspace, "research").set_aside()
    pending = (item for item in list_topics(workspace) if item.status == "pending")
    due = [item for item in pending if item.id not in aside][: settings.topics_per_run]
    if retry:
        with workspace.lock(LOCK):
            plan, strikes = Plan(), Strikes(workspace, "research")
            strikes.clear(plan, strikes.set_aside())
            workspace.commit(plan)
    return _look_up(workspace, due) if due else _report(["No topic is waiting."], [])


def how_to_enable(workspace: Workspace) -> str:
    return (
        f"Research is off, so nothing is sent. Set research.enabled in {workspace.settings_file} "
        "to true, then run `total-recall schedule install`."
    )


def _look_up(workspace: Workspace, due: Sequence[Item]) -> Report:
    # An idle run needs none of this.
    from total_recall.ambient.research.sources import enabled_sources
    from total_recall.ambient.research.study import Researcher

    sources = enabled_sources(workspace)
    if not sources:
        raise BadSetting(f"{workspace.settings_file}: every source under research is switched off")
    if workspace.dry_run:
        names = ", ".join(source.name for source in sources)
        heading = f"Dry run: nothing was sent. It would ask {names} about:"
        return _report([heading, *(f"{item.id}  {item.topic}" for item in due)], due)
    researcher, done, errors = Researcher(workspace, sources), list[Item](), []
    for item in due:
        try:
            done += filter(None, [researcher.study(item)])
        except Failure as error:
            errors.append(f"{item.id} stays queued: {error}")
        if not researcher.can_go_on:
            break
    lines = (f"{item.id}  {item.topic}\n  {item.outcome}" for item in done)
    return _report([f"Looked up {counted(len(done), 'topic')}.", *lines], done, errors)


def _report(lines: list[str], items: Sequence[Item], errors: Sequence[str] = ()) -> Report:
    data = {"enabled": True, "topics": [item.to_record() for item in items]}
    return Report("\n".join(lines), data, errors)


def added(workspace: Workspace, item: Item) -> Report:
    is_on = workspace.settings.research.enabled
    hint = "To look it up now, run `total-recall research`." if is_on else how_to_enable(workspace)
    return Report(f"Queued {item.id}: {item.topic}\n{hint}", item.to_record() | {"enabled": is_on})


def list_agenda(workspace: Workspace) -> Report:
    items, aside = list_topics(workspace), Strikes(workspace, "research").set_aside()
    lines = [_describe(item, item.id in aside) for item in items]
    if not items:
        lines.append("The agenda is empty. `total-recall research add TOPIC` adds to it.")
    if not workspace.settings.research.enabled:
        lines.append(how_to_enable(workspace))
    return Report("\n".join(lines), [item.to_record() for item in items])


def show_result(workspace: Workspace, id: str) -> Report:
    item = get_topic(workspace, id)
    nodes = {node.id: node for node in Vault(workspace).nodes() if node.id in item.nodes}
    blocks = [_describe(item, item.id in Strikes(workspace, "research").set_aside())]
    blocks += [quoted_node(nodes[id]) if id in nodes else f"{id} is gone." for id in item.nodes]
    data = item.to_record() | {"results": [summary(nodes[id]) for id in item.nodes if id in nodes]}
    return Report("\n\n".join(blocks), data)


def _describe(item: Item, is_aside: bool) -> str:
    details = (
        item.root and f"a gap of {item.root}",
        item.notes and f"your notes: {item.notes}",
        item.outcome,
        "set aside; `total-recall research --retry` tries again" if is_aside else "",
    )
    heading = f"{item.id}  {item.status:7}  {item.priority:6}  {item.topic}"
    return "\n  ".join([heading, *filter(None, details)])
