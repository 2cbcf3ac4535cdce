"""Brokers, and staying connected to one."""
