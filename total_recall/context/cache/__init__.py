"""Writes ahead of time what hooks read, so that they need no settings and no parsers."""
