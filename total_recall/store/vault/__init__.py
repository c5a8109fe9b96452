"""Durable knowledge: one Markdown file a node. New nodes enter through `admission`."""
