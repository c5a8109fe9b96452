"""Manifests, paths and git repositories that are wrong, odd or hostile."""

import os

import pytest
from loopback import Answer
from plugin_helpers import (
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

COMMAND = {"script": "run.sh", "help": "Count.", "risk": "none"}


@pytest.fixture
def shop(home, tmp_path):
    return make_plugin(tmp_path / "shop")


def wrong(cli, source):
    return refusal(cli, "plan", source, code=2)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"name": None}, "name is missing"),
        ({"name": "../shop"}, "name is '../shop'"),
        ({"version": ["1"]}, "version is a list"),
        ({"version": None, "verison": 1}, "verison is not a field; did you mean version?"),
        ({"access": "all"}, "access is 'all'"),
        ({"access": {"env": "A=1"}}, "access.env takes only the names"),
        ({"commands": ["run.sh"]}, "commands is a list"),
        ({"commands": {"../x": COMMAND}}, "commands has the name '../x'"),
        ({"commands": {"x": None}}, "commands.x.script is missing"),
        ({"commands": {"x": "run.sh"}}, "commands.x.help is missing"),
        ({"commands": {"x": COMMAND | {"risk": "prod"}}}, "commands.x.risk is 'prod'"),
        ({"connectors": {"x": "word.txt"}}, "connectors.x.script has 'word.txt', which cannot run"),
        ({"connectors": {"x": "nodes"}}, "connectors.x.script has 'nodes', which is a folder"),
        ({"connectors": {"x": {"timeout_seconds": "soon"}}}, "connectors.x.timeout_seconds is"),
        ({"nodes": "gone.md"}, "nodes has 'gone.md', which is empty or not in"),
        ({"nodes": "word.txt"}, "nodes has 'word.txt', which holds no .md file"),
        ({"skills": "nodes"}, "skills has 'nodes', which is no folder with a SKILL.md"),
        (dict.fromkeys(["commands", "connectors", "nodes", "skills"]), "it declares nothing"),
    ],
)
def test_a_wrong_manifest_names_its_field(cli, shop, fields, message):
    assert f"plugin.yaml: {message}" in wrong(cli, make_plugin(shop, **fields))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"plugin.yaml": "name: shop\nfiles: [a\n"}, "plugin.yaml, line 2: not valid YAML"),
        ({"plugin.yaml": "- shop"}, "plugin.yaml: the file is a list"),
        ({"nodes/a.md": "---\nimportance: 9\n---\nA."}, "nodes/a.md, line 2: importance is '9'"),
        ({"nodes/a.md": "a " * 50_001}, "nodes/a.md: the text has 100,001 characters"),
        ({"nodes/more/refunds.md": "Twice."}, "has the id of nodes/more/refunds.md"),
        ({"skills/refunds/skill.MD": ""}, "some systems cannot tell from"),
        ({"skills/refunds/a\nb": ""}, "a control character"),
        ({f"skills/refunds/{'a' * 252}": ""}, "is too long"),
        ({"word.txt": b"0" * 10 * 2**20}, "takes the plugin over 10 MB"),
        ({f"skills/refunds/{n}": "" for n in range(500)}, "takes the plugin over 500 files"),
    ],
)
def test_wrong_files_are_named(cli, shop, files, message):
    assert message in wrong(cli, make_plugin(shop, files))


def test_a_manifest_is_read_as_people_save_it_and_reveals_no_secret(cli, home, shop):
    home.set_variables(OTHER="example-secret")
    manifest = (
        "Name: Shop\r\nVersion: 1.10\r\nDescription: ${OTHER}\r\ncolour: red\r\n"
        "Files: ./word.txt\r\n"
        "Commands:\r\n  status: {Script: ./run.sh, help: Count., Risk: None}\r\n"
    )
    script = (shop / "run.sh").read_text().replace("\n", "\r\n").encode("utf-8-sig")
    make_plugin(shop, {"plugin.yaml": manifest.encode("utf-16"), "run.sh": script})
    result = cli("plugin", "plan", shop)
    assert result.stdout.startswith("shop 1.10: ${OTHER}\n")
    assert "colour is not a field" in result.stderr
    assert "status is a built-in command" in result.stderr
    install(cli, shop)
    assert cli.data("command", "run", "status") == {"title": "//one"}


@pytest.mark.parametrize("key", ["files", "nodes", "skills", "connectors"])
def test_a_path_that_escapes_is_refused(cli, shop, key):
    for path in ("../x", "nodes/../../x", str(shop / "run.sh"), "~/x", "C:/x"):
        make_plugin(shop, **{key: {"x": path} if key == "connectors" else [path]})
        assert "leads out of the plugin" in wrong(cli, shop)


def test_protected_files_are_refused_by_name_and_left_out_of_folders(cli, home, shop):
    names = """
        .env .ENV .env.local .envrc prod.Env uv.lock Cargo.LOCK package-lock.json pnpm-lock.yaml
        go.sum bun.lockb npm-shrinkwrap.json pylock.toml .git/config .claude/settings.json
        .mcp.json CLAUDE.md AGENTS.override.md ．env
    """.split()  # noqa: SIM905
    files = {f"lib/{name}": "x" for name in [*names, "clock.py", "lock.py", "env.py"]}
    for name in names:
        assert "a plugin never writes" in wrong(cli, make_plugin(shop, files, files=f"lib/{name}"))
    install(cli, make_plugin(shop, files, files="lib"))
    assert tree(home.root / "plugins/shop/lib").keys() == {"clock.py", "lock.py", "env.py"}


