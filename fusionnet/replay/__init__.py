"""Makes, plays and cuts recordings."""
