"""What stays the same when a command is run again, or an error comes back. Hooks load this."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from total_recall.core import limits
from total_recall.core.text.display import digest, one_line, shorten

# Under memory/state.
WAITING = "commands"

_READ_CHARACTERS = 4000
# A command is compared with each failure that is still open.
_remembered = lru_cache(maxsize=1024)

_TOKEN = r"""&&|\|\||\d*[<>]+&?[\d-]*|&>|[;|&\n()]|(?:"[^"]*"|'[^']*'|[^\s;|&()<>])+"""
_JOINTS = ("&&", "||", ";", "&", "\n", "(", ")")
_WRAPPER = (
    r"(?:(?:\w+=\S*|sudo|env|time|nice|exec|npx|timeout \S+|(?:uv|poetry|pipenv) run|bundle exec"
    r"|(?:\S*/)?python[\d.]* -m) )*"
)
_SETTING_UP = ("cd", "pushd", "popd", "source", ".", "set", "echo", "true", "sleep")
# These say "no" with their exit status.
_QUESTIONS = (
    r"(?:[ef]?grep|rg|ag|diff|cmp|test|\[\[?|which|type|command|pgrep|pkill|lsof|false"
    r"|git (?:grep|diff|check-ignore|merge-base)|gh pr checks)(?: |$)"
)
_LOOKING = (
    r"(?:ls|cat|head|tail|less|find|fd|tree|pwd|wc|stat|file|ps|nl|printenv|sed(?!.* -i)"
    r"|git (?:status|log|show|blame|rev-parse|remote -v)|jq"
    r"|gh \w+ (?:view|list|diff|status))(?: |$)"
)
# Ended by a time limit, by Ctrl-C, by a closed pipe or by `kill`.
_STOPPED = (124, 130, 141, 143)
# These two are sought in lower-cased text, which is far quicker than ignoring case.
_NAMES_A_CAUSE = (
    r"(?:error|exception|fatal|panic)\w*(?:\[\w+\])?:|not found|no such|denied|refused"
    r"|cannot|can't|could not|unable to|missing|invalid|unknown|undefined|already"
)
_NAMES_A_FAILURE = r"error|fail|\berr\b"
# Either needs one of these. Most output has none, and the rest few lines with one.
_HINTS = (
    *("err", "exception", "fatal", "panic", "fail", "not ", "no such", "denied", "refused"),
    *("cannot", "can't", "unable", "missing", "invalid", "unknown", "undefined", "already"),
)
_COUNTS_NONE = r"(?i)\b0 (?:error|fail)|(?:error|fail)\w*[:=] ?0\b"
# What hosts add around a command's output.
_FRAME = (
    r"(?im)^(?:</?untrusted_context>|(?:error: )?exit code:? -?\d+|process group pgid:.*"
    r"|\(command exited with code -?\d+\)|output: \(empty\)|\(no output\))$|^output: "
)


@_remembered
def signature(command: str) -> str:
    """Programs and their operands, without options, wrappers, pipes and numbers."""
    parts = (_operands(pipeline[0]) for pipeline in _pipelines(command))
    return " && ".join(_without_variables(" ".join(words)) for words in parts)


@_remembered
def command_keys(command: str) -> tuple[str, str]:
    """One for the same command, and one that similar commands share, such as any `npm test`."""
    whole = signature(command)
    program, *operands = whole.rpartition(" && ")[2].split(" ")
    verbs = operands[:2] if operands[:1] == ["run"] else operands[:1]
    # An interpreter's script is its verb. To any other program a path is a detail.
    runs_scripts = re.fullmatch(r"python[\d.N]*|node|bash|sh|ruby|perl|php", program)
    kept = [verb for verb in verbs if runs_scripts or not re.search(r"[./]|::", verb)]
    return digest(whole), digest(program, *kept)


def error_line(output: str) -> str:
    """The line that best says what went wrong."""
    return next(_telling(output), None) or next(reversed(_lines(text := _ends(output), text)), "")


def complaints(output: str) -> list[str]:
    """The lines that name an error, the most telling first."""
    lines = dict.fromkeys(_telling(output))
    return [line for line in lines if not re.search(_COUNTS_NONE, line)]


