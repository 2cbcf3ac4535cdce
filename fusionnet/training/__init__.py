"""Trains the default bundle from public data and composed sequences. Needs the `train` extra."""
