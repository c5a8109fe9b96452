"""litellm's bundled price table, read as a file because importing litellm takes seconds."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

from total_recall.core.workspace.records import Record, read_json


def listing(model: str) -> Record:
    """What the table says of a model, with or without its provider in front; else nothing."""
    parts, table = model.split("/"), _table()
    names = ("/".join(parts[start:]) for start in range(len(parts)))
    return next((table[name] for name in names if isinstance(table.get(name), dict)), {})


@cache
def _table() -> Record:
    spec = find_spec("litellm")
    if spec is None or spec.origin is None:
        return {}
    return read_json(Path(spec.origin).with_name("model_prices_and_context_window_backup.json"))
