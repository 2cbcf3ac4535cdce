"""How reading a file fails."""


class FileError(Exception):
    """A file cannot be used. The text names the file and the cause."""
