"""Find the days that a text names. When in doubt, find nothing."""

import re
from collections.abc import Callable, Iterable
from datetime import date, timedelta
from functools import cache, lru_cache
from typing import Literal, NamedTuple

Prefer = Literal["past", "future"]
Span = tuple[date, date]


def _numbered(rows: str, first: int) -> dict[str, int]:
    """Give all the names of a row its number. Rows end at a semicolon."""
    return {name: n for n, row in enumerate(rows.split(";"), first) for name in row.split()}


def _valued(phrases: dict[int, str]) -> dict[str, int]:
    return {name.strip(): value for value, row in phrases.items() for name in row.split(",")}


MONTHS = _numbered(
    """
    january jan januar enero janvier январь января январе;
    february feb februar febrero février февраль февраля феврале;
    march mar märz marzo mars март марта марте;
    april apr abril avril апрель апреля апреле;
    may mai mayo май мая мае;
    june jun juni junio juin июнь июня июне;
    july jul juli julio juillet июль июля июле;
    august aug agosto août август августа августе;
    september sep sept septiembre septembre сентябрь сентября сентябре;
    october oct oktober octubre octobre октябрь октября октябре;
    november nov noviembre novembre ноябрь ноября ноябре;
    december dec dezember diciembre décembre декабрь декабря декабре
    """,
    first=1,
)
WEEKDAYS = _numbered(
    """
    monday montag lunes lundi понедельник понедельника;
    tuesday dienstag martes mardi вторник вторника;
    wednesday mittwoch miércoles mercredi среду среды;
    thursday donnerstag jueves jeudi четверг четверга;
    friday freitag viernes vendredi пятницу пятницы пятница;
    saturday samstag sábado samedi субботу субботы суббота;
    sunday sonntag domingo dimanche воскресенье воскресенья
    """,
    first=0,
)
DAY, WEEK, WEEKEND, MONTH, YEAR = range(5)
UNITS = _numbered(
    """
    day days tag tagen día días jour jours день дня дней;
    week weeks woche wochen semana semanas semaine semaines неделю неделе недели недель;
    weekend weekends wochenende;
    month months monat monaten mes meses mois месяц месяце месяца месяцев;
    year years jahr jahren año años an ans année год году года лет
    """,
    first=DAY,
)
COUNTS = _numbered(
    """
    a an one einem einer un una une; two zwei dos deux два две; three drei tres trois три;
    four vier cuatro quatre четыре; five fünf cinco cinq пять; six; seven; eight; nine; ten;
    eleven; twelve
    """,
    first=1,
)
DAYS_FROM_TODAY = _valued(
    {
        -2: "day before yesterday, vorgestern, anteayer, avant-hier, позавчера",
        # A bare "hier" is "yesterday" in French but "here" in German.
        -1: "yesterday, last night, gestern, ayer, anoche, hier soir, hier matin, вчера",
        0: "today, tonight, this morning, this afternoon, this evening, heute, heute morgen, hoy,"
        "esta mañana, aujourd'hui, сегодня",
        1: "tomorrow, morgen, mañana, demain, завтра",
        2: "day after tomorrow, übermorgen, pasado mañana, après-demain, послезавтра",
    }
)
STEPS = _valued(
    {
        -1: "last, this past, previous, letzte, letzten, letztes, pasado, pasada, dernier,"
        "dernière, прошлый, прошлой, прошлом, прошлую, прошлое",
        0: "this, diese, diesen, dieses, este, esta, ce, cette, этот, этой, этом, эту",
        1: "next, coming, nächste, nächsten, nächstes, próximo, próxima, que viene, prochain,"
        "prochaine, следующий, следующей, следующем, следующую, следующее",
    }
)
# Each stands for a unit and a number of steps from today.
UNSPACED_NAMES = {
    name: (unit, step)
    for unit, rows in {
        DAY: "昨天 昨日; 今天 今日; 明天 明日",
        WEEK: "上周 先週; 本周 这周 今週; 下周 来週",
        MONTH: "上个月 先月; 这个月 今月; 下个月 来月",
        YEAR: "去年 昨年; 今年; 明年 来年",
    }.items()
    for name, step in _numbered(rows, first=-1).items()
}


