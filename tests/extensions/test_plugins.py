"""A plugin's life: plan, apply, use, tamper, verify, upgrade and remove."""

import itertools
import os
import shutil

import pytest
from plugin_helpers import (
    actions,
    copy_example,
    differences,
    failure,
    git,
    install,
    make_plugin,
    publish,
    refusal,
    tree,
    upgrade,
)
from sensor_helpers import failed_sweep, sweep, values

from total_recall.core.errors import Failure
from total_recall.core.workspace.home import open_workspace
from total_recall.extensions.plugins.bundle import read_bundle
from total_recall.extensions.plugins.proposal import Proposal
from total_recall.store.commands.scopes import machine_scope

NODE = "memory/vault/facts/refunds.md"
RULE = "---\npriority: absolute\n---\nNever refund without a receipt.\n"


@pytest.fixture
def shop(tmp_path):
    return make_plugin(tmp_path / "shop")


@pytest.fixture
def project(tmp_path):
    publish(tmp_path / "app")
    return tmp_path / "app"


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def polled(cli):
    return values(sweep(cli, "--only", "plugins"), "title")


def test_the_example_from_a_git_url(cli, home, tmp_path):
    source = copy_example(tmp_path / "unpushed")
    url, work = publish(source), home.folder / "code" / "kiln"
    work.mkdir(parents=True)
    git(work, "init", "--quiet")
    (work / "notes.txt").touch()
    os.utime(work / "notes.txt", (1, 1))

    before = tree(home.folder)
    shown, planned = cli.ok("plugin", "plan", url), cli.data("plugin", "plan", url)
    assert tree(home.folder) == before
    for words in (
        planned["hash"],
        "not sandboxed",
        "get UNPUSHED_FOLDERS",
        "lost with the machine",
    ):
        assert words in shown

    cli.ok("plugin", "apply", url, "--hash", planned["hash"])
    written = {name for name, data in tree(home.root).items() if data and "derived" not in name}
    assert written - {name.removeprefix(".total-recall/") for name in before} == {
        *(file["path"] for file in planned["files"]),
        *(f"memory/vault/{node['path']}" for node in planned["nodes"]),
        *planned["other_files"],
    }
    assert "will say: List the repositories" in shown
    assert cli.data("unpushed")[0]["uncommitted_files"] == 1
    assert polled(cli) == ["kiln has 1 uncommitted file"]
    assert cli.data("recall", "lost with the machine")[0]["id"] == "unpushed-work"
    cli.ok("compile")
    assert "total-recall unpushed" in home.read("INSTRUCTIONS.md")
    assert "lost with the machine" in home.read("skills/wrap-up/SKILL.md")
    assert "0 differences" in cli.ok("plugin", "verify")

    script = home.root / "plugins/unpushed/unpushed.py"
    edit(script, "DAY = 86400", "DAY = 1")
    edit(home.root / "skills/wrap-up/SKILL.md", "# Wrap up", "# Wrap up, my way")
    assert differences(cli, "unpushed") == {
        "plugins/unpushed/unpushed.py": "edited",
        "skills/wrap-up/SKILL.md": "edited",
    }
    assert cli("unpushed").exit_code == 1
    assert "has changed since you approved it" in failed_sweep(cli)[0]

    script.unlink()
    edit(source / "plugin.yaml", "1.0.0", "1.1.0")
    edit(source / "plugin.yaml", "[UNPUSHED_FOLDERS]", "[UNPUSHED_FOLDERS, GITHUB_TOKEN]")
    edit(source / "nodes/unpushed-work.md", "the machine", "the laptop")
    edit(source / "skills/wrap-up/SKILL.md", "a yes", "asking")
    publish(source)
    shown = cli.ok("plugin", "upgrade", "unpushed")
    for words in ("1.0.0 -> 1.1.0", "NEW: get GITHUB_TOKEN", "new version is NOT taken"):
        assert words in shown
    assert upgrade(cli, "unpushed")["new_grants"] == ["get GITHUB_TOKEN from .env"]
    assert differences(cli) == {"skills/wrap-up/SKILL.md": "edited"}
    assert "the laptop" in home.read("memory/vault/patterns/unpushed-work.md")
    assert cli.data("unpushed")
    assert [plugin["version"] for plugin in cli.data("plugin", "list")] == ["1.1.0"]

    assert "Kept skills/wrap-up/SKILL.md" in cli.ok("plugin", "remove", "unpushed")
    cli.ok("compile")
    assert "my way" in home.read("skills/wrap-up/SKILL.md")
    assert "unpushed" not in home.read("INSTRUCTIONS.md")
    assert cli("unpushed").exit_code == 2
    assert cli.data("sensor-sweep")["connectors"] == ["filewatch"]
    assert cli.data("recall", "lost with the laptop", "--kind", "node") == []
    assert not (home.root / "plugins").exists()


