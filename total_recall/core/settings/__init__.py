"""The settings: their schema, and how they are read from aie.yaml and .env."""
