"""Puts every device's samples on one timeline, in order."""
