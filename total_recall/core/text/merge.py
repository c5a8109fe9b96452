"""A three-way merge of lines in which nobody's additions are lost."""

from collections import Counter
from difflib import SequenceMatcher


def merge_lines(base: str, changed: str, current: str) -> str:
    """Make the change from `base` to `changed` in `current`. Making it twice adds nothing twice."""
    if current in (base, changed):
        return changed
    old, new, now = _lines(base), _lines(changed), _lines(current)
    removed, ours = _differences(old, new)
    also_removed, theirs = _differences(old, now)
    present = Counter(line for lines in theirs.values() for line in lines)
    merged: list[str] = []
    for position in range(len(old) + 1):
        for line in ours.get(position, []):
            if present[line]:
                present[line] -= 1
            else:
                merged.append(line)
        merged += theirs.get(position, [])
        if position < len(old) and position not in removed and position not in also_removed:
            merged.append(old[position])
    gone = _deleted(old, new, now)
    return "".join(f"{line}\n" for line in merged if line not in gone)


def _deleted(old: list[str], one: list[str], other: list[str]) -> set[str]:
    """What one side deleted stays so, also where the other moved it, or only seems to have."""
    before, ours, theirs = Counter(old), Counter(one), Counter(other)
    return {
        line
        for line, count in before.items()
        if line.strip() and not (ours[line] and theirs[line]) and ours[line] + theirs[line] <= count
    }


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _differences(old: list[str], new: list[str]) -> tuple[set[int], dict[int, list[str]]]:
    """The positions in `old` that are gone, and the lines put in before each position."""
    removed: set[int] = set()
    added: dict[int, list[str]] = {}
    for action, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if action != "equal":
            removed.update(range(start, end))
            added[end] = new[new_start:new_end]
    return removed, added
