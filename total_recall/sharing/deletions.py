"""What a sync deletes: it stops where much has vanished at once, and keeps a copy of the rest."""

from collections import Counter
from collections.abc import Iterable

from total_recall.core.errors import Failure
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, read_records
from total_recall.sharing.telling import describe
from total_recall.store.export_format import HEADER, fingerprint
from total_recall.store.vault.store import Vault

# So many are much, however large the memory.
_MANY = 20
# Of a kind that has lost more than half.
_SEVERAL = 2


def require_few(workspace: Workspace, missing: list[Record], held: Counter[str]) -> None:
    """`held` counts the records that are still here, by kind."""
    counts = Counter(record["kind"] for record in missing if _is_the_users(record))
    is_unmounted = counts["node"] and Vault(workspace).has_vanished
    if is_unmounted or any(
        n >= _MANY or (n >= _SEVERAL and n > held[kind]) for kind, n in counts.items()
    ):
        raise Failure(
            f"nothing was synced, because much has vanished from {workspace.paths.memory} at once: "
            f"{describe(counts)}. If a disk is not mounted, mount it. Otherwise run `total-recall "
            "sync --missing restore` to get it back, or `--missing delete` to delete it everywhere"
        )


def keep_in_trash(workspace: Workspace, records: Iterable[Record]) -> None:
    """As an export, which `import` brings back."""
    path = workspace.paths.trash / f"{workspace.today()}.jsonl"
    if records := list(filter(_is_the_users, records)):
        kept = set(map(fingerprint, read_records(path)))
        plan = Plan()
        plan.append_records(
            path, (one for one in (HEADER, *records) if fingerprint(one) not in kept)
        )
        workspace.commit(plan)
        workspace.log(f"what the sync deletes is kept in {path}")


def _is_the_users(record: Record) -> bool:
    """The stages clear hints, their own lists and conflict files away by themselves."""
    is_hint = record["kind"] == "note" and "dc:type=hook" in record["text"]
    return not is_hint and not (
        record["kind"] == "file" and record["id"].startswith(("state/", "inbox/"))
    )