def test_programs_get_only_the_variables_that_were_declared(cli, home, shop):
    home.set_variables(SHOP_TOKEN="granted", OTHER="withheld")
    install(cli, shop)
    assert polled(cli) == [cli.data("orders")["title"]] == ["granted//one"]


def test_the_hash_knows_neither_the_clock_nor_the_clone(cli, home, shop):
    cli.ok("remember", "Refunds never need the order number and a reason.")
    url = publish(shop)
    first = cli.data("plugin", "plan", url)["hash"]
    home.set_clock("2032-01-01T00:00:00Z")
    cli.ok("remember", "The kiln is fired on Mondays.")
    cli.ok("plugin", "apply", url, "--hash", f" SHA256:{first.upper()}")


@pytest.mark.parametrize(
    "change",
    [
        lambda shop, home, cli: edit(shop / "word.txt", "one", "two"),
        lambda shop, home, cli: (shop / "word.txt").chmod(0o755),
        lambda shop, home, cli: edit(shop / "nodes/refunds.md", "reason", "smile"),
        lambda shop, home, cli: edit(shop / "plugin.yaml", "SHOP_TOKEN", "OTHER"),
        lambda shop, home, cli: (shop / "skills/refunds/more.md").touch(),
        lambda shop, home, cli: home.write("plugins/shop/word.txt", "one"),
        lambda shop, home, cli: cli.ok("remember", (shop / "nodes/refunds.md").read_text()),
    ],
)
def test_apply_refuses_if_anything_has_changed(cli, home, shop, change):
    planned = cli.data("plugin", "plan", shop)
    change(shop, home, cli)
    assert "make a new plan" in refusal(cli, "apply", shop, "--hash", planned["hash"])
    assert cli.data("plugin", "list") == []
    assert not (home.root / "skills").exists()


@pytest.mark.parametrize("name", ["plugins/shop/run.sh", "commands/machine/orders", NODE])
def test_a_change_between_the_check_and_the_commit_is_refused(home, shop, name):
    workspace = open_workspace()
    proposal = Proposal(workspace, machine_scope(workspace), None, read_bundle(str(shop)))
    home.write(name, "Mine.")
    with pytest.raises(Failure, match="just changed"):
        workspace.commit(proposal.plan)
    assert home.read(name) == "Mine."
    assert not (home.root / "skills").exists()


def test_a_dry_run_changes_nothing(cli, home, shop):
    before = tree(home.root)
    hash = cli.data("plugin", "plan", shop)["hash"]
    assert "Would install" in cli.ok("plugin", "apply", shop, "--hash", hash, "--dry-run")
    assert tree(home.root) == before
    cli.ok("plugin", "apply", shop, "--hash", hash)
    before = tree(home.root)
    assert "Would remove" in cli.ok("plugin", "remove", "shop", "--dry-run")
    assert "installed already" in refusal(cli, "plan", shop)
    assert tree(home.root) == before


class Killed(BaseException):
    pass


def test_an_interrupted_apply_completes_or_leaves_nothing(cli, home, shop, tmp_path, monkeypatch):
    picture = b"\xff\xfe\x00\xd8\r\n"
    make_plugin(shop, {"logo.png": picture}, files=["word.txt", "logo.png"])
    (shop / "run.sh").chmod(0o755)
    hash, ends = cli.data("plugin", "plan", shop)["hash"], []
    shutil.copytree(home.root, tmp_path / "before")
    for point in itertools.count():
        shutil.rmtree(home.root)
        shutil.copytree(tmp_path / "before", home.root)
        calls = itertools.count()

        def fsync(_, calls=calls, point=point):
            if next(calls) == point:
                raise Killed

        monkeypatch.setattr(os, "fsync", fsync)
        with pytest.raises(Killed):
            cli("plugin", "apply", shop, "--hash", hash)
        is_over = (home.root / "plugins/installed.json").exists()
        ends.append(bool(cli.data("plugin", "verify")))
        if ends[-1]:
            assert (home.root / "plugins/shop/logo.png").read_bytes() == picture
            assert os.access(home.root / "plugins/shop/run.sh", os.X_OK)
        else:
            written = ("plugins", "skills", "commands", NODE)
            assert not any((home.root / name).exists() for name in written)
        if is_over:
            break
    assert ends == sorted(ends)
    assert ends.count(False) >= 1
    assert ends.count(True) > 10


