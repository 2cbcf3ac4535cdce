"""The model bundle: its format, and the default one."""
