"""Finds a local model: in a folder that the user names, or in their Hugging Face cache."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from total_recall.core.errors import BadSetting, Failure
from total_recall.core.outside.environment import lend_variables
from total_recall.core.text.display import one_line, shorten
from total_recall.core.text.encoding import read_text
from total_recall.core.workspace.home import Workspace

if TYPE_CHECKING:
    import numpy
    from numpy.typing import NDArray

    Vectors = NDArray[numpy.float32]

TOKENIZER = "tokenizer.json"
_HUB_NAME = r"\w[\w.-]*/\w[\w.-]*"
POOLING = "1_Pooling/config.json"


class LocalModel(NamedTuple):
    name: str  # as the setting has it
    setting: str
    # Whichever of these comes first holds the weights.
    weights: Sequence[str]
    needs: Sequence[str] = (TOKENIZER,)
    optional: Sequence[str] = ()

    def find(self, workspace: Workspace) -> tuple[Path, Path] | None:
        """Its folder and its weights. Neither the network nor huggingface_hub is touched."""
        folder = self._own_folder(workspace) or self._snapshot(workspace)
        weights = next((folder / name for name in self.weights if (folder / name).is_file()), None)
        is_whole = all((folder / name).is_file() for name in self.needs)
        return (folder, weights) if weights and is_whole else None

    def why_missing(self, workspace: Workspace) -> str:
        if folder := self._own_folder(workspace):
            wanted = " and ".join([*self.needs, self.weights[-1]])
            return f"{folder} must hold {wanted}; check {self.setting}"
        return f"{self.name} is not downloaded yet; run `total-recall index`"

    def download(self, workspace: Workspace) -> None:
        if self._own_folder(workspace):
            raise BadSetting(self.why_missing(workspace))
        try:
            # huggingface_hub reads its variables when imported.
            with lend_variables(workspace.dotenv | {"HF_HUB_DISABLE_TELEMETRY": "1"}):
                for name in self.optional:
                    self._fetch(workspace, name)
                has_weights = any(self._fetch(workspace, name) for name in self.weights)
                is_whole = has_weights and all(self._fetch(workspace, name) for name in self.needs)
        except Exception as error:  # the hub's client passes on those of its own dependencies
            raise Failure(
                f"could not download {self.name} ({shorten(one_line(str(error)), 200)}). "
                f"Try again, or set {self.setting} to a folder that holds the model"
            ) from None
        if not is_whole:
            wanted = " and ".join([*self.needs, self.weights[-1]])
            raise BadSetting(f"{self.name} does not offer {wanted}; check {self.setting}")

    def _fetch(self, workspace: Workspace, name: str) -> bool:
        from huggingface_hub import hf_hub_download
        from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

        try:
            hf_hub_download(self.name, name, cache_dir=_cache(workspace))
        except EntryNotFoundError as error:
            if isinstance(error, LocalEntryNotFoundError) and name not in self.optional:
                raise  # no server answered
            return False
        return True

    def _own_folder(self, workspace: Workspace) -> Path | None:
        folder = workspace.paths.resolve(self.name)
        return folder if folder.is_dir() or not re.fullmatch(_HUB_NAME, self.name) else None

    def _snapshot(self, workspace: Workspace) -> Path:
        repository = _cache(workspace) / f"models--{self.name.replace('/', '--')}"
        return repository / "snapshots" / read_text(repository / "refs" / "main").strip()


def _cache(workspace: Workspace) -> Path:
    """Where huggingface_hub keeps its models, by its own rules."""
    given = workspace.variables.get
    home = given("HF_HOME") or f"{given('XDG_CACHE_HOME') or '~/.cache'}/huggingface"
    cache = given("HF_HUB_CACHE") or given("HUGGINGFACE_HUB_CACHE") or f"{home}/hub"
    return Path(os.path.expanduser(cache))
