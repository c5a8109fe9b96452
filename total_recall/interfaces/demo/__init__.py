"""`demo`: the real stages, run over an invented week."""
