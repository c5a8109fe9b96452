import json
import os
import stat

import pytest


def settings_file(home, text):
    return home.write("config/aie.yaml", text)


def threshold(cli):
    """The reflector says which threshold it sees."""
    return cli.ok("reflector").split(" of ")[1].split()[0]


def test_init_makes_a_private_workspace_and_keeps_what_exists(cli, home):
    settings_file(home, "profile: {primary_user_name: Petra}\n")
    assert cli.data("init")["created"] == []
    assert "Petra" in home.read("config/aie.yaml")
    assert stat.S_IMODE(home.root.stat().st_mode) == 0o700
    assert stat.S_IMODE((home.root / ".env").stat().st_mode) == 0o600


def test_init_dry_run_creates_nothing(cli, scratch_environment):
    assert "config/aie.yaml" in cli.ok("init", "--dry-run")
    assert list(scratch_environment.iterdir()) == []


def test_missing_workspace_names_the_fix(cli):
    result = cli("reflector", "--json")
    assert result.exit_code == 2
    assert "total-recall init" in json.loads(result.stdout)["error"]["message"]


def test_workspace_is_the_option_then_each_variable(cli, tmp_path):
    os.environ["OPENCLAW_WORKSPACE"] = str(tmp_path / "claw")
    assert cli.data("init")["workspace"] == str(tmp_path / "claw")
    os.environ["TOTAL_RECALL_WORKSPACE"] = str(tmp_path / "ours")
    assert cli.data("init")["workspace"] == str(tmp_path / "ours")
    assert cli.data("--workspace", tmp_path / "a", "init")["workspace"] == str(tmp_path / "a")
    assert cli.data("init", "--workspace", tmp_path / "b")["workspace"] == str(tmp_path / "b")


def test_workspace_of_a_newer_version_is_refused_untouched(cli, home):
    home.write("memory/state/format", "2\n")
    before = home.snapshot()
    result = cli("observer", home.say("We chose Postgres for billing."))
    assert result.exit_code == 2
    assert "upgrade" in result.stderr
    assert home.snapshot() == before


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "reflector: {word_threshold: lots}",
            "reflector.word_threshold is 'lots'; use a whole number",
        ),
        (
            "thresholds: {emergency: {importance: 85}}",
            "importance is '85'; use a number from 0 to 1",
        ),
        ("notifications: {telegram: {enabled: maybe}}", "telegram.enabled is 'maybe'; use true or"),
        ("profile: Petra", "profile is 'Petra'; use indented keys"),
        ("profile: {timezone: Europe/Berlim}", "no time zone; did you mean Europe/Berlin?"),
        ("profile:\n\ttimezone: UTC", "line 2: not valid YAML"),
        ("profile: {assistant_name: '${NAME}'}", "uses ${NAME}, which is not set"),
        ("- a list", "is a list"),
    ],
)
def test_wrong_setting_is_named_with_its_file_and_key(cli, home, text, expected):
    path = settings_file(home, text)
    result = cli("reflector")
    assert result.exit_code == 2
    assert str(path) in result.stderr
    assert expected in result.stderr


def test_misspelt_setting_gets_a_suggestion(cli, home):
    settings_file(home, "reflector: {word_treshold: 10}")
    assert "word_treshold is not a setting; did you mean word_threshold?" in cli("reflector").stderr


def test_a_key_may_have_dashes_and_a_number_quotes(cli, home):
    settings_file(home, "reflector:\n  word-threshold: '1234'\n")
    assert threshold(cli) == "1,234"


def test_list_that_is_written_twice_keeps_both_parts(cli, home):
    for name in ("a", "b"):
        home.configure(privacy={"exclude_projects": [f"/work/{name}"]})
        chat = home.say("We chose Postgres for billing.", cwd=f"/work/{name}")
    assert cli.data("observer", chat)["archived"] == 0


def test_dotenv_beats_the_environment_which_beats_the_file(cli, home):
    home.configure(reflector={"word_threshold": "${WORDS}"})
    home.set_variables(WORDS=111)
    assert threshold(cli) == "111"
    os.environ["REFLECTOR_WORD_THRESHOLD"] = "222"
    assert threshold(cli) == "222"
    home.set_variables(REFLECTOR_WORD_THRESHOLD=333)
    assert threshold(cli) == "333"


def test_dotenv_is_never_run_as_shell(cli, home):
    home.write(".env", "A=$(touch ran)\ntouch ran\n")
    assert ".env, line 2: skipped" in cli("reflector").stderr
    assert not (home.folder / "ran").exists()


def test_braces_that_name_nothing_are_ordinary_characters(cli, home):
    home.configure(
        profile={"household_context": "two cats {and a dog"},
        paths={"observations_file": "{memory_dir}/{old} notes.md"},
    )
    cli.ok("observer", home.say("We chose Postgres for billing."))
    assert "Postgres" in home.read("memory/{old} notes.md")


def test_memory_dir_variable_moves_the_memory_loop(cli, home):
    home.set_variables(MEMORY_DIR=home.folder / "elsewhere")
    cli.ok("observer", home.say("We chose Postgres for billing."))
    assert "Postgres" in (home.folder / "elsewhere/observations.md").read_text()


def test_alias_bomb_is_refused(cli, home):
    levels = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(9))
    settings_file(home, f"a0: &a0 x\n{levels}")
    result = cli("reflector")
    assert result.exit_code == 2
    assert "too many values" in result.stderr


def test_logs_rotate(cli, home):
    for generation in range(5):
        home.write("logs/reflector.log", f"{generation}\n" * 2**19)
        cli.ok("reflector")
    logs = sorted(path.name for path in home.root.glob("logs/reflector.log*"))
    assert logs == ["reflector.log.1", "reflector.log.2", "reflector.log.3"]
    assert home.read("logs/reflector.log.1").startswith("4\n")