class Period(NamedTuple):
    first: date
    last: date
    phrase: str


class _Rule(NamedTuple):
    needs: str  # the hints that a text must give before the pattern is tried
    pattern: str
    resolve: Callable[[dict[str, str], date, Prefer], Span | None]


# Before a day's name, these make it a habit or a time of day: "every Friday", "guten Morgen".
_NO_DATE_AFTER = (
    r"\b(?:every|each|every other|any|jeden|jede|cada|los|chaque|tous les|каждый|каждую|каждое"
    r"|guten)\s$|\b(?:por|de|en) la $"
)
# The tense settles which Friday is meant. "We moved the demo to Friday" is about the next one.
_LOOKS_BACK = (
    r"(?i)^(?:\S+ ){0,4}\w+(?<!e)ed |\b(?:was|were|had|did|went|got|took|made|came|saw|met|bought"
    r"|won|lost|found|gave|began|ran|wrote|built|sent|left|broke|ago|last|wurde|hatte|fue|été|была?)\b"
)
_LOOKS_AHEAD = (
    r"(?i:\b(?:will|going to|next|until|due|deadline|scheduled|postponed|planned|booked)\b|'ll\b)"
    r"| (?:to|for|till) (?:\w+day\b|[A-Z]\w+ \d|\d\d? [A-Z])"
)
_TOKEN = re.compile(r"[^\W\d]+|\d+")
_DAY_WORDS = {_TOKEN.findall(phrase)[-1] for phrase in DAYS_FROM_TODAY}


def find_periods(text: str, today: date, prefer: Prefer) -> list[Period]:
    """The periods named, in order. `prefer` settles "on Friday" and "in March"."""
    text = text.replace("’", "'")
    hints = _hints_in(text)
    found: dict[int, Period] = {}
    taken: set[int] = set()
    for rule in _rules_for(hints):
        for match in _compiled(rule.pattern).finditer(text):
            start, end = match.span()
            if not taken.isdisjoint(range(start, end)):
                continue
            # Taken even if it is no date, so that "30 February 2024" does not become a month.
            taken.update(range(start, end))
            span = _resolve(rule, match, today, prefer)
            if span and not _compiled(_NO_DATE_AFTER).search(text, max(start - 12, 0), start):
                found[start] = Period(*span, match[0])
    return [found[start] for start in sorted(found)]


def day_named(text: str, today: date) -> date | None:
    """The latest day that a statement is about, since a note is kept while its day lies ahead."""
    if not _rules_for(_hints_in(text)):
        return None
    looks_back = re.search(_LOOKS_BACK, text) and not re.search(_LOOKS_AHEAD, text)
    periods = find_periods(text, today, "past" if looks_back else "future")
    # A period that is still open stands for its end, and one that is over for its start.
    days = (p.last if p.last >= today and not looks_back else p.first for p in periods)
    return max(days, default=None)


def _hints_in(text: str) -> frozenset[str]:
    """Which kinds of date word occur, so that most texts are tried against no rule at all."""
    hints = set(map(_hint, _TOKEN.findall(text.lower())))
    if "year" in hints:
        hints.add("number")
    return frozenset(hints if text.isascii() else hints | {"unspaced"})


@lru_cache(maxsize=16384)
def _hint(word: str) -> str:
    if word.isdigit():
        return "year" if len(word) == 4 else "number"
    for hint, table in (
        ("month", MONTHS),
        ("weekday", WEEKDAYS),
        ("unit", UNITS),
    ):
        if word in table:
            return hint
    return "day" if word in _DAY_WORDS else ""


@cache
def _rules_for(hints: frozenset[str]) -> list[_Rule]:
    return [rule for rule in _RULES if hints.issuperset(rule.needs.split())]


