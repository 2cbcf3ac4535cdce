"""How the daemon's own work fails."""


class SetupError(Exception):
    """Something that the operator can put right. The text is one line, and says how."""
