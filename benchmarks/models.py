"""Lets a scratch installation use the models that this machine has, or can download."""

import os
from pathlib import Path

from benchmarks.harness import Scratch

_DOWNLOADING = ("HF_HUB_", "HF_ENDPOINT", "SSL_CERT_", "HTTPS_PROXY")


def use_models(installation: Scratch) -> None:
    cache = os.environ.get("HF_HOME") or str(Path.home() / ".cache" / "huggingface")
    installation.variables["HF_HOME"] = cache
    installation.variables |= {
        name: value for name, value in os.environ.items() if name.startswith(_DOWNLOADING)
    }
