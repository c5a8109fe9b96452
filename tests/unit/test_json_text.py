"""Splicing JSON: what is added means the right thing, and taking it out gives back the text."""

from pathlib import Path

import json5
import pytest

from total_recall.agents.editor import Editor, Trace

LAYOUTS = [
    "",
    "\n",
    "// only a comment",
    "{}",
    "{ }\n",
    "{\n}\n",
    "{\n  // nothing yet\n}\n",
    "{ /* nothing yet */ }",
    '{"a":1}',
    '{ "a": 1, }',
    '{\n\t"a": "} // ] \\" /*"\n}',
    '{\n    "a": 1 // why\n}\n',
    '{\n  "a": 1 /* why */ ,\n\n  // the end\n}\n// really\n',
    "{\n  a: 'it\\'s', url: 'http://x', n: +.5, h: 0xF,\n}",
    '{"top": {}}',
    '{\n  "top": {\n  },\n  "z": null\n}',
    "{\n  top: { list: [ ] },\n}",
    '{\n  "top": {\n    "list": [\n      1,\n      [2] // two\n    ]\n  }\n}\n',
    '{"top": {"list": [1, // one\n]}}',
    '{"top": {"list": [0]}, "t\\u006fp": {"list": [1]}}',
    '{\r\n  "a": 1, // one\n  "b": 2\r\n}\r\n',
    '{\n  "é": "日本\u2028"\n  , "b": 2\n}',
]


@pytest.mark.parametrize("text", LAYOUTS)
def test_adding_and_removing(text):
    before = json5.loads(text.replace("\u2028", "")) if "{" in text else {}
    items = before.get("top", {}).get("list", [])
    keys, trace = ("top", "list", len(items)), Trace()
    editor = Editor(Path("settings.json"), text, trace)
    editor.add(keys, {"new": ["x"]})
    editor.add(("other",), True)
    added = editor.document.text
    wanted = before | {"top": {"list": [*items, {"new": ["x"]}]}, "other": True}
    assert json5.loads(added.replace("\u2028", "")) == wanted

    editor = Editor(Path("settings.json"), added, trace)
    editor.remove(keys)
    editor.remove(("other",))
    assert editor.document.text == text


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ('{"ours": 1, "b": 2}', '{"b": 2}'),
        ('{"a": 0, "ours": 1, "b": 2}', '{"a": 0, "b": 2}'),
        ('{\n  "ours": 1,\n  "b": 2\n}', '{\n  "b": 2\n}'),
        ('{"a": 0, // why\n "ours": 1}', '{"a": 0 // why\n }'),
        ('{\n  "a": 0,\n  "ours": 1 // mine\n}', '{\n  "a": 0\n  // mine\n}'),
    ],
)
def test_removing_from_a_file_that_was_rearranged(text, left):
    editor = Editor(Path("settings.json"), text, Trace())
    editor.remove(("ours",))
    assert editor.document.text == left
