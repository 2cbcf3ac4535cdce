"""The wire formats of the input topics."""
