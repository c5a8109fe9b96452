"""Both errors of redaction: secrets that stay, and harmless text that goes.

The forms are invented and model-labelled. One with a slot, such as `{p}`, holds a secret, and one
without must stay as it is. They were split at random before any tuning, and so are the public
rules. `--tune` shows the errors of the tuning halves only.

TOTAL_RECALL_DATA may hold `secret-rules/` and `sessions/`; see docs/reference/benchmarks.md.
"""

import json
import lzma
import os
import random
import re
import string
import sys
import time
import zlib
from collections.abc import Iterator
from pathlib import Path

from total_recall.core.text.redact import redact
from total_recall.core.text.secret_names import REDACTED

FORMS = Path(__file__).with_name("secret_forms")
ALPHANUMERIC = string.ascii_letters + string.digits
WORDS = ("marigold", "walrus", "pancake", "thunder", "biscuit", "lantern", "avocado", "falcon")
SLOT = r"\{([pkhwn])\}"
FILLINGS = 20
IS_TUNING = "--tune" in sys.argv


def invent(slot: str, chance: random.Random) -> str:
    """A password, a key, a key in hexadecimal, a word or a number."""
    word = chance.choice(WORDS)
    chosen = f"{chance.choice([word, word.title()])}{chance.randrange(2030)}"
    generated = "".join(chance.choices(ALPHANUMERIC, k=chance.randint(10, 20)))
    return {
        "p": chance.choice([generated, chosen + chance.choice(["", "!"])]),
        "k": "".join(chance.choices(ALPHANUMERIC, k=chance.randint(20, 48))),
        "h": chance.randbytes(16).hex(),
        "w": word,
        "n": str(chance.randrange(1000, 10**6)),
    }[slot]


def leaks(form: str, chance: random.Random, before: str = "", after: str = "") -> bool:
    parts = re.split(SLOT, form)
    parts[1::2] = secrets = [invent(slot, chance) for slot in parts[1::2]]
    shown = redact(before + "".join(parts) + after)
    return any(shown.count(secret) > (before + after).count(secret) for secret in secrets)


def report(title: str, errors: list[str], total: int) -> None:
    print(f"{title}: {len(errors)} of {total} ({len(errors) / total:.1%})")
    for error in dict.fromkeys(errors) if IS_TUNING else ():
        print(f"  {errors.count(error)} {error!r:.200}")


def measure_forms(half: str, messages: list[str]) -> None:
    chance = random.Random(half)
    lines = (FORMS / f"{half}.jsonl").read_text(encoding="utf-8").splitlines()
    forms = [json.loads(line) for line in lines]
    harmless = [form for form in forms if not re.search(SLOT, form)]
    secret = [form for form in forms if form not in harmless] * FILLINGS
    changed = [text for text in harmless if redact(text) != text]
    report(f"{half}, harmless texts changed", changed, len(harmless))
    report(f"{half}, secrets kept", [form for form in secret if leaks(form, chance)], len(secret))
    if messages:
        kept = [
            form
            for form in secret
            if leaks(form, chance, f"{chance.choice(messages)}\n", f"\n{chance.choice(messages)}")
        ]
        report(f"{half}, secrets kept between real messages", kept, len(secret))


def is_in_half(name: str, half: str) -> bool:
    return (zlib.crc32(name.encode()) % 2 == 0) == (half == "tuning")


def read_examples(path: Path, half: str) -> Iterator[tuple[str, str]]:
    """Each example with what its own rule captures. Hidden rules find ids and hosts."""
    for rule in json.loads(path.read_text(encoding="utf-8")):
        service = rule["id"].split(".")[1]
        if not rule["visible"] or not is_in_half(service, half):
            continue
        if "[:" in re.sub(r"\[:[^a-z]", "", rule["pattern"]):
            continue  # POSIX classes, which Python would misread
        try:
            pattern = re.compile(rule["pattern"])
        except re.error:
            continue
        for example in rule["examples"]:
            if found := pattern.search(example):
                yield example, max(found.groups("") or [found[0]], key=len)


def measure_rules(path: Path, half: str) -> None:
    examples = list(read_examples(path, half))
    kept = [example for example, secret in examples if secret in redact(example)]
    report(f"{half}, public examples kept", kept, len(examples))


def measure_negatives(path: Path, half: str) -> None:
    texts = [text for text in json.loads(path.read_bytes()) if is_in_half(text, half)]
    changed = [shown for text in texts if (shown := redact(text)) != text]
    report(f"{half}, public negative examples changed", changed, len(texts))


def list_strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from list_strings(item)


def read_histories(folder: Path) -> list[str]:
    """Every distinct text with a space in it: messages, commands, their output and files."""
    texts: set[str] = set()
    for path in folder.rglob("*.jsonl.xz"):
        with lzma.open(path, "rt", encoding="utf-8") as lines:
            texts.update(text for line in lines for text in list_strings(json.loads(line)))
    return sorted(text for text in texts if " " in text)


def measure_histories(texts: list[str]) -> None:
    started = time.process_time()
    shown = [redact(text) for text in texts]
    seconds, started = time.process_time() - started, time.process_time()
    for text in texts:
        re.findall(r"\w+", text)
    ratio = seconds / (time.process_time() - started)
    changed = [new for old, new in zip(texts, shown, strict=True) if old != new]
    lines = {line for text in changed for line in text.split("\n") if REDACTED in line}
    print(
        f"histories: {len(changed)} of {len(texts)} texts changed, in {len(lines)} distinct lines; "
        f"{sum(redact(text) != text for text in changed)} change again; "
        f"{sum(map(len, texts)) / 1e6:.0f} million characters in {seconds:.1f} s, "
        f"{ratio:.1f} times a search for their words"
    )


def main() -> None:
    folder = os.environ.get("TOTAL_RECALL_DATA")
    texts = read_histories(Path(folder, "sessions")) if folder else []
    for half in ("tuning",) if IS_TUNING else ("tuning", "held_out"):
        measure_forms(half, [text for text in texts if len(text) < 2000])
        if folder and (rules := Path(folder, "secret-rules", "kingfisher.json")).exists():
            measure_rules(rules, half)
        if folder and (negatives := Path(folder, "secret-rules", "negatives.json")).exists():
            measure_negatives(negatives, half)
    if texts:
        measure_histories(texts)


if __name__ == "__main__":
    main()
