"""docs/limits.md gives the values that the code has."""

import importlib
import re
from datetime import timedelta
from functools import reduce
from pathlib import Path

from total_recall.core.workspace.home import open_workspace

PAGE = Path(__file__).parents[2] / "docs" / "limits.md"
# A number, its unit if that needs converting, and the setting that it is the default of.
FIGURE = r"(\d[\d,]*(?:\.\d+)?) ?(MB|KB|day|hour|minute)?(?:[a-z ]*\(`([\w.]+)`\))?"
FACTORS = {
    "MB": (2**20, 10**6),
    "KB": (2**10, 10**3),
    "day": (86_400,),
    "hour": (3600,),
    "minute": (60,),
}


def constants(comment):
    """A name without a module is in that of the name before it. `#` counts a sequence."""
    module = ""
    for word in comment.split():
        named, _, name = word.removeprefix("#").rpartition(".")
        module = named or module
        value = getattr(importlib.import_module(f"total_recall.{module}"), name)
        if word.startswith("#"):
            yield len(value)
        elif isinstance(value, dict):
            yield from value.values()
        else:
            yield value.total_seconds() if isinstance(value, timedelta) else value


def is_true(row, settings):
    values = constants("".join(re.findall("<!--(.*)-->", row)))
    for number, unit, setting in re.findall(FIGURE, row.split("|")[2]):
        value = reduce(getattr, setting.split("."), settings) if setting else next(values, None)
        written = float(number.replace(",", ""))
        if all(value != written * factor for factor in (1, *FACTORS.get(unit, ()))):
            return False
    return next(values, None) is None


def test_every_figure_is_that_of_its_constant_or_setting(home):
    rows = [line for line in PAGE.read_text().splitlines() if line.startswith("| ")]
    settings = open_workspace().settings
    assert len(rows) > 100
    assert [row for row in rows if not is_true(row, settings)] == []


def test_a_wrong_or_unchecked_figure_is_noticed():
    row = "| A query | %s | refused <!-- store.search.question.MAX_BYTES --> |"
    verdicts = [is_true(row % limit, None) for limit in ("64 KB", "65 KB", "64 KB, 2 lines", "few")]
    assert verdicts == [True, False, False, False]
