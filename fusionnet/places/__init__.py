"""Knows which spot of a mapped site a picture shows."""
