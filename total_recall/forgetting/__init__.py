"""Erases something from every file that holds it."""