def _ends(output: str) -> str:
    """Without colours."""
    if len(output) > 2 * _READ_CHARACTERS:
        output = f"{output[:_READ_CHARACTERS]}\n{output[-_READ_CHARACTERS:]}"
    return re.sub(r"\x1b\[[\d;?]*[A-Za-z]", "", output)


def _lines(part: str, output: str) -> list[str]:
    lines = re.sub(_FRAME, "", part).splitlines()
    kept = [one_line(line) for line in lines if re.search(r"\w", line)]
    return kept[::-1] if "Traceback (most" in output else kept  # Python names the cause last


def _telling(output: str) -> Iterator[str]:
    text = _ends(output)
    small = text.lower()
    if not (hints := [hint for hint in _HINTS if hint in small]):
        return iter(())
    pairs = zip(text.split("\n"), small.split("\n"), strict=True)
    likely = (line for line, its in pairs if any(map(its.__contains__, hints)))
    lines = _lines("\n".join(likely), text)
    patterns = (_NAMES_A_CAUSE, _NAMES_A_FAILURE)
    return (line for pattern in patterns for line in lines if re.search(pattern, line.lower()))


def shown_error(line: str) -> str:
    return shorten(line, limits.ERROR_CHARACTERS)


def error_key(line: str) -> str:
    """The same in another checkout, on another line and on another day."""
    bare = re.sub(r"(?:[\w.~@-]*/)+(?=[\w.-])", "", shown_error(line))
    return digest(_without_variables(bare).casefold())


def is_routine(command: str, status: int, error: str) -> bool:
    """Whether a status other than 0 is no fault, as when grep finds nothing or CI still runs."""
    pipelines = _pipelines(command)
    last = " ".join(_operands(pipelines[-1][-1])) if pipelines else ""
    return (
        status in _STOPPED or not error or (status in (1, 8) and bool(re.match(_QUESTIONS, last)))
    )


@_remembered
def only_looks(command: str) -> bool:
    """Whether it changes nothing, and so cannot be part of a fix."""
    writes = re.search(r"(?<![\d&])>+(?!&|\s*/dev/null)", command[:_READ_CHARACTERS])
    stages = (stage for pipeline in _pipelines(command) for stage in pipeline)
    return not writes and all(re.match(f"{_LOOKING}|{_QUESTIONS}", stage) for stage in stages)


@_remembered
def joined_pipelines(command: str) -> Sequence[tuple[str, list[str]]]:
    """Each pipeline as the joint before it, such as `&&`, and its stages."""
    joints, pipelines = [""], [[""]]
    text = command[:_READ_CHARACTERS].replace("\\\n", " ").partition("<<")[0]
    tokens = iter(re.findall(_TOKEN, text))
    for token in tokens:
        if token in _JOINTS:
            goes_on = token == "\n" and joints[-1] in ("&&", "||") and pipelines[-1] == [""]
            joints.append(joints[-1] if goes_on else token)
            pipelines.append([""])
        elif token == "|":
            pipelines[-1].append("")
        elif "<" not in token and ">" not in token:
            pipelines[-1][-1] += f"{token} "
        elif re.fullmatch(r"[\d&]*[<>]+", token):
            next(tokens, "")  # the file of a redirection
        elif not re.fullmatch(r"\d*[<>]+&[\d-]*", token):
            pipelines[-1][-1] += f"{token} "
    bare = ([re.sub(f"^{_WRAPPER}", "", stage) for stage in stages] for stages in pipelines)
    kept = ([stage.strip() for stage in stages if stage.strip()] for stages in bare)
    return list(zip(joints, kept, strict=True))


def _pipelines(command: str) -> list[list[str]]:
    """Without those that only set the scene."""
    every = (stages for _, stages in joined_pipelines(command))
    return [stages for stages in every if stages and stages[0].split()[0] not in _SETTING_UP]


def _operands(stage: str) -> list[str]:
    program, *rest = stage.split()
    operands = (word.strip("\"'").removeprefix("./") for word in rest if not word.startswith("-"))
    return [program.rpartition("/")[2], *operands]


def _without_variables(text: str) -> str:
    text = re.sub(r"(?:/tmp|/var/folders)/\S+", "TMP", text)
    return re.sub(r"\b(?:0x)?(?=[a-f-]*\d)[\da-f-]{7,}\b|(?<![A-Za-z\d])\d+(?:\.\d+)*", "N", text)
