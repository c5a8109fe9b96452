"""Maps the top-level folders into the `total_recall` namespace. All else is in pyproject.toml."""

from setuptools import find_packages, setup

MAPPED = ["scripts", "connectors", "config"]

setup(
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
