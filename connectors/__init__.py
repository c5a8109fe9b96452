"""The sensors that `sensor-sweep` polls, one file each."""
