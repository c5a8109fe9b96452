"""Putting nodes into a test's vault, and reading them back."""

from total_recall.core.workspace.home import open_workspace
from total_recall.store.vault.admission import changing_vault
from total_recall.store.vault.node import Node
from total_recall.store.vault.store import Vault


def offer(text, origin="agent", **fields):
    """Admit a node as another writer than `remember` would."""
    workspace = open_workspace()
    with changing_vault(workspace) as vault:
        return vault.admit(Node(body=text, origin=origin, **fields))


def drop(home, name, body, **front_matter):
    """Put a file into the vault by hand."""
    lines = "".join(f"{key}: {value}\n" for key, value in front_matter.items())
    return home.write(f"memory/vault/{name}", f"---\n{lines}---\n{body}\n" if lines else body)


def nodes():
    return {node.id: node for node in Vault(open_workspace()).nodes()}


def in_force():
    return sorted(node.body for node in nodes().values() if node.is_active)
