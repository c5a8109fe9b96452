import dataclasses
import inspect
import re
import subprocess
import sys
from datetime import UTC, date, datetime
from pathlib import Path

import pytest

import total_recall
from total_recall import Failure, Memory, extend

INVOICES = "Invoices go out on Fridays."


def test_add_recall_and_context(cli, tmp_path):
    memory = Memory(tmp_path / "new")
    assert memory.recall("invoices") == []
    (id,) = memory.add(INVOICES)
    (result,) = memory.recall("when are invoices sent?")
    assert (result.id, result.kind, result.text, result.origin) == (id, "message", INVOICES, "user")
    assert result.timestamp == datetime(2031, 4, 8, 9, 15, tzinfo=UTC)
    assert memory.recall("invoices", until=date(2031, 4, 7)) == []
    assert INVOICES in memory.context(budget=200)
    assert cli.data("observer", "--workspace", tmp_path / "new")["notes"] == 1
    assert memory.recall("invoices", kind="observation")[0].sources == (id,)


def test_a_message_has_the_id_that_chat_jsonl_gives_it(cli, home):
    message = {"id": "m7", "session": "s1", "role": "user", "content": INVOICES}
    assert (len(Memory().add(message)), Memory().add([message])) == (1, [])
    assert cli.data("observer", home.say(message))["archived"] == 0


def test_secrets_and_private_spans_are_never_stored(home):
    Memory().add("The key is ghp_" + "a1" * 18)
    for text in ("<private>", "I have gout.", "</private> The kiln is hot."):
        Memory().add(text)
    stored = b"".join(home.snapshot().values())
    assert [word for word in (b"a1a1", b"gout", b"kiln") if word in stored] == [b"kiln"]


def test_a_project_keeps_its_messages(home):
    memory = Memory()
    memory.add(INVOICES, project="shop")
    scopes = [{}, {"project": home.folder / "shop"}, {"all_projects": True}]
    assert [len(memory.recall("invoices", **scope)) for scope in scopes] == [0, 1, 1]


@pytest.mark.parametrize(
    ("bad", "complaint"),
    [
        ({"role": "narrator", "content": "x"}, "message 2 needs the role"),
        ({"role": "user"}, "message 2 needs a content"),
        ({"role": "user", "content": "x", "timestamp": "soon"}, "message 2 needs a timestamp"),
        (7, "give a dict"),
    ],
)
def test_a_bad_message_adds_nothing(home, bad, complaint):
    with pytest.raises(Failure, match=complaint):
        Memory().add([{"role": "user", "content": INVOICES}, bad])
    assert Memory().recall("invoices") == []


def test_importing_the_package_loads_nothing_else():
    code = "import sys, total_recall; print(*(m for m in sys.modules if 'total_recall.' in m))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []


def test_what_is_public_is_what_the_docs_name():
    page = (Path(__file__).parents[2] / "docs/reference/python.md").read_text()
    api, packages = page.split("## Extending with a package")
    assert dir(total_recall) == ["Failure", "Memory", "Result", "__version__"]
    fields = [field.name for field in dataclasses.fields(total_recall.Result)]
    assert [name for name in (*dir(total_recall), *fields) if f"`{name}`" not in api] == []
    assert [name for name in extend.__all__ if f"`{name}`" not in packages] == []
    for name in (name for name in dir(Memory()) if not name.startswith("_")):
        documented = re.search(rf"`{name}\((.*?)\) ->", api)[1]
        parameters = list(inspect.signature(getattr(Memory(), name)).parameters)
        assert re.findall(r"(?:^|, )(\w+)", documented) == parameters
