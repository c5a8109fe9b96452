"""Selections of memory that fit a budget."""