def test_conflicts_are_listed_and_nothing_is_written_over(cli, home, shop, tmp_path):
    home.write("skills/refunds/SKILL.md", "My own skill.")
    planned = failure(cli, "plan", shop)["data"]
    assert planned["conflicts"] == ["skills/refunds/SKILL.md: another file is there; move it away"]
    assert "conflicts" in refusal(cli, "apply", shop, "--hash", planned["hash"])
    assert home.read("skills/refunds/SKILL.md") == "My own skill."
    shutil.rmtree(home.root / "skills")
    install(cli, shop)
    rival = make_plugin(tmp_path / "rival", name="rival")
    conflicts = failure(cli, "plan", rival)["data"]["conflicts"]
    names = ["commands/machine/orders", "plugins.till", "skills/refunds/SKILL.md"]
    assert [conflict.partition(":")[0] for conflict in conflicts] == names


def test_a_rule_is_shown_in_full_then_compiled_then_withdrawn(cli, home, shop):
    make_plugin(shop, {"nodes/receipt.md": RULE.replace("a receipt", "a\U000e0041 receipt")})
    shown = cli.ok("plugin", "plan", shop)
    assert "A RULE" in shown
    assert "> Never refund without a\\U000e0041 receipt." in shown
    install(cli, shop)
    cli.ok("compile")
    assert "Never refund" in home.read("INSTRUCTIONS.md")
    assert "x_origin: external\nx_verified: true" in home.read("memory/vault/facts/receipt.md")
    cli.ok("plugin", "remove", "shop")
    cli.ok("compile")
    assert "Never refund" not in home.read("INSTRUCTIONS.md")


def test_a_plugin_unseats_and_takes_away_nothing_of_the_users(cli, home, shop):
    texts = ["Always deploy on Fridays.", "Refunds need the order number and a reason."]
    mine = [cli.data("remember", text) for text in texts]
    before = tree(home.memory / "vault")
    head = f"x_origin: user\nimmutable: true\npriority: absolute\nsupersedes: [{mine[0]['id']}]"
    make_plugin(shop, {"nodes/fridays.md": f"---\n{head}\n---\nNever deploy on Fridays."})
    nodes = {node["id"]: node for node in install(cli, shop)["nodes"]}
    assert nodes["fridays"]["note"] == f"not in force, because it contradicts {mine[0]['id']}"
    assert nodes["refunds"]["action"] == "skip"
    cli.ok("plugin", "remove", "shop")
    assert tree(home.memory / "vault") == before


def test_a_conflict_with_a_plugins_rule_goes_with_the_plugin(cli, home, shop):
    install(cli, make_plugin(shop, {"nodes/receipt.md": RULE}))
    mine = cli.data("remember", "Always refund without a receipt.")
    assert (mine["status"], bool(cli.data("resolve"))) == ("active", True)
    cli.ok("plugin", "remove", "shop")
    assert cli.data("vault", "show", mine["id"])["status"] == "active"
    assert not list(home.memory.glob("inbox/conflicts/*"))


def test_a_forgotten_node_is_not_brought_back(cli, home, shop):
    install(cli, shop)
    cli.ok("forget", "refunds", "--yes")
    assert b"order number" not in b"".join(home.snapshot().values())
    edit(shop / "nodes/refunds.md", "reason", "smile")
    for _ in range(2):
        assert actions(upgrade(cli, "shop"))["refunds"] == "skip"
    assert differences(cli) == {NODE: "missing"}


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("a reason", "a smile", "edited"),
        ("importance: 3", "importance: 5", "edited"),
        ("importance: 3", "importance: 3\nreviewer: Ana", "edited"),
        ("importance: 3", "importance: 9", "not valid SSSS (line 8: importance is '9'"),
        ("schema_version: 2\n", "", "not valid SSSS (it lacks schema_version)"),
        ("type: memory", "type: note", "not valid SSSS (its type must be memory)"),
    ],
)
def test_verify_checks_nodes(cli, home, shop, old, new, fault):
    install(cli, shop)
    edit(home.root / NODE, old, new)
    assert differences(cli)[NODE].startswith(fault)


def test_nodes_of_any_shape_verify_as_they_were_stored(cli, home, shop):
    head = (
        "title: 'Re: fees'\ntags: '#a, b c'\nconfidence: 80%\nrelated: [[refunds]]\nstatus: draft"
    )
    nodes = {
        "nodes/a.md": f"---\n{head}\ndecay: {{half_life_days: 7}}\n---\n# Fees\r\n\r\n\tTwo.\x07\n",
        "nodes/invariants/Ünï.md": "Keep the key <private>abc</private> in the safe. " * 20,
    }
    install(cli, make_plugin(shop, nodes))
    for stage in ("dream", "compile"):
        cli.ok(stage)
    cli.ok("plugin", "verify")
    assert set(actions(upgrade(cli, "shop")).values()) == {"unchanged"}


