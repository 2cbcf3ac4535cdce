"""Helps with labels: proposes them, and compares and merges two people's."""
