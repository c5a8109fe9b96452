"""Connects agents and disconnects them."""
