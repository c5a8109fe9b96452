"""Lasting memory for AI agents, in plain files. Every submodule is private."""

__version__ = "0.1.0"
