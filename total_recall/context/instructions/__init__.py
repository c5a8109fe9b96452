"""Writes what the user said or approved into the files that agents load by themselves."""
