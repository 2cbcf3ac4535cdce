"""How loading a model fails. Each text says what to do."""


class BundleError(Exception):
    """A folder cannot be used as a model bundle."""


class SceneError(Exception):
    """The scene model cannot be had, or cannot be used."""
