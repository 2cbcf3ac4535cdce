"""Recordings: what one space was sent and told, in an MCAP file."""
