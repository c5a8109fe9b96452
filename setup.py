"""The packages, and what they need on this system. All else is in pyproject.toml."""

import platform
import sys
import sysconfig

from setuptools import find_packages, setup

MAPPED = ["scripts", "connectors", "config"]

REQUIRED = [
    "anyio>=4",
    "APScheduler>=3.10,<4",
    "click>=8.2",
    "httpx>=0.27",
    "json5>=0.9",
    "jsonlines>=4",
    # 1.82.7 and 1.82.8 were compromised.
    "litellm>=1.70,!=1.82.7,!=1.82.8",
    "python-dateutil>=2.9",
    "python-dotenv>=1",
    "PyYAML>=6",
    "rich>=13",
    "tzdata",
    "watchfiles>=1",
    "zstandard>=0.22",
    # Agents
    "mcp>=2,<3",
    "pydantic>=2",
    "tomlkit>=0.13",
    # serve
    "fastapi>=0.121",
    "Jinja2>=3.1",
    "python-multipart>=0.0.18",
    "uvicorn>=0.30",
    # Research and the wiki
    "markdown-it-py>=3",
    "trafilatura>=2",
    # Connectors and channels
    # From 2.1 it brings urllib3-future, which replaces urllib3 and runs at each start of Python.
    "caldav>=2,<2.1",
    "certifi",
    "feedparser>=6",
    "icalendar>=6",
    "IMAPClient>=3",
    "jeepney>=0.8; sys_platform != 'darwin'",
    "recurring-ical-events>=3",
    "requests>=2.31",
    "webencodings>=0.5",
    # Hybrid recall
    "huggingface-hub>=0.30",
    "numpy>=1.26",
    "tokenizers>=0.20,<1",
]
# Only where it has wheels, since it has no source release. Without it, recall goes by keyword and
# says so. For Python 3.14 on a Mac they need Apple silicon and macOS 14.
_MAC = "sys_platform != 'darwin' or platform_machine == 'arm64'"
ONNXRUNTIME = (
    f"onnxruntime>=1.18; python_version < '3.14' or (python_version < '3.15' and ({_MAC}))"
)
# No marker can tell these.
IS_MUSL = "musl" in str(sysconfig.get_config_var("HOST_GNU_TYPE"))
IS_OLD_MAC = sys.platform == "darwin" and int(platform.mac_ver()[0].split(".")[0]) < 14
HAS_NO_WHEEL = IS_MUSL or (IS_OLD_MAC and sys.version_info >= (3, 14))

setup(
    install_requires=REQUIRED if HAS_NO_WHEEL else [*REQUIRED, ONNXRUNTIME],
    packages=[
        *find_packages(include=["total_recall", "total_recall.*"]),
        *(f"total_recall.{folder}" for folder in MAPPED),
    ],
    package_dir={
        "total_recall": "total_recall",
        **{f"total_recall.{folder}": folder for folder in MAPPED},
    },
    package_data={
        "total_recall": ["py.typed"],
        "total_recall.codebase.graph": ["queries/*.scm"],
        "total_recall.config": ["aie.yaml", "prompts/*.md", "connect/*"],
        "total_recall.core.text": ["weights/*.tsv"],
        "total_recall.interfaces.demo": ["week/*"],
        "total_recall.interfaces.web.dashboard": ["templates/*", "static/*"],
    },
    include_package_data=False,
)
