"""Calls to other programs and to the network, bounded in time and size."""
