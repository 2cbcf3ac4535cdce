"""Listens to an installation, and says in plain words what to change."""
