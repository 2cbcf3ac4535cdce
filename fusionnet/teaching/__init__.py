"""Teaches new states from labelled recordings."""