def _resolve(rule: _Rule, match: re.Match[str], today: date, prefer: Prefer) -> Span | None:
    parts = {key: value.lower() for key, value in match.groupdict().items() if value}
    try:
        return rule.resolve(parts, today, prefer)
    except (ValueError, OverflowError, KeyError):
        return None


def _calendar(parts: dict[str, str], today: date, prefer: Prefer) -> Span | None:
    """A year, a month or a day of the calendar; the nearest such if the year is not given."""
    if "month" not in parts:
        return _unit_around(date(int(parts["year"]), 1, 1), YEAR, 0)
    month = MONTHS.get(parts["month"]) or int(parts["month"])

    def in_year(year: int) -> Span:
        day = date(year, month, int(parts.get("day", 1)))
        return _unit_around(day, DAY if "day" in parts else MONTH, 0)

    if "year" in parts:
        return in_year(int(parts["year"]))
    first, last = in_year(today.year)
    step = STEPS.get(parts.get("step", ""))
    if step is None:
        step = -(first > today) if prefer == "past" else int(last < today)
    elif (step < 0 and last < today) or (step > 0 and first > today):
        step = 0
    return in_year(today.year + step)


def _numeric(parts: dict[str, str], today: date, prefer: Prefer) -> Span | None:
    day, month = int(parts["one"]), int(parts["two"])
    # With dots the day always comes first. With slashes, only an impossible month tells.
    if parts["mark"] != "." and day != month:
        if max(day, month) <= 12:
            return None
        month, day = sorted((day, month))
    return _unit_around(date(int(parts["year"]), month, day), DAY, 0)


def _weekday(parts: dict[str, str], today: date, prefer: Prefer) -> Span | None:
    ahead = WEEKDAYS[parts["weekday"]] - today.weekday()
    step = STEPS.get(parts.get("step") or parts.get("after", ""))
    if "weeks" in parts:
        ahead += 7 * STEPS[parts["weeks"]]
    elif step:
        ahead = step * (step * ahead % 7 or 7)
    else:
        ahead = ahead % 7 if prefer == "future" or "due" in parts else -(-ahead % 7)
    return _unit_around(today, DAY, ahead)


def _named_day(parts: dict[str, str], today: date, prefer: Prefer) -> Span | None:
    return _unit_around(today, DAY, DAYS_FROM_TODAY[parts["name"]])


def _unspaced(parts: dict[str, str], today: date, prefer: Prefer) -> Span | None:
    return _unit_around(today, *UNSPACED_NAMES[parts["name"]])


def _stepped(parts: dict[str, str], today: date, prefer: Prefer) -> Span | None:
    return _unit_around(today, UNITS[parts["unit"]], STEPS[parts["step"]])


def _counted(parts: dict[str, str], today: date, prefer: Prefer) -> Span | None:
    written = parts.get("count", "1")
    count = COUNTS.get(written) or int(written)
    return _unit_around(today, UNITS[parts["unit"]], count if "ahead" in parts else -count)


def _trailing(parts: dict[str, str], today: date, prefer: Prefer) -> Span | None:
    count = COUNTS.get(parts["count"]) or int(parts["count"])
    days = {DAY: 1, MONTH: 31, YEAR: 366}.get(UNITS[parts["unit"]], 7)
    return today - timedelta(days * count), today


def _unit_around(day: date, unit: int, steps: int) -> Span:
    """The whole day, week, month or year that lies so many steps from `day`."""
    if unit == DAY:
        return day + timedelta(steps), day + timedelta(steps)
    if unit == YEAR:
        return date(day.year + steps, 1, 1), date(day.year + steps, 12, 31)
    if unit == MONTH:
        year, month = divmod(day.year * 12 + day.month - 1 + steps, 12)
        first = date(year, month + 1, 1)
        return first, (first + timedelta(31)).replace(day=1) - timedelta(1)
    monday = day + timedelta(7 * steps - day.weekday())
    return monday + timedelta(5 if unit == WEEKEND else 0), monday + timedelta(6)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    # On first use, since compiling every rule would cost each importer tens of milliseconds.
    return re.compile(pattern, re.IGNORECASE)


