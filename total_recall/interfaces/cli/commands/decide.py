import os
import stat
import sys
from typing import BinaryIO

import click

from total_recall.core.errors import BadUsage
from total_recall.core.text.encoding import NotText, parse_text
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.projects import GLOBAL, project_folder
from total_recall.core.workspace.report import Report
from total_recall.extensions.decisions.question import MAX_CHARACTERS, pose
from total_recall.extensions.decisions.recording import decide
from total_recall.interfaces.cli.command import FOLDER, Purpose, command

_MAX_BYTES = 4 * MAX_CHARACTERS


@command("decide", Purpose.EXTEND, writes=True)
@click.argument("words", metavar="QUESTION", nargs=-1, required=True)
@click.option("--choice", "choices", metavar="ANSWER", multiple=True, help="Give two or more.")
@click.option("--scale", metavar="STEPS", help="From lowest to highest: 1..5, or low,medium,high.")
@click.option(
    "--fallback",
    metavar="ANSWER",
    required=True,
    help="The answer if the model is unsure, or there is none.",
)
@click.option(
    "--threshold", metavar="0..1", default=0.7, help="The least confidence. Default: 0.7."
)
@click.option(
    "--input", "file", metavar="FILE", type=click.File("rb"), help="What to judge; - is stdin."
)
@click.option(
    "--project", metavar="DIR", type=FOLDER, help="Record it in this project. Default: globally."
)
def main(
    workspace: Workspace,
    words: tuple[str, ...],
    choices: tuple[str, ...],
    scale: str | None,
    fallback: str,
    threshold: float,
    file: BinaryIO | None,
    project: str | None,
) -> Report:
    """Have a model make a choice, say yes or no, or give a score.

    It prints only the answer, and records the decision as a node.
    """
    if not file and _is_piped():  # it is not read unasked: it may feed a loop around this command
        workspace.warn("stdin is not read; to have it judged, add `--input -`")
    question = pose(" ".join(words), choices, scale, fallback, threshold, _read(file))
    return decide(
        workspace,
        question,
        GLOBAL if project is None else workspace.project_at(project_folder(project)),
    )


def _is_piped() -> bool:
    try:
        return stat.S_ISFIFO(os.fstat(sys.stdin.fileno()).st_mode)
    except OSError:  # replaced by something that is no file
        return False


def _read(file: BinaryIO | None) -> str:
    data = file.read(_MAX_BYTES + 1) if file else b""
    if len(data) > _MAX_BYTES:
        raise BadUsage(f"--input has over {MAX_CHARACTERS:,} characters; give only what matters")
    try:
        text = parse_text(data, "--input")
    except NotText as error:
        raise BadUsage(str(error)) from None
    if file and not text.strip():
        raise BadUsage("--input is empty, so there is nothing to judge")
    return text
