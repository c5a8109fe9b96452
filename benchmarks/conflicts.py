"""How well `remember` tells a contradiction from a near miss.

The pairs are invented and model-labelled. They were split at random before any tuning; look at
the misses of the tuning half only. Labels:

conflict    the new text replaces the old one
partial     it contradicts a part, so superseding the old text would lose the rest
compatible  both hold
"""

import json
import os
import sys
from collections import Counter
from pathlib import Path
from unittest import mock

from click.testing import CliRunner

from benchmarks.harness import Scratch, scratch
from benchmarks.models import use_models
from total_recall.core.workspace.home import open_workspace
from total_recall.interfaces.cli.main import root
from total_recall.llm.embedder import load_embedder

PAIRS = Path(__file__).with_name("conflict_pairs")


def run(*args: object) -> dict:
    """In this process, so that the embedding model loads once."""
    result = CliRunner().invoke(root, [*map(str, args), "--json"], catch_exceptions=False)
    return json.loads(result.stdout)["data"]


def outcome(pair: dict, project: Path) -> str:
    """Each pair has a project of its own, where it meets no other."""
    project.mkdir()
    run("remember", "--project", project, pair["old"])
    new = run("remember", "--project", project, pair["new"])
    if new["supersedes"] or new["duplicate"]:
        return "superseded"
    return "quarantined" if new["conflicts"] else "kept"


def measure(half: str, place: Scratch, *, show_misses: bool) -> str:
    counts: Counter[str] = Counter()
    lines = (PAIRS / f"{half}.jsonl").read_text(encoding="utf-8").splitlines()
    for number, pair in enumerate(map(json.loads, lines)):
        result = outcome(pair, place.home / f"{half}-{number}")
        is_real, is_found = pair["label"] != "compatible", result != "kept"
        is_wrong = result == "superseded" and pair["label"] != "conflict"
        counts.update(real=is_real, found=is_found, right=is_real and is_found, wrong=is_wrong)
        counts[result] += 1
        if show_misses and (is_wrong or is_real != is_found):
            print(f"  {pair['label']}, {result}: {pair['old']} | {pair['new']}")
    return (
        f"{len(lines)} pairs, precision {counts['right']}/{counts['found']} = "
        f"{counts['right'] / max(counts['found'], 1):.2f}, recall {counts['right']}/"
        f"{counts['real']} = {counts['right'] / counts['real']:.2f}, "
        f"{counts['superseded']} superseded, {counts['wrong']} of them wrongly"
    )


def main() -> None:
    halves = ("tuning",) if "--tune" in sys.argv else ("tuning", "held_out")
    for half in halves:
        for name in ("lexical", "embeddings"):
            with scratch() as place:
                if name == "embeddings":
                    use_models(place)
                    place.run("index")  # downloads the model if it is missing
                with mock.patch.dict(os.environ, place.variables, clear=True):
                    assert bool(load_embedder(open_workspace())) == (name == "embeddings")
                    figures = measure(half, place, show_misses=len(halves) == 1)
                print(f"{half}, {name}: {figures}", flush=True)


if __name__ == "__main__":
    main()
