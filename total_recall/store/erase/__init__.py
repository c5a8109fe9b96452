"""Finds all that a `forget` reaches in the store's files, and edits it out."""
