"""Lays out bar charts. Widths are shares and heights are pixels, so labels keep their size."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

_TOP, _BASE = 16, 166
_STEPS = 4
_LABELS = 5
_THINNEST = 2


class Value(NamedTuple):
    label: str
    amount: float
    is_faulty: bool = False


class Bar(NamedTuple):
    value: Value
    shown: str
    left: float
    width: float
    top: float
    height: float
    is_labelled: bool


class Line(NamedTuple):
    top: float
    shown: str


class Chart(NamedTuple):
    bars: list[Bar]
    # From the axis up.
    grid: list[Line]
    limit: Line | None


def bar_chart(
    values: Sequence[Value], show: Callable[[float], str], limit: float | None = None
) -> Chart:
    highest = max([limit or 0, *(value.amount for value in values)]) or 1
    step = _round_up(highest / _STEPS)
    steps = math.ceil(round(highest / step, 6))

    def top(amount: float) -> float:
        return round(_BASE - (_BASE - _TOP) * amount / (steps * step), 1)

    bars, slot, every = [], 1 / len(values), math.ceil(len(values) / _LABELS)
    for place, value in enumerate(values):
        height = max(_BASE - top(value.amount), _THINNEST if value.amount or value.is_faulty else 0)
        is_labelled = (len(values) - 1 - place) % every == 0
        shape = (place + 0.15) * slot, 0.7 * slot, _BASE - height, height
        bars.append(Bar(value, show(value.amount), *shape, is_labelled))
    grid = [Line(top(number * step), show(number * step)) for number in range(steps + 1)]
    return Chart(bars, grid, None if limit is None else Line(top(limit), show(limit)))


def _round_up(amount: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(amount))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= amount * 0.999)
