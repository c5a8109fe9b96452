"""What the tests of plugins share."""

import json
import shutil
import subprocess
from pathlib import Path

import yaml

EXAMPLE = Path(__file__).parents[2] / "examples" / "plugins" / "unpushed"
SCRIPT = '#!/bin/sh\necho "{\\"title\\": \\"$SHOP_TOKEN/$OTHER/$(cat "${0%/*}/word.txt")\\"}"\n'
MANIFEST = {
    "name": "shop",
    "version": "1",
    "access": {"env": ["SHOP_TOKEN"]},
    "commands": {"orders": {"script": "run.sh", "help": "Count the orders.", "risk": "none"}},
    "connectors": {"till": "run.sh"},
    "nodes": ["nodes"],
    "skills": ["skills/refunds"],
    "files": ["word.txt"],
}
FILES = {
    "run.sh": SCRIPT,
    "word.txt": "one",
    "nodes/refunds.md": "Refunds need the order number and a reason.\n",
    "skills/refunds/SKILL.md": "---\nname: refunds\n---\nHow to make refunds for an order.\n",
}


def make_plugin(folder, files=(), /, **fields):
    """Write the shop plugin, with other files or fields of the manifest."""
    manifest = {"plugin.yaml": yaml.safe_dump(MANIFEST | fields)}
    for name, content in (FILES | manifest | dict(files)).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def git(folder, *arguments, input=None):
    who = ["-c", "user.name=Example", "-c", "user.email=someone@example.org"]
    command = ["git", *who, "-C", folder, *arguments]
    done = subprocess.run(command, input=input, check=True, capture_output=True, text=True)
    return done.stdout.strip()


def publish(folder):
    """Commit a folder as it is, and return its URL."""
    folder.mkdir(exist_ok=True)
    git(folder, "init", "--quiet")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--allow-empty", "--message", "Change")
    return folder.as_uri()


def install(cli, source, *options):
    planned = cli.data("plugin", "plan", source, *options)
    return cli.data("plugin", "apply", source, "--hash", planned["hash"], *options)


def upgrade(cli, name, *options):
    planned = cli.data("plugin", "upgrade", name, *options)
    return cli.data("plugin", "upgrade", name, "--hash", planned["hash"], *options)


def failure(cli, *args, code=1):
    """The envelope of a `plugin` command that fails."""
    result = cli("plugin", *args, "--json")
    assert result.exit_code == code, result.output
    return json.loads(result.stdout)


def refusal(cli, *args, code=1):
    return failure(cli, *args, code=code)["error"]["message"]


def differences(cli, *args):
    (plugin,) = failure(cli, "verify", *args)["data"]
    return {each["path"]: each["fault"] for each in plugin["differences"]}


def actions(report):
    return {
        each.get("id") or each["path"]: each["action"] for each in report["files"] + report["nodes"]
    }


def tree(folder):
    """Every path below a folder, with the bytes of each file."""
    return {
        str(path.relative_to(folder)): path.read_bytes() if path.is_file() else None
        for path in folder.rglob("*")
    }


def copy_example(folder):
    return Path(shutil.copytree(EXAMPLE, folder))
