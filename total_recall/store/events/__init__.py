"""Sensor events, the bus that carries them, and the insights drawn from them."""
