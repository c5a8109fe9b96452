"""The stage: looks up the topics whose turn it is."""

from collections.abc import Sequence

from total_recall.core.errors import BadSetting, Failure
from total_recall.core.text.display import counted
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.llm.tasks import Strikes
from total_recall.store.topics import LOCK, Item, list_topics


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
    from total_recall.ambient.research.sources import (
        enabled_sources,  # an idle run needs none of this
    )
    from total_recall.ambient.research.study import Researcher

    sources = enabled_sources(workspace)
    if not sources:
        raise BadSetting(f"{workspace.settings_file}: every source under research is switched off")
    if workspace.dry_run:
        names = ", ".join(source.NAME for source in sources)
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
