"""The limits that the code has are those that docs/reference/limits.md gives."""

import re
from pathlib import Path

from generated import LIMITS_PAGE

from total_recall.core import limits

SOURCE = [Path(__file__).parents[2] / folder for folder in ("total_recall", "connectors")]


def test_every_limit_is_on_the_page_and_is_used():
    code = "".join(path.read_text() for folder in SOURCE for path in folder.rglob("*.py"))
    names = {name for name in vars(limits) if name.isupper()}
    assert names == set(re.findall(r"\{([A-Z_]+)", LIMITS_PAGE.read_text()))
    assert names == set(re.findall(r"\blimits\.([A-Z_]+)", code))


def test_the_page_has_no_figure_of_its_own():
    rows = [line for line in LIMITS_PAGE.read_text().splitlines() if line.startswith("| ")]
    assert len(rows) > 100
    assert [row for row in rows if re.search(r"\d", row.split("|")[2])] == []
