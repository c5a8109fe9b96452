"""Commands that failed and their fixes, as they are stored and matched."""
