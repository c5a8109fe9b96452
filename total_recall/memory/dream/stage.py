"""The dream stage: decides whether there is anything new to dream about."""

from total_recall.core.text.digest import digest
from total_recall.core.text.encoding import read_text
from total_recall.core.workspace.files import versions
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import read_json
from total_recall.core.workspace.report import Report
from total_recall.core.workspace.undo import is_paused
from total_recall.store.vault.files import fingerprint

_COUNTS = (
    "tagged",
    "merged",
    "superseded",
    "archived",
    "chunks",
    "hooks",
    "persona",
    "proposals",
    "conflicts",
)


def dream(workspace: Workspace) -> Report:
    state_file = workspace.paths.state / "dream.json"
    with workspace.lock("consolidation"):
        text = read_text(workspace.paths.observations)
        if workspace.is_scheduled and is_paused(workspace):
            return _idle("paused for a day after `undo`")
        if read_json(state_file).get("settled") == _fingerprint(workspace, text):
            return _idle("nothing has changed since today's run")
        from total_recall.memory.dream.night import Night  # an idle run needs none of it

        night = Night(workspace, text)
        report = night.run()
        if not workspace.dry_run:
            plan = Plan()
            plan.write_json(state_file, {"settled": _fingerprint(workspace, night.text)})
            workspace.commit(plan)
        return report


def _idle(reason: str) -> Report:
    return Report(f"Nothing to do: {reason}.", dict.fromkeys(_COUNTS, 0))


def _fingerprint(workspace: Workspace, text: str) -> str:
    """Differs whenever another run might do something."""
    paths = workspace.paths
    watched = (
        paths.sessions,
        paths.proposals,
        paths.persona,
        paths.dream_log(workspace.today()),
    )
    return digest(
        text,
        str(workspace.today()),
        str(workspace.settings.dream.token_target),
        fingerprint(paths.vault),
        ascii(versions(file for path in watched for file in (path, *sorted(path.glob("*"))))),
    )
