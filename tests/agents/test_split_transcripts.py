"""Wherever a run finds a transcript cut off, the archive ends up the same."""

import os
import tempfile
from itertools import accumulate
from pathlib import Path
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from machines import Machine
from parsers import PARSERS
from properties import examples, texts

from total_recall.agents.hosts import HOSTS
from total_recall.core.text.encoding import Saved
from total_recall.core.workspace.records import to_jsonl

JSONL_HOSTS = [host.NAME for host in HOSTS if host.NAME not in ("aider", "opencode")]


def archive_after(tmp_path, whole, cuts):
    machine = Machine(Path(tempfile.mkdtemp(dir=tmp_path)))
    machine.write("config/aie.yaml", "")  # quicker to read than the sample
    path = tmp_path / "transcript.jsonl"
    for size in [*sorted(cuts), len(whole)]:
        path.write_bytes(whole[:size])
        os.utime(path, (1933400000, 1933400000))  # it dates the messages that name no time
        result = machine.run("observer", path)  # half a first line has no known format yet
    assert result.exit_code == 0, result.output
    return machine.records("memory/sessions/*.jsonl")


def cuts_in(whole):
    """Two anywhere and two between lines. From a seed, so that the first example is a real one."""
    line_ends = [place + 1 for place, byte in enumerate(whole) if byte == ord("\n")]
    chances = st.integers(0, 10**6).map(Random)
    return chances.map(lambda one: one.sample(range(len(whole)), 2) + one.choices(line_ends, k=2))


@pytest.mark.parametrize("host", JSONL_HOSTS)
def test_each_host(tmp_path, host):
    whole = PARSERS[host].sample
    expected = archive_after(tmp_path, whole, [])
    assert expected

    @examples(1)
    @given(cuts_in(whole))
    def check(cuts):
        assert archive_after(tmp_path, whole, cuts) == expected

    check()


def test_aider_between_any_two_of_its_writes(tmp_path):
    """Its Markdown does not show where a message ends, but it writes each in one piece."""
    start = "\n# aider chat started at 2031-04-08 09:00:00\n\n"
    writes = [start, "\n#### Why?  \n", "\nSo.\n\n", "> Tokens: 9  \n", "\n#### Why?  \n", start]
    whole, cuts = "".join(writes).encode(), accumulate(map(len, writes))
    archive = archive_after(tmp_path, whole, cuts)
    assert [message["text"] for message in archive] == ["Why?", "So.", "Why?"]
    assert archive == archive_after(tmp_path, whole, [])


messages = st.fixed_dictionaries(
    {
        "role": st.sampled_from(["user", "assistant", "system"]),
        "content": st.sampled_from(["Yes.", "<private>", "</private> Go."]) | texts,
    },
    optional={
        "id": st.sampled_from("ab"),
        "session": st.sampled_from("st"),
        "timestamp": st.sampled_from(["2031-04-07T23:59:00Z", "2031-04-08T09:00:00Z"]),
    },
)


@examples(4)
@given(
    st.lists(messages, max_size=8),
    st.sampled_from([Saved(), Saved("utf-16-le", b"\xff\xfe")]),
    st.data(),
)
def test_any_chat(tmp_path, records, saved, data):
    first = {"role": "user", "content": "Hello.", "timestamp": "2031-04-07T08:00:00Z"}
    whole = saved.encode(to_jsonl([first, *records]))
    cuts = data.draw(cuts_in(whole))
    assert archive_after(tmp_path, whole, cuts) == archive_after(tmp_path, whole, [])
