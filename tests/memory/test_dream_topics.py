import re

import pytest
from loopback import DOWN, CutOff
from notes import note, write_notes

CHUNKS = "memory/archive/chunks/2031-04-08.md"
KILN = {
    "o-1": "The Rohde kiln quote is 2,140 EUR.",
    "o-2": "A kiln of that size needs three-phase power.",
    "o-3": "Delivery of the kiln uses the side gate.",
}
SUMMARY = "The Rohde kiln is 2,140 EUR, needs three-phase power and comes by the side gate."


def kiln_notes(**tags):
    return [note(text, id=id, **tags) for id, text in KILN.items()]


def findings(text):
    return {"findings": [{"topic": 1, "text": text}]}


def test_three_notes_on_a_topic_become_a_chunk_once(cli, home):
    write_notes(home, *kiln_notes(project="studio"), note("Tea is at four.", project="studio"))
    before = home.observations.read_text()
    cli.ok("dream")
    chunk = home.read(CHUNKS)
    assert "## CHUNK-20310408-001\n**Topic**: kiln" in chunk
    assert "**Confidence**: single-source\n**Source IDs**: o-1, o-2, o-3\n" in chunk
    assert re.search(r"side gate\. <!-- .*dc:origin=agent dc:project=studio", chunk)
    assert all("o-3" in line for line in chunk.splitlines() if "kiln" in line)
    assert home.observations.read_text() == before
    home.set_clock("2031-04-09T03:00:00Z")
    assert cli.data("dream")["chunks"] == 0


@pytest.mark.parametrize("tags", [{"project": "b"}, {"origin": "external"}, {"type": "rule"}])
def test_a_topic_keeps_projects_outside_text_and_rules_apart(cli, home, tags):
    write_notes(home, *kiln_notes()[:2], note(KILN["o-3"], **tags))
    assert cli.data("dream")["chunks"] == 0


def test_a_speaker_or_an_everyday_word_is_no_topic(cli, home):
    texts = (
        "Petra: We finished the roof today.",
        "Petra: Lunch finished today.",
        "Petra: It finished.",
    )
    write_notes(home, *(note(text, sources="m-1") for text in texts))
    assert cli.data("dream")["chunks"] == 0


def test_a_topic_that_leaves_as_a_whole_leaves_one_hook(cli, home):
    write_notes(home, *kiln_notes(about="2030-01-10"), day="2030-01-10")
    assert cli.data("dream")["hooks"] == 1
    hook = r"\*\*kiln \(chunked\)\*\*.*chunks/2031-04-08.md#CHUNK-20310408-001.*=o-1,o-2,o-3"
    assert re.search(hook, home.observations.read_text())


def test_lines_with_one_id_count_once(cli, home):
    lines = [note(text, about="2030-01-10", id="o-1") for text in KILN.values()]
    write_notes(home, *lines, day="2030-01-10")
    counts = cli.data("dream")
    assert (counts["archived"], counts["chunks"]) == (3, 0)


def test_a_chunk_is_marked_once_one_of_its_notes_is_replaced(cli, home):
    lines = [*kiln_notes()[:2], note("The kiln service is on Monday.")]
    write_notes(home, *lines)
    cli.ok("dream")
    write_notes(
        home, *lines, "Date: 2031-04-08", note("The kiln service is now on Friday.", id="o-9")
    )
    cli.ok("dream")
    assert re.search("Monday.*dc:replaced_by=o-9", home.read(CHUNKS))


def test_a_model_writes_the_finding_and_is_asked_once(cli, home, model):
    write_notes(home, *kiln_notes())
    home.write("memory/stray.md", "mine")
    model.script(findings(SUMMARY))
    cli.ok("dream")
    home.set_clock("2031-04-09T03:00:00Z")
    cli.ok("dream")
    assert SUMMARY in home.read(CHUNKS)
    assert (len(model.requests), home.read("memory/stray.md")) == (1, "mine")


@pytest.mark.parametrize(
    "answer",
    [DOWN, "", CutOff('{"findings": ['), findings("The kiln quote is 9,999 EUR."), findings("Hi.")],
)
def test_a_failing_model_loses_nothing_and_the_night_goes_on(cli, home, model, answer):
    write_notes(home, *kiln_notes(), *[note("Tea is at four.")] * 2)
    model.script(answer)
    assert cli("dream").exit_code == 1
    assert KILN["o-3"] in home.read(CHUNKS)
    text = home.observations.read_text()
    assert [text.count(words) for words in (*KILN.values(), "Tea")] == [1, 1, 1, 1]


def test_what_is_written_while_the_model_thinks_is_kept(cli, home, model):
    write_notes(home, *kiln_notes(), *[note("Tea is at four.")] * 2)

    def answer(_):
        with home.observations.open("a") as file:
            file.write(note("Written meanwhile.") + "\n")
        return findings(SUMMARY)

    model.script(answer)
    cli.ok("dream")
    text = home.observations.read_text()
    assert (text.count("Written meanwhile"), text.count("Tea")) == (1, 1)


def test_a_night_that_would_take_a_rule_out_of_force_is_refused(cli, home, model):
    first, second = (note("No calls before ten.", "rule", id=id) for id in ("o-a", "o-b"))
    write_notes(home, *kiln_notes(), first, second)

    def answer(_):
        write_notes(home, *kiln_notes(), first)  # the user deletes the copy that was to stay
        return findings(SUMMARY)

    model.script(answer)
    result = cli("dream")
    assert (result.exit_code, "(o-a), so nothing was changed" in result.stderr) == (1, True)
    assert (first in home.observations.read_text(), home.read(CHUNKS)) == (True, "")


def test_a_chinese_topic_is_named_by_its_whole_word(cli, home):
    write_notes(home, *map(note, ("数据库在法兰克福", "数据库每晚备份", "小王负责数据库")))
    cli.ok("dream")
    assert "**Topic**: 数据库 <!--" in home.read(CHUNKS)