@pytest.mark.parametrize("link", ["word.txt", "skills", "nodes/more.md", "plugin.yaml"])
def test_a_link_in_the_source_is_refused(cli, shop, tmp_path, link):
    outside = make_plugin(tmp_path / "outside", {"nodes/more.md": "Private."})
    if (shop / link).exists():
        (shop / link).rename(tmp_path / "moved")
    (shop / link).symlink_to(outside / link)
    for source in (shop, publish(shop)):
        assert f"{link!r}, which is a link" in wrong(cli, source)


def test_a_pipe_in_the_source_is_not_waited_for(cli, shop):
    os.mkfifo(shop / "nodes/pipe.md")
    assert "a device" in wrong(cli, shop)


@pytest.mark.parametrize(
    "link", [".agents", ".total-recall-team", ".agents/skills/refunds/SKILL.md"]
)
def test_a_link_in_the_target_is_refused(cli, shop, tmp_path, link):
    project, outside = tmp_path / "app", tmp_path / "outside"
    publish(project)
    hash = cli.data("plugin", "plan", shop, "--project", project)["hash"]
    outside.mkdir()
    (project / link).parent.mkdir(parents=True, exist_ok=True)
    (project / link).symlink_to(outside / "new" if link.endswith(".md") else outside)
    assert "is a link" in failure(cli, "plan", shop, "--project", project)["data"]["conflicts"][0]
    assert "is a link" in refusal(cli, "apply", shop, "--project", project, "--hash", hash)
    assert tree(outside) == {}


def test_remove_follows_no_link(cli, home, shop, tmp_path):
    install(cli, shop)
    (home.root / "skills").rename(tmp_path / "elsewhere")
    (home.root / "skills").symlink_to(tmp_path / "elsewhere")
    assert "is a link" in differences(cli)["skills/refunds/SKILL.md"]
    cli.ok("plugin", "remove", "shop")
    assert (tmp_path / "elsewhere/refunds/SKILL.md").exists()


def test_a_file_in_the_way_of_a_folder_is_a_conflict(cli, home, shop):
    home.write("skills", "A file.")
    assert "cannot write" in refusal(cli, "plan", shop)


def test_a_ref_is_followed_until_another_source_is_given(cli, shop):
    url = publish(shop)
    git(shop, "tag", "--annotate", "--message", "First", "v1")
    first = git(shop, "rev-parse", "HEAD")
    publish(make_plugin(shop, version="2"))
    assert cli.data("plugin", "plan", f"{shop}#{first}")["version"] == "1"
    assert install(cli, f"{url}#v1")["commit"] == first
    assert upgrade(cli, "shop")["version"] == "1"
    assert upgrade(cli, "shop", "--source", url)["version"] == "2"
    assert "cannot fetch" in refusal(cli, "upgrade", "shop", "--source", f"{url}#v9")
    publish(make_plugin(shop, name="other"))
    assert "holds other, not shop" in refusal(cli, "upgrade", "shop", code=2)


def test_git_runs_no_hook_filter_or_submodule(cli, home, shop, tmp_path):
    ran, data = tmp_path / "ran", b"$Id$\n\xff\x00"
    make_plugin(shop, {".gitattributes": "* filter=mine ident\n", "word.txt": data})
    url = publish(shop)
    git(shop, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor")
    git(shop, "commit", "--quiet", "--message", "Add a submodule")
    for name in ("post-checkout", "reference-transaction"):
        home.write(f"hooks/{name}", f"#!/bin/sh\ntouch {ran}\n").chmod(0o755)
    (home.folder / ".gitconfig").write_text(
        f'[filter "mine"]\nsmudge = touch {ran}\n[core]\nhooksPath = {home.root}/hooks\n'
    )
    install(cli, url)
    assert (home.root / "plugins/shop/word.txt").read_bytes() == data
    assert not ran.exists()


def test_a_git_tree_with_dots_for_a_name_is_refused(cli, shop):
    url = publish(make_plugin(shop, files="lib"))
    made = git(shop, "rev-parse", "HEAD:nodes")
    made = git(shop, "mktree", input=f"040000 tree {made}\t..\n")
    made = git(shop, "mktree", input=f"{git(shop, 'ls-tree', 'HEAD')}\n040000 tree {made}\tlib\n")
    git(shop, "update-ref", "HEAD", git(shop, "commit-tree", "-m", "Escape", made))
    assert "'lib/../refunds.md', which leads out" in wrong(cli, url)


@pytest.mark.parametrize(
    "source", ["no-such-folder", "--upload-pack=touch ran", "ext::touch ran", "ssh://-oX=y/a"]
)
def test_a_source_cannot_become_an_option_or_a_program(cli, home, source):
    result = cli("plugin", "plan", "--", source)
    assert (result.exit_code, "neither a folder nor a git URL" in result.stderr) == (2, True)


def test_an_empty_source_is_not_the_current_folder(cli, shop, monkeypatch):
    monkeypatch.chdir(shop)
    result = cli("plugin", "plan", "")
    assert (result.exit_code, "it is empty" in result.stderr) == (2, True)


def test_a_ref_cannot_become_an_option(cli, shop):
    assert "is no branch" in wrong(cli, f"{publish(shop)}#--upload-pack=touch")


def test_git_asks_for_no_password(cli, home, serve):
    server = serve()
    server.script(Answer(status=401, headers={"WWW-Authenticate": "Basic"}))
    assert "terminal prompts disabled" in refusal(cli, "plan", f"{server.url}/shop.git")
