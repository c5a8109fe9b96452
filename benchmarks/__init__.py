"""Measurements, made through the public commands. `make bench` runs them all."""
