"""Learns from commands that failed and later worked.

Hooks and the observer leave `runs` in a folder, and `learning` makes a node of each fix.
"""
