"""A year of invented daily use in three projects, with a dream every night."""

import json
import random
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.harness import scratch

START = datetime(2031, 1, 6, 9, tzinfo=UTC)
PROJECTS = ("/srv/billing", "/srv/shop", "/srv/mobile")
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aiou"]
PARTS = ("importer", "scheduler", "gateway", "cache", "exporter", "parser", "queue", "dashboard")
# Each statement names something of its own, by which it is looked for afterwards.
DAILY = (
    "We decided to build the {name} {part} on {other} because it is cheaper to run.",
    "The {name} {part} reads its settings from /etc/{other}/main.toml at start.",
    "Yesterday we shipped the {name} {part} to the {other} cluster.",
    "I'm currently working on the {name} {part} timeout in the {other} module.",
    "The {name} {part} belongs to the {other} team in Ghent.",
)
RULE = "Never deploy the {name} {part} without a {other} review."
GOAL = "Our goal is to move the {name} {part} onto {other}."
PREFERENCE = "I prefer {name} tea with {other} biscuits."
# Every so many statements, and from which one on.
RARE = {RULE: (150, 0), GOAL: (450, 1), PREFERENCE: (300, 2)}
TOPIC_LASTS = 200
COMMENT = re.compile(r"<!--.*?-->")

# Runs a command at a time, with some standard input, and returns its output.
Run = Callable[[datetime, list[str], str], str]


@dataclass
class Year:
    said: int = 0
    # The name in each rule and goal, with its project.
    lasting: dict[str, str] = field(default_factory=dict)
    names: list[str] = field(default_factory=list)
    peak_tokens: int = 0
    nights_with_a_rule_or_goal_missing: int = 0
    archived: int = 0
    recalled: int = 0
    # The names that were ever in a note, and how many of them are in none at the end.
    noted: set[str] = field(default_factory=set)
    lost: int = 0
    rules_and_goals_in_context: int = 0


def main() -> None:
    with scratch() as installation:

        def run(now: datetime, args: list[str], input: str) -> str:
            installation.variables["TOTAL_RECALL_NOW"] = now.isoformat()
            return installation.run(*args, input=input).output

        # Otherwise the reflector would keep the file small before any dream had to.
        installation.variables["REFLECTOR_WORD_THRESHOLD"] = "1000000"
        year = simulate(run, installation.workspace, days=365, per_day=24)
    lasting = len(year.lasting)
    print("| Measure | Result |\n|---|---|")
    print(f"| Statements | {year.said:,}, of which {len(year.noted):,} became notes |")
    print(f"| Notes lost | {year.lost} |")
    print(f"| Most visible tokens in a project after a night | {year.peak_tokens:,} of 8,000 |")
    print(f"| Nights with a rule or goal missing | {year.nights_with_a_rule_or_goal_missing} |")
    print(
        f"| Rules and goals in the last context | {year.rules_and_goals_in_context} of {lasting} |"
    )
    print(f"| Archived notes that recall finds | {year.recalled:,} of {year.archived:,} |")


def simulate(run: Run, workspace: Path, *, days: int, per_day: int, step: int = 1) -> Year:
    """With a `step` above 1, only every so many days are lived."""
    year, chance = Year(), random.Random(2031)
    names = _names(chance)
    chat, working = workspace.parent / "chat.jsonl", workspace / "memory" / "observations.md"
    for day in range(0, days, step):
        morning = START + timedelta(days=day)
        with chat.open("a", encoding="utf-8") as file:
            for minute in range(per_day):
                said = {"role": "user", "timestamp": f"{morning + timedelta(minutes=minute)}"}
                file.write(json.dumps(said | _statement(year, chance, names)) + "\n")
        run(morning + timedelta(hours=9), ["observer", str(chat)], "")
        year.noted |= _words(working.read_text(encoding="utf-8")).intersection(year.names)
        run(morning + timedelta(hours=18), ["dream"], "")
        _check_night(year, working.read_text(encoding="utf-8"))
    _check_end(year, run, workspace / "memory", morning + timedelta(days=1))
    return year


def _names(chance: random.Random) -> Iterator[str]:
    for number in chance.sample(range(len(SYLLABLES) ** 3), 30_000):
        places = (number // len(SYLLABLES) ** place % len(SYLLABLES) for place in range(3))
        yield "".join(SYLLABLES[place] for place in places).title() + "x"


def _statement(year: Year, chance: random.Random, names: Iterator[str]) -> dict[str, str]:
    name, project = next(names), chance.choices(PROJECTS, (6, 3, 1))[0]
    rare = (template for template, (every, first) in RARE.items() if year.said % every == first)
    template = next(rare, chance.choice(DAILY))
    # One name comes up again and again for a while, which is what makes a topic.
    topic = year.names[year.said // TOPIC_LASTS * TOPIC_LASTS - 1 :][:1]
    other = f"{topic[0].lower()}db" if topic and chance.random() < 0.1 else next(names)
    year.said += 1
    year.names.append(name)
    if template in (RULE, GOAL):
        year.lasting[name] = project
    text = template.format(name=name, part=chance.choice(PARTS), other=other)
    return {"content": text, "cwd": project, "session": project}


def _check_night(year: Year, text: str) -> None:
    sizes: Counter[str] = Counter()
    for line in text.splitlines():
        if project := re.search(r"dc:project=(\S+)", line):
            sizes[project[1]] += len(COMMENT.sub("", line).encode()) + 1
    year.peak_tokens = max(year.peak_tokens, max(sizes.values(), default=0) // 4)
    live = _words(text, but="dc:type=hook")
    year.nights_with_a_rule_or_goal_missing += not year.lasting.keys() <= live


def _check_end(year: Year, run: Run, memory: Path, now: datetime) -> None:
    files = memory.glob("archive/observations/*.md")
    archive = "".join(path.read_text(encoding="utf-8") for path in files)
    in_archive = _words(archive)
    live = _words((memory / "observations.md").read_text(encoding="utf-8"), but="dc:type=hook")
    year.lost = len(year.noted - in_archive - live)
    archived = [name for name in year.names if name in in_archive]
    year.archived = len(archived)
    recall = ["recall", "--batch", "--kind", "observation", "--all-projects", "--limit", "5"]
    answers = run(now, [*recall, "--mode", "keyword"], "\n".join(archived)).splitlines()
    for name, answer in zip(archived, answers, strict=True):
        hits = json.loads(answer)["data"]
        year.recalled += any(name in hit["text"] and hit["id"] in in_archive for hit in hits)
    contexts = {project: run(now, ["context", "--project", project], "") for project in PROJECTS}
    shown = (name in contexts[project] for name, project in year.lasting.items())
    year.rules_and_goals_in_context = sum(shown)


def _words(text: str, but: str = "\n") -> set[str]:
    lines = (line for line in text.splitlines() if but not in line)
    return set(re.findall(r"[\w-]+", " ".join(lines)))


if __name__ == "__main__":
    main()