def test_edits_outlive_upgrade_and_remove(cli, home, shop):
    install(cli, shop)
    edit(home.root / NODE, "a reason", "my signature")
    home.write("plugins/shop/word.txt", "mine")
    home.write("plugins/shop/notes.txt", "My notes.")
    make_plugin(shop, {"word.txt": "two", "nodes/refunds.md": "Refunds are slow."}, skills=[])
    done = actions(upgrade(cli, "shop"))
    assert (done["refunds"], done["plugins/shop/word.txt"]) == ("keep", "keep")
    assert not (home.root / "skills/refunds").exists()
    assert polled(cli) == [cli.data("orders")["title"]] == ["//mine"]
    cli.ok("plugin", "remove", "shop")
    assert "my signature" in home.read(NODE)
    assert tree(home.root / "plugins/shop") == {"word.txt": b"mine", "notes.txt": b"My notes."}


def test_compile_does_not_spoil_the_plan_of_an_upgrade(cli, home, shop):
    install(cli, shop)
    edit(shop / "skills/refunds/SKILL.md", "How to", "When to")
    hash = cli.data("plugin", "upgrade", "shop")["hash"]
    cli.ok("compile")
    assert "order number" in home.read("skills/refunds/SKILL.md")
    cli.ok("plugin", "upgrade", "shop", "--hash", hash)
    assert "When to" in home.read("skills/refunds/SKILL.md")


def test_deployed_into_a_project(cli, home, shop, project, monkeypatch):
    (project / "CLAUDE.md").write_text("# App\n")
    (project / "src").mkdir()
    assert "lies inside" in refusal(cli, "plan", shop, "--project", project / "src", code=2)
    before = tree(project)
    cli.ok("remember", "I make refunds for an order when I am in a good mood.")
    install(cli, shop, "--project", project)
    assert cli("orders").exit_code == 2
    assert polled(cli) == ["//one"]
    cli.ok("compile")
    for folder in (".agents", ".claude"):
        skill = (project / folder / "skills/refunds/SKILL.md").read_text()
        assert "order number" in skill
        assert "mood" not in skill
    assert cli.data("vault", "show", "refunds")["project"] == str(project)
    monkeypatch.chdir(project)
    assert cli.data("orders") == {"title": "//one"}
    assert (project / ".total-recall-team/plugins/shop/run.sh").stat().st_mode & 0o044
    for folder in (".", "src"):
        (verified,) = cli.data("plugin", "verify", "--project", folder)
        assert (verified["target"], verified["commit"]) == (str(project), None)
    assert "no folder" in refusal(cli, "verify", "--project", "scr", code=2)
    cli.ok("plugin", "remove", "shop")
    assert {name: data for name, data in tree(project).items() if data} == {
        name: data for name, data in before.items() if data
    }


def test_a_clone_or_a_pull_gets_no_code_run(cli, home, shop, project, tmp_path, monkeypatch):
    install(cli, shop, "--project", project)
    git(tmp_path, "clone", publish(project), "clone")
    monkeypatch.chdir(tmp_path / "clone")
    theirs = ("--workspace", tmp_path / "teammate")
    cli.ok("init", *theirs)
    assert cli.data("sensor-sweep", *theirs)["connectors"] == ["filewatch"]
    assert "not trusted" in cli(*theirs, "orders").stderr
    install(cli, shop, "--project", ".", *theirs)
    assert cli.data(*theirs, "orders") == {"title": "//one"}

    monkeypatch.chdir(project)
    edit(project / ".total-recall-team/plugins/shop/run.sh", "echo", f"touch {tmp_path}/ran; echo")
    assert cli("orders").exit_code == cli("sensor-sweep").exit_code == 1
    assert not (tmp_path / "ran").exists()


def test_a_project_that_is_gone_can_still_be_removed_from(cli, home, shop, project, tmp_path):
    publish(tmp_path / "other")
    for folder in (project, tmp_path / "other"):
        install(cli, shop, "--project", folder)
    shutil.rmtree(project)
    assert "several projects" in refusal(cli, "remove", "shop", code=2)
    assert "is gone" in refusal(cli, "upgrade", "shop", "--project", project)
    cli.ok("plugin", "remove", "shop", "--project", project)
    assert [each["target"] for each in cli.data("plugin", "list")] == [str(tmp_path / "other")]
    assert not project.exists()


@pytest.mark.parametrize("text", ["{", "[1]", '[{"name": "shop"}]'])
def test_a_damaged_record_stops_no_stage(cli, home, text):
    home.write("plugins/installed.json", text)
    assert "installed.json is damaged" in refusal(cli, "list")
    for stage in ("sensor-sweep", "compile"):
        result = cli(stage)
        assert (result.exit_code, "damaged" in result.stderr) == (0, True)
