"""Calls language and embedding models, within the caps."""
