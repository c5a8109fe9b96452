"""Several workspaces in one test, and git repositories between them."""

import subprocess

from conftest import Cli, Home

from total_recall.core.workspace.home import open_workspace
from total_recall.store.vault.store import Vault


class Machine(Home):
    """A workspace of its own, whose commands must succeed unless they go through `run`."""

    def __init__(self, folder):
        super().__init__(folder)
        self("init")

    def __call__(self, *args):
        return Cli().ok("--workspace", self.root, *args)

    def run(self, *args):
        return Cli()("--workspace", self.root, *args)

    def data(self, *args):
        return Cli().data("--workspace", self.root, *args)

    def remember(self, *args):
        return self.data("remember", *args)["id"]

    def tell(self, *messages, **fields):
        self("observer", self.say(*messages, **fields))

    def found(self, query, kind):
        return self.data("recall", query, "--mode=keyword", "--all-projects", "--kind", kind)

    def nodes(self):
        return {node.id: node for node in Vault(open_workspace(self.root)).nodes()}

    def in_force(self):
        return sorted(node.body for node in self.nodes().values() if node.is_active)

    def reword(self, id, old, new):
        path = self.nodes()[id].path
        path.write_text(path.read_text().replace(old, new))

    def exported(self):
        return sorted(self("export").splitlines())

    def holders(self, word):
        """The files whose name or bytes hold the word, and the clone if any of its objects do."""
        files = self.snapshot().items()
        found = [name for name, data in files if word.encode() in name.encode() + data.lower()]
        clone = self.memory / "derived/sync-clone"
        if (
            clone.exists()
            and word in git(clone, "cat-file", "--batch-all-objects", "--batch").lower()
        ):
            found.append("the clone")
        return found


def git(folder, *args):
    identity = ["-c", "user.name=Petra", "-c", "user.email=petra@example.com"]
    done = subprocess.run(
        ["git", *identity, *map(str, args)], cwd=folder, capture_output=True, check=True
    )
    return done.stdout.decode(errors="replace")
