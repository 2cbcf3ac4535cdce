"""Scores readings against labels."""
