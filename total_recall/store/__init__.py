"""Reads, writes, searches and erases every kind of record."""
