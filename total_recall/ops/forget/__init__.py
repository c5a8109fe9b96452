"""Erases from the store, and from every copy that other packages have made."""
