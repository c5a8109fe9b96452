"""What a person reads before typing a command: its help, the manual, and the shell's offers."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest
from generated import REPOSITORY

from total_recall.interfaces.cli.main import root

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").rglob("*.md"))]
BUILT_IN = root.list_commands(click.Context(root))


def calls_in(text):
    """The arguments of each built-in command that a shell line calls."""
    for line in text.replace("\\\n", " ").splitlines():
        if found := re.search(r"(?:^|[|(] ?)total-recall (.*)", line.strip()):
            words = shlex.split(re.split(r" [|<>#&]|\)", found[1] + " ")[0])
            if words[0] in BUILT_IN:
                yield words


def parse(words):
    """Raises if a subcommand or an option does not exist. Nothing is run or opened."""
    command, context = root, click.Context(root)
    while isinstance(command, click.Group) and words and not words[0].startswith("-"):
        command, words = command.get_command(context, words[0]), words[1:]
        assert command, "no such subcommand"
    settings = root.context_settings | command.context_settings  # click keeps the help option
    return command.make_parser(click.Context(command, **settings)).parse_args(words)


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_command_has_examples_that_it_accepts(cli, name):
    calls = list(calls_in(cli.ok(name, "--help").partition("\nExamples:\n")[2]))
    assert {words[0] for words in calls} == {name}
    for words in calls:
        parse(words)


def test_every_command_in_the_manual_exists():
    blocks = (re.findall(r"(?s)```sh\n(.*?)```", page.read_text()) for page in PAGES)
    calls = [words for found in blocks for block in found for words in calls_in(block)]
    assert len(calls) > 50
    for words in calls:
        parse(words)
    with pytest.raises(click.NoSuchOption):
        parse(["vault", "list", "--tags"])


def test_every_link_in_the_manual_leads_somewhere():
    broken = []
    for page in [*PAGES, REPOSITORY / "CONTRIBUTING.md"]:
        prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_overview_groups_commands_and_cuts_no_summary_short(cli):
    text = cli.ok("--help")
    assert text.index("Set up and check:") < text.index("Recall:") < text.index("Examples:")
    assert "...\n" not in text.partition("Options:")[2]


def test_bash_completes_commands_choices_and_folders():
    script = """
        eval "$(_TOTAL_RECALL_COMPLETE=bash_source total-recall)"
        compopt() { echo "$2"; }
        for line in "rem" "recall --mode h" "vault ve" "recall --project s" "observer c"; do
            COMP_WORDS=(total-recall $line); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); COMPREPLY=()
            _total_recall_completion total-recall; echo "${COMPREPLY[@]}"
        done
    """
    path = f"{Path(sys.executable).parent}:/usr/bin:/bin"
    offered = subprocess.check_output(["bash", "-c", f"PATH={path}\n{script}"], text=True).split()
    assert offered == ["remember", "reminders", "hybrid", "verify", "dirnames", "default"]


@pytest.mark.skipif(not shutil.which("fish", path="/usr/bin"), reason="needs fish")
def test_fish_completes_with_whole_descriptions():
    script = "_TOTAL_RECALL_COMPLETE=fish_source total-recall | source"
    script += "; complete -C 'total-recall tok'"
    variables = os.environ | {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin"}
    offered = subprocess.check_output(["fish", "-c", script], env=variables, text=True)
    assert offered.startswith("token\tCreate list and revoke")