def _any(group: str, choices: Iterable[str]) -> str:
    return f"(?P<{group}>{'|'.join(sorted(choices, key=len, reverse=True))})"


_MONTH = _any("month", MONTHS) + r"\b"
_WEEKDAY = _any("weekday", WEEKDAYS) + r"\b"
_UNIT = _any("unit", UNITS) + r"\b"
_STEP = _any("step", STEPS)
_COUNT = _any("count", [*COUNTS, r"\d{1,3}"])
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)(?![^\W年]|[.,]\d)"
_AND_YEAR = rf"(?:\.?,? (?:de |of )?{_YEAR})?"
_START = r"(?<![0-9a-z./-])"
# In small letters these are verbs: "step 3 may fail".
_NO_VERB = r"(?!(?-i:may|march|mar)\b(?!,? \d{4}))"
_IN = "in|since|during|until|by|before|after|early|late|end of|im|seit|bis|en|desde|depuis|в"


# The most exact forms come first, and claim their stretch of the text.
_RULES = (
    _Rule("year", rf"{_START}(?P<year>\d{{4}})[-/](?P<month>\d\d)[-/](?P<day>\d\d)(?!\d)",
          _calendar),
    _Rule("year", rf"{_START}(?P<one>\d\d?)(?P<mark>[./-])(?P<two>\d\d?)(?P=mark){_YEAR}",
          _numeric),
    _Rule("unspaced number", r"(?:(?P<year>\d{4})年)?(?P<month>\d\d?)月(?:(?P<day>\d\d?)[日号])?",
          _calendar),
    _Rule("unspaced", r"(?P<year>(?:19|20)\d\d)年", _calendar),
    _Rule("unspaced", _any("name", UNSPACED_NAMES), _unspaced),
    _Rule("month number", rf"{_START}{_DAY}\.? (?:of |de )?{_NO_VERB}{_MONTH}{_AND_YEAR}",
          _calendar),
    _Rule("month number", rf"\b{_NO_VERB}{_MONTH}\.? (?:the )?{_DAY}(?!:){_AND_YEAR}",
          _calendar),
    _Rule("month year", rf"\b{_MONTH}\.?,? (?:de |of )?{_YEAR}", _calendar),
    _Rule("month", rf"\b(?:{_IN}|{_STEP}) {_NO_VERB}(?!jan\b){_MONTH}(?!')", _calendar),
    _Rule("weekday unit", rf"\b{_WEEKDAY},? (?:of )?{_any('weeks', STEPS)} week\b",
          _weekday),
    _Rule("weekday", rf"\b(?:(?:{_STEP}|(?P<due>by|due|bis)) )?{_WEEKDAY}"
          r"(?: (?P<after>pasado|próximo|que viene|dernier|prochain)\b)?", _weekday),
    _Rule("day", rf"\b{_any('name', DAYS_FROM_TODAY)}\b", _named_day),
    _Rule("unit", rf"\b(?:last|past) {_COUNT} {_UNIT}", _trailing),
    _Rule("unit", rf"{_START}{_COUNT} {_UNIT} (?:ago|назад|(?P<ahead>from now))\b", _counted),
    _Rule("unit", rf"\b(?:vor|hace|il y a|(?P<ahead>in|dans|dentro de|через)) {_COUNT} {_UNIT}",
          _counted),
    _Rule("unit", rf"\b{_STEP} (?!days?\b|an\b){_UNIT}(?! of\b)", _stepped),
    _Rule("unit", rf"\b{_UNIT} (?P<step>pasad[oa]|que viene|dernière|dernier|prochaine?)\b",
          _stepped),
    _Rule("year", rf"\b(?:{_IN}) {_YEAR}(?![-/]| ?(?:ms|bytes|rows|tokens|lines|[kmg]b)\b)",
          _calendar),
)  # fmt: skip
