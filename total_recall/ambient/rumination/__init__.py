"""Turns events into insights."""
